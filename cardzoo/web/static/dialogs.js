// What opens over the page: the rules, and questions.

import { post } from "./api.js";
import { byId, fill, make } from "./dom.js";

export async function showRules({ game, options }) {
  const { title, topics } = await post("rulebook", { game, options });
  const paragraphs = (text) => text.split("\n").map((line) => make("p", {}, line));
  byId("rulebook-title").textContent = `${title}: the rules`;
  fill(byId("topics"), topics.map(([heading, text]) => make("section", {}, make("h3", {}, heading), paragraphs(text))));
  byId("rulebook").showModal();
  byId("topics").scrollTop = 0;
}

/** Whether the person chooses the button that says `yes`. */
export function confirmed(question, yes) {
  const dialog = byId("question");
  byId("asked").textContent = question;
  byId("yes").textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
