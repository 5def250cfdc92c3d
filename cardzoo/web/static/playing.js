// Sitting at a table.

import { get, post, visit } from "./api.js";
import { button, byId, kept, make, reporting } from "./dom.js";
import { drawChances } from "./felt.js";
import { dealTable } from "./lobby.js";
import { Session } from "./session.js";
import { drawInvitations } from "./story.js";

const POLL = 400;

export class Playing extends Session {
  #answered = null; // the move number at which the person last chose
  #adviser = null;
  #invited = 0; // how many open invitations the page shows

  async start() {
    await this.show(this.feed.info.total - 1);
  }

  get #behind() {
    return this.index < this.feed.info.total - 1;
  }

  get #onTurn() {
    return this.scene.choices.length > 0 && !this.#behind;
  }

  /** The end of a deal stays on the table until the person asks for the next. */
  get #betweenDeals() {
    return this.scene.turn === null && !this.scene.payoffs;
  }

  async turn() {
    if (this.#behind && !this.#betweenDeals) {
      const next = await this.feed.at(this.index + 1);
      if (next.mover !== this.feed.info.seat) await this.nap(this.timeLeft);
      await this.show(this.index + 1);
    } else if (this.feed.info.finished) {
      await this.nap();
    } else {
      const known = this.feed.info.total;
      await this.#refresh();
      if (known === this.feed.info.total) await this.nap(POLL);
    }
  }

  async #refresh() {
    await this.feed.load(this.feed.info.total);
    if (this.#invited !== this.feed.info.invited.length) await this.show(this.index);
  }

  feltSettings() {
    return { near: this.feed.info.seat, play: this.#onTurn ? this.#play : null };
  }

  actions() {
    if (this.scene.payoffs) return this.#endings();
    const next = this.index + 1;
    if (this.#betweenDeals) return button("Next deal", reporting(() => this.#goTo(next)), "primary");
    if (!this.#onTurn) return [];
    const calls = this.scene.choices.filter((choice) => !choice.is_card).map(({ action, label, rule }) => {
      return make("button", { onclick: () => this.#play(action), "data-action": action, title: rule }, label);
    });
    return [...calls, make("button", { id: "hint", className: "quiet", onclick: this.#hint, "aria-keyshortcuts": "H" }, "Hint")];
  }

  #endings() {
    const address = `api/${this.feed.path}/record`;
    const last = kept.get("table");
    return [
      last?.hash === location.hash && button("Play again", reporting(() => dealTable(last.wish)), "primary"),
      button("Review", reporting(async () => visit("records", await (await fetch(address)).blob()))),
      make("a", { className: "button", href: address, download: "" }, "Save record"),
    ];
  }

  shown() {
    if (this.#invited !== this.feed.info.invited.length) drawInvitations(this.feed.info);
    this.#invited = this.feed.info.invited.length;
    // Redrawing has taken the focus away. Give it back, unless the person has put it elsewhere.
    if (document.activeElement === document.body) targets()[0]?.focus({ preventScroll: true });
  }

  async #goTo(index) {
    await this.show(index);
    this.wake();
  }

  #play = reporting(async (action) => {
    const moves = this.scene.moves;
    if (this.#answered === moves) return;
    this.#answered = moves;
    try {
      await post(`${this.feed.path}/moves`, { action, moves });
      // Polling may have drawn the next turn before the reply came, or the person may have left.
      if (!this.closed && this.scene.moves === moves) for (const target of targets()) target.disabled = true;
      await this.#refresh();
    } catch (error) {
      if (this.#answered === moves) this.#answered = null;
      throw error;
    } finally {
      this.wake();
    }
  });

  #hint = reporting(async () => {
    const scene = this.scene;
    const { agent, agents, chances } = await get(`${this.feed.path}/hint`, { agent: this.#adviser });
    if (this.closed || scene !== this.scene) return;
    drawChances(chances);
    const labelOf = (action) => scene.choices.find((choice) => choice.action === action).label;
    const likeliest = chances.slice(0, 3).map(([action, chance]) => `${labelOf(action)} ${Math.round(100 * chance)}%`);
    byId("spoken").textContent = `${agent} would play: ${likeliest.join(", ")}`;
    if (byId("adviser")) return;
    const select = make("select", { id: "adviser", "aria-label": "Whose hint" }, agents.map((value) => make("option", { value }, `by ${value}`)));
    select.value = agent;
    select.onchange = () => {
      this.#adviser = select.value;
      this.#hint();
    };
    byId("hint").after(select);
  });

  keyPressed(event) {
    const all = targets();
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && all.length) {
      const current = all.indexOf(document.activeElement);
      all.at(current < 0 ? 0 : (current + step) % all.length).focus();
    } else if (event.key.toLowerCase() === "h" && this.#onTurn) {
      this.#hint();
    } else if (!(event.repeat && event.key === "Enter")) {
      return; // a held Enter would play the whole hand
    }
    event.preventDefault();
  }
}

const targets = () => ["#near button:enabled", "#actions :is(button, a)"].flatMap((each) => [...document.querySelectorAll(each)]);
