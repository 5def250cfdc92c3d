// What a seat is offered once its game is over, at the table and in the review alike.

import { goToTable } from "./api.js";
import { button, make, reporting } from "./dom.js";

export const POLL_AFTER_THE_END = 1500;

/** "Play again", or the way to the game that a friend has dealt. */
export function rematchOffer(feed) {
  const { rematch_asked_by: asker, seat, names } = feed.info;
  const invited = asker !== null && asker !== seat;
  return [
    invited && make("p", { role: "status" }, `${names[asker]} has dealt another game, and your seat is waiting.`),
    button(invited ? "Join the game" : "Play again", reporting(async () => goToTable(await feed.post("rematch", {}))), "primary"),
  ];
}
