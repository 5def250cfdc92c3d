// What stands beside the felt: the narration, the played cards and the invitations.

import { SUITS, button, byId, cardWords, fill, make, withCards } from "./dom.js";

const SCENES_TOLD = 40;

export function drawStory(feed, index) {
  const entries = [];
  for (let at = index; feed.scenes[at] && at > index - SCENES_TOLD; at--) entries.push(entry(feed.scenes[at]));
  fill(byId("story").firstElementChild, entries);
  byId("story").scrollTop = 0;
  const scene = feed.scenes[index];
  byId("spoken").textContent = [...scene.events.map(([text]) => text), scene.prompt].join(" ");
  drawChart(scene, feed.info.ranks);
  const explained = scene.choices.filter((choice) => choice.rule);
  byId("meanings").hidden = !explained.length;
  fill(byId("meanings").lastElementChild, explained.map(({ label, rule }) => make("p", {}, label, make("small", {}, rule))));
}

function entry({ events, mover, deal }) {
  const lines = events.map(([text, rule]) => make("p", {}, withCards(text), rule && make("small", {}, rule)));
  return make("li", {}, mover === null && make("h3", {}, `Deal ${deal}`), lines);
}

function drawChart(scene, ranks) {
  const cell = (card) => {
    const played = scene.gone.includes(card);
    const properties = { className: played ? "played" : "", title: `${cardWords(card)}: ${played ? "played" : "not played"}` };
    return make("td", properties, card[0].replace("T", "10"), played && make("span", { className: "unseen" }, " played"));
  };
  const rows = Object.entries(SUITS).map(([suit, { sign, word }]) => {
    const heading = make("th", { scope: "row", "aria-label": word }, sign);
    return make("tr", { className: "HD".includes(suit) ? "red" : "" }, heading, ranks.map((rank) => cell(rank + suit)));
  });
  byId("chart").hidden = !ranks.length;
  fill(byId("chart"), make("table", {}, make("caption", {}, "Cards played"), rows));
}

export function drawInvitations({ invitations, names }) {
  const links = Object.entries(invitations).map(([code, seat]) => {
    const value = `${location.origin}${location.pathname}#join=${code}`;
    const field = make("input", { readOnly: true, value, onfocus: () => field.select(), "aria-label": `Link for ${names[seat]}` });
    const copy = button("Copy", async () => {
      field.select();
      // The clipboard API needs HTTPS or loopback, and a table on a home network has neither.
      await (navigator.clipboard?.writeText(value) ?? document.execCommand("copy"));
      copy.textContent = "Copied";
    });
    return make("div", { className: "link" }, make("span", {}, names[seat]), field, copy);
  });
  const local = /^(localhost|127\.|\[::1\])/.test(location.hostname);
  const note = `Each link seats one friend.${local ? " For other machines, start the server with --host 0.0.0.0 and open it by this machine's name." : ""}`;
  byId("invitations").hidden = !links.length;
  fill(byId("invitations"), links, make("small", {}, note));
}
