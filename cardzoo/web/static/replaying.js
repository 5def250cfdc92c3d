// Stepping through a record, a lesson, a game among agents, or one's own once it is over.

import { byId, fill, kept, make, reporting } from "./dom.js";
import { POLL_AFTER_THE_END, rematchOffer } from "./endings.js";
import { Reviews } from "./reviews.js";
import { Session } from "./session.js";

export class Replaying extends Session {
  #auto = false;
  #reviews = new Reviews(this);

  async start() {
    const { names, finished, seat } = this.feed.info;
    const place = kept.get("replay");
    const again = place?.key === this.feed.key;
    const views = names.map((name, value) => make("option", { value }, value === seat ? "Your view" : `${name}'s view`));
    fill(byId("view"), make("option", { value: "all" }, "All cards"), views);
    byId("view").value = (again ? place.view : seat) ?? "all";
    byId("view").onchange = reporting(() => this.#look(this.wanted));
    byId("back").onclick = () => this.go(this.wanted - 1);
    byId("next").onclick = () => this.go(this.wanted + 1);
    byId("position").oninput = () => this.go(byId("position").valueAsNumber);
    byId("auto").onclick = () => this.#setAuto(!this.#auto);
    await this.#look(again ? place.index : 0);
    this.#setAuto(!finished);
    if (seat !== null && !this.closed) this.#offerWayBack();
    const reviewed = new URLSearchParams(location.hash.slice(1)).get("review");
    if (!this.closed && Object.keys(names).includes(reviewed)) this.#reviews.open(Number(reviewed));
  }

  close() {
    super.close();
    this.#reviews.close();
    byId("way-back").hidden = true;
  }

  async #offerWayBack() {
    const back = make("a", { className: "button", href: `#table=${this.feed.key}` }, "Back to the table");
    fill(byId("way-back"), rematchOffer(this.feed), back);
    byId("way-back").hidden = false;
    while (!this.closed && this.feed.info.friends.length && this.feed.info.rematch_asked_by === null) {
      await new Promise((resolve) => setTimeout(resolve, POLL_AFTER_THE_END));
      await this.feed.load({ start: this.feed.info.total, think: false }).catch(() => {}); // the next may get through
      if (!this.closed && this.feed.info.rematch_asked_by !== null) {
        fill(byId("way-back"), rematchOffer(this.feed), back);
        byId("way-back").scrollIntoView({ block: "nearest" });
      }
    }
  }

  takeFocus() {
    byId("next").focus({ preventScroll: true });
  }

  lookFrom(seat) {
    byId("view").value = seat;
    return this.#look(this.wanted);
  }

  #look(index) {
    this.feed.lookFrom(byId("view").value === "all" ? "all" : Number(byId("view").value));
    return this.show(index);
  }

  #setAuto(on) {
    this.#auto = on;
    byId("auto").setAttribute("aria-pressed", on);
    this.wake();
  }

  /** Agents that are still playing make their next moves when those are asked for. */
  go = reporting(async (index) => {
    this.#setAuto(false);
    const { total, finished } = this.feed.info;
    if (index >= 0 && index < total + !finished) await this.show(index);
  });

  async turn() {
    if (!this.#auto) await this.nap();
    else if (this.atEnd) this.#setAuto(false);
    else if (this.timeLeft > 0) await this.nap(this.timeLeft);
    else await this.nap(0).then(() => this.#auto && this.show(this.index + 1));
  }

  feltSettings() {
    return { near: this.feed.view === "all" ? (this.feed.info.seat ?? 0) : this.feed.view };
  }

  actions() {
    return this.atEnd ? this.saveLink() : [];
  }

  shown() {
    Object.assign(byId("position"), { max: this.feed.info.total - 1, value: this.index });
    byId("position").setAttribute("aria-valuetext", `move ${this.scene.moves}`);
    byId("back").disabled = this.index === 0;
    byId("next").disabled = byId("auto").disabled = this.atEnd;
    this.#reviews.drawScene();
    kept.set("replay", { key: this.feed.key, index: this.index, view: this.feed.view });
  }

  keyPressed(event) {
    const index = { ArrowLeft: this.wanted - 1, ArrowRight: this.wanted + 1, Home: 0, End: this.feed.info.total - 1 }[event.key];
    if (index === undefined) return;
    event.preventDefault();
    this.go(index);
  }
}
