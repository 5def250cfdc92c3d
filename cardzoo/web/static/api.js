// Talking to the server.

async function request(path, settings) {
  let response;
  try {
    response = await fetch(`api/${path}`, settings);
  } catch {
    throw new Error("The table can't be reached. Is `cardzoo serve` still running?");
  }
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.error ?? `The server answered ${response.status}.`), { status: response.status });
}

export function get(path, values = {}) {
  return request(`${path}?${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null))}`);
}

export function post(path, values) {
  const body = values instanceof Blob ? values : JSON.stringify(values);
  return request(path, { method: "POST", body, headers: { "Content-Type": "application/json" } });
}

/** Have the server open a table, and go there. */
export async function visit(path, values) {
  location.hash = `table=${(await post(path, values)).key}`;
}

const SCENES_BEFORE = 25;

/** The scenes of one table that have been fetched so far, by number. */
export class Feed {
  scenes = [];
  info = null;
  view = null;

  constructor(key) {
    this.key = key;
    this.path = `seats/${encodeURIComponent(key)}`;
  }

  /** Fetch from `start` on, or else the latest. */
  async load(start) {
    const view = this.view;
    const { scenes, ...info } = await get(this.path, { start, view });
    if (view !== this.view) return;
    if (info.invited.length < this.info?.invited.length) this.scenes = []; // they lack the newcomer's name
    if (info.total >= (this.info?.total ?? 0)) this.info = info; // answers can overtake each other
    scenes.forEach((scene, offset) => (this.scenes[info.start + offset] = scene));
  }

  async at(index) {
    while (!this.scenes[index]) await this.load(Math.max(index - SCENES_BEFORE, 0));
    return this.scenes[index];
  }

  lookFrom(view) {
    this.view = view;
    this.scenes = [];
  }
}
