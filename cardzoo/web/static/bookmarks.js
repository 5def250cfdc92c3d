// The games that this browser has under way, each with the scene that it showed last.

import { get } from "./api.js";
import { button, byId, fill, kept, make } from "./dom.js";

const MOST_BOOKMARKS = 6;
const NO_SCENES = Number.MAX_SAFE_INTEGER;

const all = () => kept.get("bookmarks") ?? [];

export const bookmarkOf = (key) => all().find((each) => each.key === key)?.index;

/** With no `index`, the game is forgotten. */
export function setBookmark(key, index) {
  const others = all().filter((each) => each.key !== key);
  kept.set("bookmarks", (index === undefined ? others : [{ key, index }, ...others]).slice(0, MOST_BOOKMARKS));
}

/** For the lobby. */
export async function drawBookmarks() {
  const rows = (await Promise.all(all().map(({ key }) => bookmarkRow(key)))).filter(Boolean);
  byId("bookmarks").hidden = !rows.length;
  fill(byId("bookmarks").lastElementChild, rows);
}

async function bookmarkRow(key) {
  try {
    const { title, names, seat, finished, total, rematch_asked_by: asker } = await get(`seats/${encodeURIComponent(key)}`, { start: NO_SCENES, think: false });
    const invited = asker !== null && asker !== seat;
    if (finished && bookmarkOf(key) === total - 1 && !invited) return null; // kept in case a friend deals again
    const others = new Intl.ListFormat("en-GB").format(names.filter((_, each) => each !== seat));
    const forget = button("Forget it", () => {
      setBookmark(key);
      drawBookmarks();
    });
    const back = make("a", { className: "button primary", href: `#table=${key}` }, "Back to the game");
    return make("div", { className: "link" }, make("span", {}, invited ? `${names[asker]} has dealt another game of ${title}` : `${title} with ${others}`), back, forget);
  } catch (problem) {
    if (problem.status === 404) setBookmark(key);
    return null;
  }
}
