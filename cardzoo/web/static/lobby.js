// Choosing a game, its rules and who sits where.

import { get, post, visit } from "./api.js";
import { byId, cardImage, fill, kept, make, reporting } from "./dom.js";

const YOU = "you";
const FRIEND = "friend";
const AGENT = "agent:";

let games = null;
let game = null;
let chosen = {}; // only the options that were set here, so that the others follow them
let sitting = [];
let resolved = null;
let latestCheck = 0;

export async function openLobby() {
  if (games) return;
  ({ games } = await get("games"));
  const last = kept.get("lobby");
  const again = games.find((each) => each.id === last?.game);
  byId("name").value = kept.get("name") ?? "";
  fill(byId("games").lastElementChild, games.map(tile));
  await choose(again ?? games[0], again ? last.chosen : {}, again ? last.sitting : []).catch(() => choose(games[0]));
}

function tile(each) {
  const radio = make("input", { type: "radio", name: "game", value: each.id, onchange: reporting(() => choose(each)) });
  const fan = make("span", { className: "sample", "aria-hidden": "true" }, each.cards.map(cardImage));
  return make("label", { className: "tile" }, radio, fan, make("b", {}, each.title), make("small", {}, each.summary));
}

function choose(next, options = {}, seats = []) {
  [game, chosen, sitting] = [next, options, seats];
  for (const radio of byId("games").querySelectorAll("input")) radio.checked = radio.value === game.id;
  fill(byId("rules").lastElementChild, game.options.map(optionField));
  byId("rules").hidden = !game.options.length;
  return check();
}

function optionField({ name, meaning, choices }) {
  const control = choices
    ? make("select", { name }, choices.map((value) => make("option", { value }, { true: "yes", false: "no" }[value] ?? `${value}`)))
    : make("input", { name, autocomplete: "off" });
  control.onchange = reporting(async () => {
    chosen[name] = choices ? choices[control.selectedIndex] : control.value.trim();
    if (chosen[name] === "") delete chosen[name];
    await check().catch((problem) => {
      if (!choices) throw problem;
      // What was typed earlier may not fit the new choice, as a target doesn't fit a single deal.
      for (const other of game.options) if (!other.choices) delete chosen[other.name];
      return check();
    });
  });
  return make("label", { className: "field" }, make("span", {}, name.replaceAll("_", " ")), control, make("small", {}, meaning));
}

/** Ask the server what follows from the options: their defaults, the seats and the agents. */
async function check() {
  const number = ++latestCheck;
  resolved = whileBusy(post("rules", { game: game.id, options: chosen }));
  const { options, seats, agents, best } = await resolved;
  if (number !== latestCheck) return;
  for (const control of byId("rules").querySelectorAll("select, input")) control.value = options[control.name] ?? "";
  const offered = [YOU, FRIEND, ...agents.map((agent) => AGENT + agent)];
  sitting = Array.from({ length: seats }, (_, seat) => {
    return offered.includes(sitting[seat]) ? sitting[seat] : sitting[seat] || seat ? AGENT + best : YOU;
  });
  drawSeats(offered);
}

function drawSeats(offered) {
  const words = (value) => ({ [YOU]: "You", [FRIEND]: "A friend, by link" })[value] ?? `Agent: ${value.slice(AGENT.length)}`;
  const selects = sitting.map((taken, seat) => {
    const select = make("select", { name: `seat-${seat}` }, offered.map((value) => make("option", { value }, words(value))));
    select.value = taken;
    select.onchange = () => {
      const own = sitting.indexOf(YOU);
      if (select.value === YOU && own >= 0) selects[own].value = sitting[own] = sitting[seat];
      sitting[seat] = select.value;
    };
    return select;
  });
  const fields = selects.map((select, seat) => {
    return make("label", { className: "field" }, make("span", {}, ["Goes first", "Second", "Third", "Fourth"][seat] ?? "Then"), select);
  });
  fill(byId("seating").querySelector("div"), fields);
}

let waitingFor = 0;

async function whileBusy(promise) {
  waitingFor++;
  byId("busy").textContent = "Shuffling… The first use of a game compiles it, which takes some seconds.";
  try {
    return await promise;
  } finally {
    if (!--waitingFor) byId("busy").textContent = "";
  }
}

async function deal() {
  await resolved;
  const host = sitting.indexOf(YOU);
  if (host < 0 && sitting.includes(FRIEND)) throw new Error("To invite a friend, take a seat yourself.");
  const name = byId("name").value;
  const seats = sitting.map((value) => (value.startsWith(AGENT) ? { agent: value.slice(AGENT.length) } : { name: value === YOU ? name : "" }));
  kept.set("name", name);
  kept.set("lobby", { game: game.id, chosen, sitting });
  await whileBusy(dealTable({ game: game.id, options: chosen, seats, host: host < 0 ? null : host }));
}

export async function dealTable(wish) {
  await visit("tables", wish);
  kept.set("table", { hash: location.hash, wish });
}

byId("setup").onsubmit = (event) => {
  event.preventDefault();
  reporting(deal)();
};
byId("lesson").onclick = reporting(() => whileBusy(visit("lessons", { game: game.id, options: chosen })));
byId("load").onclick = () => byId("file").click();
byId("file").onchange = reporting(async () => {
  const [file] = byId("file").files;
  try {
    if (file) await whileBusy(visit("records", file));
  } catch (problem) {
    throw new Error(problem.message.replace(/^The record/, () => file.name));
  } finally {
    byId("file").value = ""; // so that the same file can be chosen again once it is mended
  }
});
