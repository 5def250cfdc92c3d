// The links that seat friends: handing them out, and following one.

import { get, post } from "./api.js";
import { confirmed } from "./dialogs.js";
import { button, byId, fill, kept, make, reporting } from "./dom.js";

/** For the host: each friend's link while it is unused, and afterwards a way to make another. */
export function drawInvitations(feed) {
  const { info } = feed;
  const codes = new Map(Object.entries(info.invitations).map(([code, seat]) => [seat, code]));
  const rows = info.friends.map((seat) => {
    const name = info.names[seat];
    const controls = codes.has(seat) ? linkField(name, codes.get(seat)) : button("New link", reporting(() => inviteAgain(feed, seat, name)));
    return make("div", { className: "link" }, make("span", {}, name), controls);
  });
  const local = /^(localhost|127\.|\[::1\])/.test(location.hostname);
  const note = `Each link seats one friend.${local ? " For other machines, start the server with --host 0.0.0.0 and open it by this machine's name." : ""}`;
  byId("invitations").hidden = !info.is_host || !rows.length;
  fill(byId("invitations"), rows, codes.size > 0 && make("small", {}, note));
}

function linkField(name, code) {
  const value = `${location.origin}${location.pathname}#join=${code}`;
  const field = make("input", { readOnly: true, value, onfocus: () => field.select(), "aria-label": `Link for ${name}` });
  const copy = button("Copy", async () => {
    field.select();
    // The clipboard API needs HTTPS or loopback, and a table on a home network has neither.
    await (navigator.clipboard?.writeText(value) ?? document.execCommand("copy"));
    copy.textContent = "Copied";
  });
  return [field, copy];
}

async function inviteAgain(feed, seat, name) {
  if (await confirmed(`${name} will be out of the game until they open the new link.`, "Make a new link")) {
    await feed.post("invitations", { seat });
  }
}

/** Prepare the form for an invitation. Returns the game's title, or null if this browser has the seat already. */
export async function openInvitation(code) {
  const [path, memory] = [`invitations/${encodeURIComponent(code)}`, `invitation ${code}`];
  const sitDown = (key) => location.replace(`#table=${key}`);
  if (kept.get(memory)) {
    sitDown(kept.get(memory));
    return null;
  }
  const showForm = (isFree) => {
    byId("join").hidden = !isFree;
    byId("spent").hidden = isFree;
  };
  const ifSpent = (problem) => {
    if (problem.status !== 404) throw problem;
    showForm(false);
  };
  showForm(true);
  byId("guest").value = kept.get("name") ?? "";
  byId("join").onsubmit = reporting(async (event) => {
    event.preventDefault();
    const seat = await post(path, { name: byId("guest").value }).catch(ifSpent);
    if (!seat) return;
    kept.set(memory, seat.key);
    kept.set("name", byId("guest").value);
    sitDown(seat.key);
  });
  return (await get(path).catch(ifSpent))?.title ?? "";
}
