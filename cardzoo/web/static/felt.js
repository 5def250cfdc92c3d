// Drawing a scene on the felt.

import { SUITS, byId, cardImage, cardWords, fill, make, nameOf, withCards } from "./dom.js";

const LONGEST_ROW = 9; // on a narrow screen, a longer hand lies in two rows
const CARD_FLIGHT = 320;
const CARD_GAP = 380;

/**
 * The seat `near` is at the bottom. With `play`, its legal cards are buttons that call it.
 * Cards that were not in the `earlier` scene fly in. Returns their flights: see `flyIn`.
 */
export function drawFelt(scene, { info, near, earlier = null, play = null, pace = 1 }) {
  const order = scene.seats.map((_, offset) => (near + offset) % scene.seats.length);
  const [own, ...others] = order.map((seat) => drawSeat(scene, seat, info, seat === near ? play : null));
  fill(byId("near"), own);
  fill(byId("others"), others);
  byId("others").classList.toggle("open", order.length > 2 && order.slice(1).some((seat) => scene.seats[seat].hand[0] && scene.seats[seat].hand.length > 1));
  fill(byId("heaps"), scene.heaps.map(drawHeap));
  fill(byId("trick"), scene.trick.map((each) => drawPlay(scene, info, each)));
  fill(byId("notes"), scene.trump && drawTrump(scene.trump), scene.notes.map((note) => make("span", {}, note)));
  fill(byId("outcome"), withCards(scene.outcome));
  fill(byId("prompt"), withCards(scene.prompt));
  byId("prompt").className = scene.payoffs ? "result" : "";
  byId("felt").dataset.moves = scene.moves;
  const flights = flyIn(scene, earlier ?? scene, pace);
  for (const each of document.querySelectorAll("#bar, .plate .won")) hideFor(each, flights.last);
  return flights;
}

function drawSeat(scene, seat, info, play) {
  const { hand, heaps, notes } = scene.seats[seat];
  const name = nameOf(info, seat);
  const plate = make(
    "div",
    { className: "plate" },
    make("b", {}, make("bdi", {}, name)),
    info.invited.includes(seat) && make("span", {}, "invited"),
    info.absent.includes(seat) && make("span", {}, "not here yet"),
    notes.map((note) => make("span", {}, note)),
    scene.payoffs?.[seat] > 0 && make("span", { className: "won" }, "winner"),
  );
  const legal = scene.turn === seat ? scene.choices.filter((choice) => choice.is_card).map((choice) => choice.action) : [];
  const cards = hand.map((card) => drawHandCard(card, legal, play));
  const half = hand[0] && hand.length > LONGEST_ROW ? Math.ceil(hand.length / 2) : hand.length;
  const rows = [cards.slice(0, half), cards.slice(half)].filter((row) => row.length);
  const fan = make("div", { className: "hand", role: "group", "aria-label": `${name}: cards in hand` }, rows.map((row) => make("span", { className: "row" }, row)));
  const holding = make("div", { className: "holding" }, fan, heaps.map(drawHeap));
  return make("div", { className: scene.turn === seat ? "seat on-turn" : "seat", "data-seat": seat }, plate, holding);
}

function drawHandCard(card, legal, play) {
  const allowed = legal.includes(card);
  const className = `slot ${!card ? "back" : allowed ? "legal" : legal.length ? "barred" : ""}`;
  if (!play) return make("span", { className }, cardImage(card));
  const properties = { className, disabled: !allowed, onclick: () => play(card), "aria-label": cardWords(card), "data-action": card };
  return make("button", properties, cardImage(card));
}

function drawHeap({ label, cards, stacked, crosswise, covered }) {
  const size = cards.length + Boolean(crosswise);
  let pile;
  if (stacked) {
    const across = crosswise && make("span", { className: covered ? "crosswise over" : "crosswise" }, cardImage(crosswise));
    pile = make("div", { className: crosswise && !covered ? "stack crossed" : "stack" }, across, cards.slice(0, 4).map(cardImage));
  } else {
    const slots = [...cards, ...(crosswise ? [crosswise] : [])].map((card) => drawHandCard(card, [], null));
    pile = make("div", { className: "hand" }, slots);
  }
  return make("figure", { className: "heap" }, pile, make("figcaption", {}, `${label} (${size})`));
}

function drawPlay(scene, info, [seat, card, call]) {
  return make(
    "figure",
    { className: seat === scene.taken_by ? "play wins" : "play" },
    call && make("em", {}, call),
    cardImage(card),
    make("figcaption", {}, nameOf(info, seat)),
  );
}

function drawTrump(suit) {
  const sign = make("i", { className: "HD".includes(suit) ? "red" : "", role: "img", "aria-label": SUITS[suit].word }, SUITS[suit].sign);
  return make("div", { className: "trump" }, sign, "trumps");
}

/** Words wait for the cards that they tell of. */
export function hideFor(element, milliseconds) {
  for (const old of element.getAnimations()) old.cancel();
  if (milliseconds) element.animate({ visibility: ["hidden", "hidden"] }, milliseconds);
}

/** In milliseconds from now: when each card `starts`, when the `last` of them does, and when all have `landed`. */
function flyIn(scene, earlier, pace) {
  const lying = earlier.trick.map(([, card]) => card);
  const moving = pace > 0 && !matchMedia("(prefers-reduced-motion: reduce)").matches;
  const starts = new Map();
  let time = 0;
  scene.trick.forEach(([seat, card], place) => {
    if (lying.includes(card)) return;
    const figure = byId("trick").children[place];
    const [from, to] = [document.querySelector(`[data-seat="${seat}"] .holding`), figure].map((each) => each.getBoundingClientRect());
    const offset = `${from.x + from.width / 2 - to.x - to.width / 2}px ${from.y - to.y}px`;
    const frames = [{ translate: offset, opacity: 0 }, { opacity: 1, offset: 0.25 }, { translate: "0 0" }];
    if (moving) figure.animate(frames, { duration: CARD_FLIGHT * pace, delay: time, easing: "ease-out", fill: "backwards" });
    starts.set(card, moving ? time : 0);
    time += CARD_GAP * pace;
  });
  return { starts, last: Math.max(0, ...starts.values()), landed: time };
}
