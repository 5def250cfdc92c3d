// Asking an agent what it would do.

import { get } from "./api.js";
import { byId, fill, make, opponentWords, reporting, withCards } from "./dom.js";

export class Hints {
  #adviser = null;
  #opponents = {};
  #pending = null; // the question whose answer is still wanted

  constructor(feed) {
    this.feed = feed;
  }

  /** Take the hint off the felt, and drop one that is on its way. */
  clear() {
    this.#pending = null;
    for (const old of document.querySelectorAll(".chance")) old.remove();
    fill(byId("advice"));
  }

  ask = reporting(async () => {
    if (this.#pending?.agent === this.#adviser) return;
    this.clear();
    const question = (this.#pending = { agent: this.#adviser });
    fill(byId("advice"), `${this.#opponents[this.#adviser]?.label ?? "The agent"} is thinking…`);
    try {
      const answer = await get(`${this.feed.path}/hint`, question, this.feed.signal);
      if (question === this.#pending) this.#draw(answer);
    } catch (problem) {
      if (question !== this.#pending) return;
      this.#adviser = null; // or an agent that gives no hints would be asked for ever
      this.clear();
      throw problem;
    }
  });

  #draw({ agent, opponents, chances, advice }) {
    [this.#pending, this.#adviser, this.#opponents] = [null, agent, opponents];
    fill(byId("advice"), withCards(advice));
    for (const [action, chance] of chances) {
      const target = [...document.querySelectorAll("[data-action]")].find((each) => each.dataset.action === action);
      const className = `chance ${chance === chances[0][1] ? "best" : chance < 0.005 ? "none" : ""}`;
      target?.append(make("span", { className }, `${Math.round(100 * chance)}%`));
    }
    if (!byId("adviser")) byId("hint").after(this.#adviserList());
    byId("adviser").value = agent;
  }

  #adviserList() {
    const options = Object.entries(this.#opponents).map(([value, each]) => make("option", { value }, opponentWords(each)));
    const onchange = (event) => {
      this.#adviser = event.target.value;
      this.ask();
    };
    return make("select", { id: "adviser", "aria-label": "Whose hint", onchange }, options);
  }
}
