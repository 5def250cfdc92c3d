// A lesson: a few deals to step through, and then a game of one's own.

import { visit } from "./api.js";
import { button, byId, kept, reporting } from "./dom.js";
import { Replaying } from "./replaying.js";

export class Learning extends Replaying {
  #newRules = []; // the scenes that tell a rule for the first time

  async start() {
    const told = new Set([""]);
    for (let index = 0; index < this.feed.info.total; index++) {
      const known = told.size;
      for (const [, rule] of (await this.feed.at(index)).events) told.add(rule);
      if (told.size > known) this.#newRules.push(index);
    }
    byId("next-rule").onclick = () => this.go(this.#newRules.find((index) => index > this.wanted) ?? this.feed.info.total - 1);
    await super.start();
  }

  actions() {
    if (!this.scene.payoffs) return [];
    const next = this.feed.info.lesson.titles[this.scene.deal];
    return [
      next && button(`Next deal: ${next}`, () => this.go(this.index + 1), "primary"),
      button("Play it now", reporting(() => this.#play()), next ? "" : "primary"),
    ];
  }

  #play() {
    const { seats, ...rules } = this.feed.info.lesson.wish;
    return visit("tables", { ...rules, seats: [{ name: kept.get("name") ?? "" }, ...seats.slice(1)] });
  }

  shown() {
    super.shown();
    byId("next-rule").disabled = byId("next").disabled;
  }
}
