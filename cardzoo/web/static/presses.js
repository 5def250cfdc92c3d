// A move redraws the felt at once, so the second half of a double press would land on another move.
// The pointer, touch, Enter and Space all press a button by a click event, so one guard serves them all.

const DOUBLE_PRESS = 400;
let latest = -Infinity;

export function ignoreSecondPresses(event) {
  if (!event.target.closest("button, a") || event.target.closest("#stepper, #mistakes")) return;
  // `detail` is the system's own count, for a person who has set a slower double-click.
  if (event.detail > 1 || event.timeStamp - latest < DOUBLE_PRESS) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    latest = event.timeStamp;
  }
}

/** A held Enter would play the whole hand. */
export function ignoreHeldEnter(event) {
  if (event.repeat && event.key === "Enter" && !event.target.closest("#stepper")) event.preventDefault();
}
