// A reviewed decision, in plain words.

import { make, withCards } from "./dom.js";

const decimals = (exact) => ({ minimumFractionDigits: exact ? 0 : 2, maximumFractionDigits: 2 });
const figure = (value, exact) => value.toLocaleString("en", { ...decimals(exact), signDisplay: "exceptZero" }).replace("-", "−");

export function verdict(decision, chooser) {
  const { played, best, labels, cost, cost_in_words, is_mistake, exact } = decision;
  const choice = `${chooser} ${labels[played]}`;
  if (is_mistake) return `${choice}: a mistake that costs ${cost_in_words}${exact ? "" : " on average"}. Better is ${labels[best]}.`;
  return cost > 0 ? `${choice}. ${labels[best]} may be better, but this is no clear mistake.` : `${choice}, and no move looks better.`;
}

export function valueTable(decision) {
  const { values, played, best, labels, exact, unit } = decision;
  const rows = values.map(({ action, value, low, high }) => {
    const tag = [action === best && "best", action === played && "chosen"].filter(Boolean).join(", ");
    const [mean, from, to] = [value, low, high].map((each) => figure(each, exact));
    const payoff = !exact && low === high ? `about ${mean}` : `${mean} ${exact ? "exactly" : `(${from} to ${to})`}`;
    const heading = make("th", { scope: "row" }, withCards(labels[action]), tag && make("small", {}, tag));
    return make("tr", { className: tag ? "tagged" : "" }, heading, make("td", {}, payoff));
  });
  return [make("table", {}, make("caption", {}, `Each move's worth, in ${unit}`), rows), make("small", {}, meaning(decision))];
}

function meaning({ exact, unit_meaning: unit, values }) {
  if (exact) return `${unit} Nothing was hidden here, so these are exact, if both sides play perfectly from now on.`;
  if (values.every(({ low, high }) => low === high)) return `${unit} This deal is solved, and the later ones are estimated from the score.`;
  return `${unit} These are averages over many guesses at the hidden cards, each played to the end. The brackets say how far off that guessing may be.`;
}
