// Choosing a game, its rules and who sits where.

import { get, post, visit } from "./api.js";
import { drawBookmarks } from "./bookmarks.js";
import { byId, cardImage, fill, kept, make, opponentWords, reporting } from "./dom.js";

const YOU = "you";
const FRIEND = "friend";
const AGENT = "agent:";

let games = null;
let game = null;
let chosen = {}; // only the options that were set here, so that the others follow them
let accepted = null; // `chosen`, as the server last agreed to it
let wished = []; // by seat. An agent stays here while the rules keep it out, and comes back with them
let sitting = [];
const opponents = {}; // every agent that has been on offer, by its value in a seat's list
const remembered = kept.get("choices") ?? {}; // `chosen` and `wished`, by game
let resolved = null;
let latestCheck = 0;

export async function openLobby() {
  await Promise.all([drawBookmarks(), games ?? listGames()]);
}

async function listGames() {
  ({ games } = await get("games"));
  byId("name").value = kept.get("name") ?? "";
  fill(byId("games").lastElementChild, games.map(tile));
  await choose(games.find((each) => each.id === kept.get("game")) ?? games[0]);
}

export async function chosenRules() {
  await resolved;
  return { game: game.id, options: chosen };
}

function tile(each) {
  const radio = make("input", { type: "radio", name: "game", value: each.id, onchange: reporting(() => choose(each)) });
  const fan = make("span", { className: "sample", "aria-hidden": "true" }, each.cards.map(cardImage));
  return make("label", { className: "tile" }, radio, fan, make("b", {}, each.title), make("small", {}, each.summary));
}

/** With what was chosen for it before, unless the server no longer takes that. */
async function choose(next) {
  try {
    await setUp(next, remembered[next.id]);
  } catch (problem) {
    if (problem.status !== 400 || game !== next) throw problem;
    await setUp(next);
  }
}

function remember() {
  remembered[game.id] = { options: accepted, seats: wished };
  kept.set("choices", remembered);
  kept.set("game", game.id);
}

function setUp(next, { options = {}, seats = [] } = {}) {
  [game, chosen, accepted, wished] = [next, { ...next.first_game, ...options }, null, seats];
  for (const radio of byId("games").querySelectorAll("input")) radio.checked = radio.value === game.id;
  fill(byId("rules").lastElementChild, game.options.map(optionField));
  byId("rules").hidden = !game.options.length;
  return check();
}

function optionField({ name, label, meaning, choices, labels, range }) {
  const control = choices
    ? make("select", { name }, choices.map((value, at) => make("option", { value }, labels[at])))
    : make("input", { name, autocomplete: "off", inputMode: range ? "numeric" : "text" });
  control.onchange = reporting(() => {
    chosen = { ...chosen, [name]: choices ? choices[control.selectedIndex] : control.value.trim() };
    if (chosen[name] === "") delete chosen[name];
    return check();
  });
  return make("label", { className: "field" }, make("span", {}, label), control, make("small", {}, meaning));
}

/** Ask the server what follows from the options: their defaults, the seats and the agents. */
async function check() {
  const number = ++latestCheck;
  resolved = whileBusy(post("rules", { game: game.id, options: chosen, previous: accepted }));
  const answer = await resolved;
  if (number !== latestCheck) return;
  const dropped = game.options.filter(({ name }) => name in chosen && !(name in answer.chosen) && !answer.unused.includes(name));
  chosen = accepted = answer.chosen;
  for (const control of byId("rules").querySelectorAll("select, input")) {
    control.value = answer.options[control.name] ?? "";
    control.closest("label").hidden = answer.unused.includes(control.name);
  }
  byId("rules-notice").textContent = dropped.map(({ label }) => `"${label}" no longer fitted, and has been reset.`).join(" ");
  for (const agent of answer.agents) opponents[AGENT + agent] = answer.opponents[agent];
  const notice = fitSeats(answer.seats, AGENT + answer.best);
  drawSeats([YOU, FRIEND, ...answer.agents.map((agent) => AGENT + agent)], AGENT + answer.best, notice);
}

/** People whose seats are gone take those of agents, and "You" that of a friend if need be. Returns what to say of it. */
function fitSeats(count, standIn) {
  const left = wished.slice(count);
  wished = Array.from({ length: count }, (_, seat) => wished[seat] ?? (seat ? standIn : YOU));
  const people = [YOU, FRIEND].flatMap((kind) => left.filter((value) => value === kind));
  const notices = people.map((person) => {
    const agent = wished.findLastIndex((value) => value.startsWith(AGENT));
    if (agent >= 0 || person === YOU) wished[agent < 0 ? count - 1 : agent] = person;
    if (agent < 0) return "There is no seat left for one of your friends.";
    return `${person === YOU ? "You have" : "A friend has"} moved to a seat that is still there.`;
  });
  return [...new Set(notices)].join(" ");
}

const agentOf = (value) => value.slice(AGENT.length);

function drawSeats(offered, standIn, notice = "") {
  remember();
  sitting = wished.map((value) => (offered.includes(value) ? value : standIn));
  const missing = [...new Set(wished.filter((value) => !offered.includes(value)))];
  byId("seating-notice").textContent = missing
    .map((value) => `${opponents[value]?.label ?? agentOf(value)} can't play by these rules, so ${opponents[standIn].label} stands in.`)
    .concat(notice)
    .join(" ")
    .trim();
  const sit = (seat, value) => {
    const own = wished.indexOf(YOU);
    if (value === YOU && own >= 0) wished[own] = wished[seat];
    wished[seat] = value;
    drawSeats(offered, standIn);
    byId("seats").querySelectorAll("select")[seat].focus();
  };
  fill(byId("seats"), sitting.map((_, seat) => seatField(seat, offered, sit)));
}

function seatField(seat, offered, sit) {
  const words = (value) => ({ [YOU]: "You", [FRIEND]: "A friend, by link" })[value] ?? opponentWords(opponents[value]);
  const options = offered.map((value) => make("option", { value }, words(value)));
  const select = make("select", { name: `seat-${seat}`, onchange: () => sit(seat, select.value) }, options);
  select.value = sitting[seat];
  const manner = opponents[sitting[seat]]?.manner;
  const place = make("span", {}, ["Goes first", "Second", "Third", "Fourth"][seat] ?? "Then");
  return make("label", { className: "field" }, place, select, manner && make("small", {}, `${manner} (the agent ${agentOf(sitting[seat])}).`));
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
  const rules = await chosenRules();
  const host = sitting.indexOf(YOU);
  if (host < 0 && sitting.includes(FRIEND)) throw new Error("To invite a friend, take a seat yourself.");
  const name = byId("name").value;
  const seats = sitting.map((value) => {
    if (value in opponents) return { agent: agentOf(value) };
    return { name: value === YOU ? name : "" };
  });
  kept.set("name", name);
  await whileBusy(visit("tables", { ...rules, seats, host: host < 0 ? null : host }));
}

byId("setup").onsubmit = (event) => {
  event.preventDefault();
  reporting(deal)();
};
byId("lesson").onclick = reporting(async () => whileBusy(visit("lessons", await chosenRules())));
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
