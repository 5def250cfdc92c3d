// Going through one seat's decisions in a finished game.

import { byId, fill, make, nameOf, reporting, withCards } from "./dom.js";
import { valueTable, verdict } from "./verdicts.js";

const WHILE_OTHERS_ARE_REVIEWED = 1000;

const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;

export class Reviews {
  #review = null; // of the seat that was chosen last, as far as it has come

  constructor(replay) {
    this.replay = replay;
    this.feed = replay.feed;
    fill(byId("reviewed"), this.feed.info.names.map((_, value) => make("option", { value }, nameOf(this.feed.info, value))));
    byId("start-review").onclick = () => this.open(Number(byId("reviewed").value));
    byId("reviewed").onchange = () => this.#review && byId("start-review").onclick();
  }

  open = reporting(async (seat) => {
    const review = (this.#review = { seat, decisions: [], progress: 0, finished: false, failed: false });
    byId("reviewed").value = seat;
    history.replaceState(null, "", `#table=${this.feed.key}&review=${seat}`);
    this.#draw();
    try {
      await this.replay.lookFrom(seat);
      const start = this.replay.wanted;
      while (review === this.#review && !review.finished) await this.#fetchMore(review);
      const [costliest] = this.#costliestFirst;
      if (review === this.#review && costliest && this.replay.wanted === start) await this.#goTo(costliest);
    } catch (problem) {
      review.failed = true;
      if (!this.replay.closed) this.#draw();
      throw problem;
    }
  });

  async #fetchMore(review) {
    const asked = { seat: review.seat, start: review.decisions.length };
    const { decisions, ...state } = await this.feed.get("review", asked);
    Object.assign(review, state, { waiting: !decisions.length }).decisions.push(...decisions);
    if (decisions.some((each) => each.is_mistake)) this.#drawMistakes(); // only then, as it takes their focus
    this.#drawProgress();
    this.drawScene();
    if (review.waiting && !review.finished) await new Promise((resolve) => setTimeout(resolve, WHILE_OTHERS_ARE_REVIEWED));
  }

  close() {
    this.#review = null;
    this.#draw();
    byId("review").hidden = true;
  }

  /** In the order of play. */
  get #mistakes() {
    return this.#review?.decisions.filter((each) => each.is_mistake) ?? [];
  }

  get #costliestFirst() {
    return this.#mistakes.sort((one, other) => other.cost - one.cost);
  }

  #draw() {
    this.#drawProgress();
    this.#drawMistakes();
    this.drawScene();
  }

  #drawProgress() {
    const review = this.#review;
    byId("table").classList.toggle("reviewing", review !== null);
    byId("start-review").disabled = review !== null && !review.failed;
    Object.assign(byId("review-progress"), { hidden: !review || review.finished || review.failed, value: review?.progress ?? 0 });
    fill(byId("review-status"), review && this.#status(review));
  }

  #drawMistakes() {
    fill(byId("mistakes"), this.#costliestFirst.map((each) => this.#listed(each)));
    fill(byId("marks"), this.#mistakes.map(({ scene }) => make("i", { style: `left: ${(100 * scene) / (this.feed.info.total - 1)}%` })));
  }

  /** What changes with the scene on show. */
  drawScene() {
    const { index } = this.replay;
    const decision = this.#review?.decisions.find(({ scene }) => scene === index);
    byId("review").hidden = !this.feed.info.finished || this.feed.info.lesson !== null;
    byId("table").classList.toggle("mistake", Boolean(decision?.is_mistake));
    fill(byId("advice"), decision && withCards(verdict(decision, this.#chooser)));
    fill(byId("values"), decision && valueTable(decision));
    for (const each of byId("mistakes").querySelectorAll("button")) each.ariaCurrent = Number(each.value) === index;
    this.#aim("earlier-mistake", this.#mistakes.findLast(({ scene }) => scene < index));
    this.#aim("later-mistake", this.#mistakes.find(({ scene }) => scene > index));
  }

  get #chooser() {
    const { seat } = this.#review;
    return seat === this.feed.info.seat ? "You now choose" : `${this.feed.info.names[seat]} now chooses`;
  }

  #aim(id, mistake) {
    Object.assign(byId(id), { disabled: !mistake, onclick: () => this.#goTo(mistake) });
  }

  /** On a phone the felt may be out of sight. */
  async #goTo({ scene }) {
    await this.replay.go(scene);
    byId("advice").scrollIntoView({ block: "nearest" });
  }

  #status({ decisions, finished, failed, waiting }) {
    const mistakes = this.#mistakes.length;
    const found = `${mistakes ? counted(mistakes, "clear mistake") : "No clear mistake"} in ${counted(decisions.length, "decision")}`;
    if (finished) return `${found}${mistakes > 1 ? ", the costliest first" : ""}. Bad luck is no mistake.`;
    if (failed) return "The review has stopped. Press Review to go on.";
    if (waiting) return "Waiting for other reviews to finish…";
    return decisions.length ? `Reviewing… ${found} so far.` : "Reviewing… The first time can take a minute or two.";
  }

  #listed(mistake) {
    const { scene, deal, move, played, labels } = mistake;
    const words = make("span", {}, withCards(`Deal ${deal}, move ${move}: ${labels[played]}`));
    return make("li", {}, make("button", { value: scene, onclick: () => this.#goTo(mistake) }, words, make("small", {}, `costs ${mistake.cost_in_words}`)));
  }
}
