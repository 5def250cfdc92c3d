// Sitting at a table.

import { bookmarkOf, setBookmark } from "./bookmarks.js";
import { button, byId, make, reporting } from "./dom.js";
import { POLL_AFTER_THE_END, rematchOffer } from "./endings.js";
import { drawInvitations } from "./friends.js";
import { Hints } from "./hints.js";
import { Session } from "./session.js";

const POLL = 400;

export class Playing extends Session {
  #answered = null; // the move number at which the person last chose
  #hints = new Hints(this);
  #company = null; // `#companyNow`, as the page shows it

  async start() {
    await this.show(bookmarkOf(this.feed.key) ?? this.feed.info.total - 1);
  }

  close() {
    super.close();
    this.#hints.clear();
  }

  get inProgress() {
    return !this.feed.info.finished;
  }

  get #behind() {
    return this.index < this.feed.info.total - 1;
  }

  get #onTurn() {
    return this.scene.choices.length > 0 && !this.#behind;
  }

  /** The end of a deal stays on the table until the person asks for the next. */
  get #betweenDeals() {
    return this.scene.turn === null && !this.atEnd;
  }

  /** All about the other people that can change without a move. */
  get #companyNow() {
    const { names, invited, absent, invitations, rematch_asked_by } = this.feed.info;
    return JSON.stringify([names, invited, absent, invitations, rematch_asked_by]);
  }

  async turn() {
    const { seat, total, finished, friends } = this.feed.info;
    if (this.#behind && !this.#betweenDeals) {
      const next = await this.feed.at(this.index + 1);
      this.showThinking(false);
      if (next.mover !== seat) await this.nap(this.timeLeft);
      await this.show(this.index + 1);
    } else if (finished && !friends.length) {
      await this.nap();
    } else {
      // On the person's own turn no agent is set thinking, so that their card is shown before it starts.
      await this.#refresh({ think: !this.#onTurn });
      if (total === this.feed.info.total) await this.nap(finished ? POLL_AFTER_THE_END : POLL);
    }
  }

  async #refresh({ think }) {
    await this.feed.load({ start: this.feed.info.total, think });
    if (this.#company !== this.#companyNow) await this.show(this.wanted);
  }

  feltSettings() {
    return { near: this.feed.info.seat, play: this.#onTurn ? this.#play : null };
  }

  actions() {
    if (this.atEnd) return this.#endings();
    const next = this.index + 1;
    if (this.#betweenDeals) return button("Next deal", reporting(() => this.#goTo(next)), "primary");
    if (!this.#onTurn) return [];
    const calls = this.scene.choices.filter((choice) => !choice.is_card).map(({ action, label, rule }) => {
      return make("button", { onclick: () => this.#play(action), "data-action": action, title: rule }, label);
    });
    return [...calls, make("button", { id: "hint", className: "quiet", onclick: this.#hints.ask, "aria-keyshortcuts": "H" }, "Hint")];
  }

  #endings() {
    const review = button("Review", () => (location.hash = `table=${this.feed.key}&review=${this.feed.info.seat}`));
    return [...rematchOffer(this.feed), review, this.saveLink()];
  }

  shown() {
    this.#hints.clear();
    const { seat, friends } = this.feed.info;
    setBookmark(this.feed.key, this.atEnd && !friends.length ? undefined : this.index);
    this.showThinking(!this.#behind && ![null, seat, ...friends].includes(this.scene.turn) && !this.atEnd);
    if (this.#company !== this.#companyNow) drawInvitations(this.feed);
    this.#company = this.#companyNow;
    // Redrawing has taken the focus away. Give it back, unless the person has put it elsewhere.
    if (document.activeElement === document.body) this.takeFocus();
  }

  takeFocus() {
    document.activeElement?.blur();
    targets()[0]?.focus({ preventScroll: true });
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
      await this.feed.post("moves", { action, moves });
      // Polling may have drawn the next turn before the reply came, or the person may have left.
      if (!this.closed && this.scene.moves === moves) for (const target of targets()) target.disabled = true;
      await this.#refresh({ think: false });
    } catch (error) {
      if (this.#answered === moves) this.#answered = null;
      throw error;
    } finally {
      this.wake();
    }
  });

  keyPressed(event) {
    const all = targets();
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && all.length) {
      const current = all.indexOf(document.activeElement);
      all.at(current < 0 ? 0 : (current + step) % all.length).focus();
    } else if (event.key.toLowerCase() === "h" && this.#onTurn) {
      this.#hints.ask();
    } else {
      return;
    }
    event.preventDefault();
  }
}

const targets = () => ["#near button:enabled", "#actions :is(button, a)"].flatMap((each) => [...document.querySelectorAll(each)]);
