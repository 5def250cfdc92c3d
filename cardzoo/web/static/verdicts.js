// A reviewed decision, in plain words.

import { make, withCards } from "./dom.js";

const decimals = (exact) => ({ minimumFractionDigits: exact ? 0 : 2, maximumFractionDigits: 2 });
const figure = (value, exact, signDisplay = "auto") => value.toLocaleString("en", { ...decimals(exact), signDisplay }).replace("-", "−");

export function costWords({ cost, cost_margin, exact, only_who_wins }) {
  if (only_who_wins) return "the win";
  return exact ? `exactly ${figure(cost, true)}` : `${figure(cost)} ± ${figure(cost_margin)}`;
}

export function verdict(decision, chooser) {
  const { played, best, labels, cost, is_mistake, exact } = decision;
  const choice = `${chooser} ${labels[played]}`;
  if (is_mistake) return `${choice}: a mistake that costs ${costWords(decision)}${exact ? "" : " on average"}. Better is ${labels[best]}.`;
  return cost > 0 ? `${choice}. ${labels[best]} may be better, but this is no clear mistake.` : `${choice}, and no move looks better.`;
}

export function valueTable(decision) {
  const { values, played, best, labels, exact } = decision;
  const rows = values.map(({ action, value, low, high }) => {
    const tag = [action === best && "best", action === played && "chosen"].filter(Boolean).join(", ");
    const [mean, from, to] = [value, low, high].map((each) => figure(each, exact, "exceptZero"));
    const payoff = [`${mean} `, make("span", {}, exact ? "exactly" : `(${from} to ${to})`)];
    const heading = make("th", { scope: "row" }, withCards(labels[action]), tag && make("small", {}, tag));
    return make("tr", { className: tag ? "tagged" : "" }, heading, make("td", {}, payoff));
  });
  return [make("table", {}, make("caption", {}, "Expected payoff of each move"), rows), make("small", {}, meaning(decision))];
}

function meaning({ exact, only_who_wins }) {
  const unit = only_who_wins ? "+1 is a win and −1 a loss." : "A payoff is what this deal wins (+) or loses (−).";
  if (exact) return `${unit} Nothing was hidden here, so these are exact, if both sides play perfectly from now on.`;
  return `${unit} These are averages over many guesses at the hidden cards, each played to the end. The brackets say how far off that guessing may be.`;
}
