// What playing and replaying share: one scene on show, and a loop that moves on from it.

import { byId, fill, kept, make, nameOf, report, reporting } from "./dom.js";
import { drawFelt } from "./felt.js";
import { drawStory } from "./story.js";

const PAUSE = 550;
const PAUSE_PER_EVENT = 260;
const PAUSE_PER_WORD = 300; // of a lesson's new rules
const THINKING = 700;
const COMPILING = 4000;
const RETRY = 2000;

const pace = () => Number(byId("pace").value);
byId("pace").value = kept.get("pace") ?? "1";
byId("pace").onchange = () => kept.set("pace", byId("pace").value);

export class Session {
  index = 0; // of the scene on show
  wanted = 0; // the same, or of the one that is being fetched
  scene = null;
  closed = false;
  #dueAt = 0;
  #wake = () => {};
  #latestShow = 0;
  #signs = [];

  constructor(feed) {
    this.feed = feed;
  }

  /** Take turns until the page goes elsewhere. A subclass says what a `turn` is. */
  async run() {
    for (let failing = false; !this.closed; ) {
      try {
        await this.turn();
        if (failing) report(null);
        failing = false;
      } catch (problem) {
        if (this.closed) return;
        report(problem);
        failing = true;
        await this.nap(RETRY);
      }
    }
  }

  close() {
    this.closed = true;
    this.showThinking(false);
    this.feed.close();
    this.wake();
  }

  get atEnd() {
    return this.feed.info.finished && this.index === this.feed.info.total - 1;
  }

  /** Wait that long, or with no time given for ever, unless woken. */
  nap(milliseconds) {
    return new Promise((resolve) => {
      this.#wake = resolve;
      if (milliseconds !== undefined) setTimeout(resolve, milliseconds);
    });
  }

  wake() {
    this.#wake();
  }

  /** Milliseconds until people have had time to take in the scene. */
  get timeLeft() {
    return this.#dueAt - performance.now();
  }

  /** Say that the agent on turn is thinking, once that has taken a while. */
  showThinking(isThinking) {
    this.#signs.forEach(clearTimeout);
    fill(byId("thinking"));
    if (!isThinking) return;
    const sign = `${nameOf(this.feed.info, this.scene.turn)} is thinking…`;
    this.#signs = [
      setTimeout(() => fill(byId("thinking"), sign), THINKING),
      setTimeout(() => fill(byId("thinking"), `${sign} An agent's first move compiles it, which can take a minute.`), COMPILING),
    ];
  }

  async show(index) {
    const number = ++this.#latestShow;
    this.wanted = index;
    this.showThinking(index >= this.feed.info.total && this.scene?.turn != null);
    const scene = await this.feed.at(index).catch((problem) => {
      if (number === this.#latestShow) this.wanted = this.index;
      this.showThinking(false);
      throw problem;
    });
    if (this.closed || number !== this.#latestShow) return;
    const earlier = index === this.index + 1 ? this.scene : null;
    [this.index, this.scene] = [index, scene];
    this.showThinking(false);
    const flights = drawFelt(scene, { info: this.feed.info, earlier, pace: pace(), ...this.feltSettings() });
    const newWords = drawStory(this.feed, index, flights);
    const reading = PAUSE + PAUSE_PER_EVENT * Math.min(scene.events.length, 3) + (this.feed.info.lesson ? PAUSE_PER_WORD * newWords : 0);
    this.#dueAt = performance.now() + flights.landed + reading * pace();
    fill(byId("actions"), this.actions());
    this.shown();
  }

  /** The record is fetched here, since a plain link would fail without a word. */
  saveLink() {
    const onclick = reporting(async (event) => {
      event.preventDefault();
      const href = URL.createObjectURL(await this.feed.record());
      make("a", { href, download: `${this.feed.info.game.replace(/-v\d+$/, "")}.json` }).click();
    });
    return make("a", { className: "button", href: `api/${this.feed.path}/record`, onclick }, "Save record");
  }
}
