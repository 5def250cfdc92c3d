// A move redraws the felt at once, so the second half of a double-click would land on another move.

import { byId } from "./dom.js";

const DOUBLE_TAP = 350;
let resting;

export function ignoreSecondClicks(event) {
  const byKeyboard = event.detail === 0;
  if (byKeyboard || !event.target.closest("button, a") || event.target.closest("#stepper, #review")) return;
  if (event.detail > 1) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  // Not every touch screen counts its taps.
  byId("felt").classList.add("resting");
  clearTimeout(resting);
  resting = setTimeout(() => byId("felt").classList.remove("resting"), DOUBLE_TAP);
}
