// Asking an agent what it would do.

import { button, byId, fill, kept, make, opponentWords, reporting, withCards } from "./dom.js";

export class Hints {
  #adviser = kept.get("adviser");
  #opponents = {};
  #pending = null; // the question whose answer is still wanted

  constructor(session) {
    this.session = session;
    this.feed = session.feed;
  }

  /** Take the hint off the felt, and drop one that is on its way. */
  clear() {
    this.#pending = null;
    for (const old of document.querySelectorAll(".chance, #why")) old.remove();
    fill(byId("advice"));
  }

  ask = reporting(async () => {
    if (this.#pending?.agent === this.#adviser) return;
    this.clear();
    const question = (this.#pending = { agent: this.#adviser });
    fill(byId("advice"), `${this.#opponents[this.#adviser]?.label ?? "The agent"} is thinking…`);
    try {
      const answer = await this.feed.get("hint", question);
      if (question === this.#pending) this.#draw(answer);
    } catch (problem) {
      if (question !== this.#pending) return;
      this.clear();
      if (problem.status !== 400 || question.agent === null) throw problem;
      this.#adviser = null; // or an agent that gives no hints would be asked for ever
      if (question.agent in this.#opponents) throw problem;
      await this.ask(); // it was remembered from a game with other rules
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
    byId("adviser").after(Object.assign(button("Why?", () => this.#explain(chances[0][0]), "quiet"), { id: "why" }));
  }

  #explain = reporting(async (action) => {
    const question = (this.#pending = { action, moves: this.session.scene.moves });
    fill(byId("advice"), "Trying the moves out… The first time can take a minute.");
    try {
      const { reasons } = await this.feed.post("reasons", question);
      if (question === this.#pending) fill(byId("advice"), withCards(reasons));
    } catch (problem) {
      if (question !== this.#pending) return;
      this.clear();
      throw problem;
    }
  });

  #adviserList() {
    const options = Object.entries(this.#opponents).map(([value, each]) => make("option", { value }, opponentWords(each)));
    const onchange = (event) => {
      kept.set("adviser", (this.#adviser = event.target.value));
      this.ask();
    };
    return make("select", { id: "adviser", "aria-label": "Whose hint", onchange }, options);
  }
}
