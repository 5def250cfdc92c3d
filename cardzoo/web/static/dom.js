// Building the page. Text only ever goes in as text nodes, so no name can become markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(properties)) {
    if (key in element) element[key] = value;
    else element.setAttribute(key, value);
  }
  fill(element, ...children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
}

export const button = (label, onclick, className = "") => make("button", { type: "button", onclick, className }, label);

export const SUITS = {
  S: { sign: "♠\uFE0E", word: "spades" },
  H: { sign: "♥\uFE0E", word: "hearts" },
  C: { sign: "♣\uFE0E", word: "clubs" },
  D: { sign: "♦\uFE0E", word: "diamonds" },
};
const RANK_WORDS = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };

export function cardWords(card) {
  if (!card) return "hidden card";
  return /^[2-9TJQKA][SHDC]$/.test(card) ? `${RANK_WORDS[card[0]] ?? card[0]} of ${SUITS[card[1]].word}` : card;
}

export const cardUrl = (card) => `cards/${encodeURIComponent(card ?? "back")}.webp`;

export function cardImage(card) {
  return make("img", { className: "card", src: cardUrl(card), alt: cardWords(card), draggable: false, decoding: "sync" });
}

/** `text`, with each card that it names set as a small card. U+FE0E keeps phones from drawing emoji. */
export function withCards(text) {
  return text.split(/((?:10|[2-9JQKA])[♠♥♦♣])/).map((part, index) => {
    return index % 2 ? make("span", { className: /[♥♦]/.test(part) ? "chip red" : "chip" }, `${part}\uFE0E`) : part;
  });
}

/** What the page calls a seat. */
export const nameOf = (info, seat) => (seat === info.seat ? "You" : info.names[seat]);

export const opponentWords = ({ label, strength }) => (strength ? `${label} (${strength})` : label);

export function report(problem) {
  byId("problem").textContent = problem?.message ?? "";
  byId("problem").hidden = !problem;
}

/** A handler that shows what goes wrong in it. */
export function reporting(handler) {
  return async (...values) => {
    report(null);
    try {
      await handler(...values);
    } catch (problem) {
      if (problem.name !== "AbortError") report(problem); // that one comes of leaving a table
    }
  };
}

/** What the browser keeps between visits. Where that is switched off, the table works without. */
export const kept = {
  get(key) {
    try {
      return JSON.parse(localStorage.getItem(key));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      localStorage.setItem(key, JSON.stringify(value));
    } catch {
      // nothing depends on it
    }
  },
};
