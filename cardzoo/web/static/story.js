// What stands beside the felt: the narration and the played cards.

import { SUITS, byId, cardWords, fill, make, withCards } from "./dom.js";
import { hideFor } from "./felt.js";

const SCENES_TOLD = 40;

/** Returns how many words of new rules the latest scene has. */
export function drawStory({ scenes, info }, index, flights) {
  let first = index;
  while (scenes[first - 1] && (info.lesson || first > index - SCENES_TOLD)) first--;
  const told = new Set();
  fill(byId("story").firstElementChild, scenes.slice(first, index + 1).map((scene) => entry(scene, info, told)).reverse());
  byId("story").scrollTop = 0;
  const scene = scenes[index];
  const latest = byId("story").querySelector("li");
  latest.querySelectorAll("p").forEach((line, place) => hideFor(line, cue(scene.events[place][0], flights)));
  byId("spoken").textContent = [...scene.events.flatMap((event) => (info.lesson ? event : event[0])), scene.prompt].join(" ");
  drawChart(scene, info);
  const explained = scene.choices.filter((choice) => choice.rule);
  byId("meanings").hidden = !explained.length;
  fill(byId("meanings").lastElementChild, explained.map(({ label, rule }) => make("p", {}, label, make("small", {}, rule))));
  return [...latest.querySelectorAll(".new")].flatMap((rule) => rule.textContent.split(" ")).length;
}

/** When to show a line: with the card that it names, or else with the last. */
function cue(text, { starts, last }) {
  const named = [...starts].find(([card]) => text.includes(card[0].replace("T", "10") + SUITS[card[1]]?.sign[0]));
  return named?.[1] ?? last;
}

/** A rule that is not among those `told` is marked as new, and stays readable however far the story moves on. */
function entry({ events, mover, deal }, { lesson }, told) {
  const lines = events.map(([text, rule]) => {
    const note = rule && make("small", { className: told.has(rule) ? "" : "new" }, rule);
    told.add(rule);
    return make("p", {}, withCards(text), note);
  });
  const heading = lesson ? `Deal ${deal} of ${lesson.titles.length}: ${lesson.titles[deal - 1]}` : `Deal ${deal}`;
  return make("li", {}, mover === null && make("h3", {}, heading), lines);
}

function drawChart(scene, { ranks, suits }) {
  const cell = (card) => {
    const played = scene.gone.includes(card);
    const properties = { className: played ? "played" : "", title: `${cardWords(card)}: ${played ? "played" : "not played"}` };
    return make("td", properties, card[0].replace("T", "10"), played && make("span", { className: "unseen" }, " played"));
  };
  const rows = suits.map((suit) => {
    const { sign, word } = SUITS[suit];
    const heading = make("th", { scope: "row", "aria-label": word }, sign);
    return make("tr", { className: "HD".includes(suit) ? "red" : "" }, heading, ranks.map((rank) => cell(rank + suit)));
  });
  byId("chart").hidden = !ranks.length;
  fill(byId("chart"), make("table", {}, make("caption", {}, "Cards played"), rows));
}
