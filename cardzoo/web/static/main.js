// The address says what is on show: the lobby, `#join=INVITATION` or `#table=KEY`, perhaps with `&review=SEAT`.
// So a reload comes back to it.

import { Feed } from "./api.js";
import { confirmed, showRules } from "./dialogs.js";
import { byId, cardUrl, make, report, reporting } from "./dom.js";
import { openInvitation } from "./friends.js";
import { Learning } from "./learning.js";
import { chosenRules, openLobby } from "./lobby.js";
import { Playing } from "./playing.js";
import { ignoreHeldEnter, ignoreSecondPresses } from "./presses.js";
import { Replaying } from "./replaying.js";

let session = null;

function showPage(page, title = "") {
  for (const id of ["lobby", "joining", "table"]) byId(id).hidden = id !== page;
  byId("leave").hidden = byId("pace-field").hidden = page !== "table";
  byId("show-rules").hidden = page === "joining";
  byId("title").textContent = title;
  document.title = title ? `${title} · cardzoo` : "cardzoo";
}

function leaveTable() {
  session?.close();
  session = null;
}

async function route() {
  leaveTable();
  const hash = location.hash;
  const address = new URLSearchParams(hash.slice(1));
  try {
    if (address.has("join")) return await openJoining(address.get("join"));
    if (address.has("table")) return await openTable(address.get("table"), address.has("review"));
  } catch (problem) {
    if (hash !== location.hash) return;
    leaveTable();
    report(problem);
  }
  showPage("lobby");
  await openLobby();
}

async function openJoining(code) {
  const hash = location.hash;
  const title = await openInvitation(code);
  if (title === null || hash !== location.hash) return;
  showPage("joining", title);
  byId("guest").focus();
}

async function openTable(key, reviewing) {
  const hash = location.hash;
  const feed = new Feed(key);
  await feed.load({ think: false });
  if (hash !== location.hash) return;
  feed.whenGone = reporting(route); // which then says so, in the lobby
  const { seat, title, ranks, suits, lesson, finished } = feed.info;
  feed.view = seat ?? "all";
  const stepping = seat === null || (reviewing && finished);
  // The whole deck, whatever is in the hands, so that no card is blank as it is played.
  for (const rank of ranks) for (const suit of suits) make("img", { src: cardUrl(rank + suit) });
  byId("stepper").hidden = !stepping;
  byId("invitations").hidden = true;
  byId("table").classList.toggle("replay", stepping);
  byId("table").classList.toggle("lesson", lesson !== null);
  const opened = (session = new (lesson ? Learning : stepping ? Replaying : Playing)(feed));
  await opened.start();
  if (opened.closed) return;
  showPage("table", title);
  scrollTo(0, 0);
  opened.takeFocus();
  opened.run();
}

async function askBeforeLeaving(event) {
  if (!session?.inProgress) return;
  event.preventDefault();
  if (await confirmed("This game is not over. If you leave, the lobby has a way back to it.", "Leave the game")) location.hash = "";
}

addEventListener("keydown", (event) => {
  // A list keeps ↑ and ↓, but would take ← and → for the same.
  const elsewhere = event.target.closest("input, dialog") || event.ctrlKey || event.altKey || event.metaKey;
  if (session?.scene && !elsewhere) session.keyPressed(event);
});
addEventListener("click", ignoreSecondPresses, { capture: true });
addEventListener("keydown", ignoreHeldEnter, { capture: true });
addEventListener("hashchange", reporting(route));
for (const link of document.querySelectorAll("header a")) link.onclick = askBeforeLeaving;
byId("show-rules").onclick = reporting(async () => showRules(session?.feed.info ?? (await chosenRules())));
byId("problem").onclick = () => report(null);
reporting(route)();
