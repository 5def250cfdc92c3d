// The address says what is on show: the lobby, `#join=INVITATION` or `#table=KEY`. So a reload comes back to it.

import { Feed, post } from "./api.js";
import { SUITS, byId, cardUrl, kept, make, report, reporting } from "./dom.js";
import { openLobby } from "./lobby.js";
import { Playing } from "./playing.js";
import { Replaying } from "./replaying.js";

let session = null;

function showPage(page, title = "") {
  for (const id of ["lobby", "joining", "table"]) byId(id).hidden = id !== page;
  byId("leave").hidden = byId("pace-field").hidden = page !== "table";
  byId("title").textContent = title;
  document.title = title ? `${title} · cardzoo` : "cardzoo";
}

async function route() {
  session?.close();
  session = null;
  const address = new URLSearchParams(location.hash.slice(1));
  if (address.has("join")) return openInvitation(address.get("join"));
  try {
    if (address.has("table")) return await openTable(address.get("table"));
  } catch (problem) {
    report(problem);
  }
  showPage("lobby");
  await openLobby();
}

async function openTable(key) {
  const hash = location.hash;
  const feed = new Feed(key);
  await feed.load();
  if (hash !== location.hash) return;
  const { seat, title, ranks } = feed.info;
  // The whole deck, whatever is in the hands, so that no card is blank as it is played.
  for (const rank of ranks) for (const suit in SUITS) make("img", { src: cardUrl(rank + suit) });
  byId("stepper").hidden = seat !== null;
  byId("invitations").hidden = true;
  byId("table").classList.toggle("replay", seat === null);
  const opened = (session = seat === null ? new Replaying(feed) : new Playing(feed));
  showPage("table", title);
  document.activeElement?.blur();
  scrollTo(0, 0);
  await opened.start();
  opened.run();
}

function openInvitation(code) {
  const sitDown = (key) => location.replace(`#table=${key}`);
  const taken = kept.get(`invitation ${code}`);
  if (taken) return sitDown(taken);
  showPage("joining");
  byId("guest").value = kept.get("name") ?? "";
  byId("guest").focus();
  byId("join").onsubmit = reporting(async (event) => {
    event.preventDefault();
    const { key } = await post(`invitations/${encodeURIComponent(code)}`, { name: byId("guest").value });
    kept.set(`invitation ${code}`, key);
    kept.set("name", byId("guest").value);
    sitDown(key);
  });
}

addEventListener("keydown", (event) => {
  const elsewhere = event.target.matches("input, select") || event.ctrlKey || event.altKey || event.metaKey;
  if (session?.scene && !elsewhere) session.keyPressed(event);
});
addEventListener("hashchange", reporting(route));
byId("problem").onclick = () => report(null);
reporting(route)();
