// Talking to the server.

async function request(path, settings, read = (response) => response.json()) {
  let response;
  try {
    response = await fetch(`api/${path}`, settings);
    if (response.ok) return await read(response);
  } catch {
    settings.signal?.throwIfAborted();
    throw new Error("The table can't be reached. Are you online, and is `cardzoo serve` still running?");
  }
  const { error = `The server answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status });
}

export function get(path, values = {}, signal = undefined) {
  return request(`${path}?${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null))}`, { signal });
}

export function post(path, values) {
  const body = values instanceof Blob ? values : JSON.stringify(values);
  return request(path, { method: "POST", body, headers: { "Content-Type": "application/json" } });
}

export function goToTable({ key }) {
  location.hash = new URLSearchParams({ table: key });
}

/** Have the server open a table, and go there. */
export const visit = async (path, values) => goToTable(await post(path, values));

const SCENES_BEFORE = 25;
const WHILE_AGENTS_THINK = 400;

/** The scenes of one table that have been fetched so far, by number. */
export class Feed {
  scenes = [];
  info = null;
  view = null; // a seat or "all", once it is known what the key opens
  whenGone = () => {};
  #requests = new AbortController();
  signal = this.#requests.signal;

  constructor(key) {
    this.key = key;
    this.path = `seats/${encodeURIComponent(key)}`;
  }

  get(route, values) {
    return this.#unlessGone(get(route ? `${this.path}/${route}` : this.path, values, this.signal));
  }

  post(route, values) {
    return this.#unlessGone(post(`${this.path}/${route}`, values));
  }

  async #unlessGone(answer) {
    try {
      return await answer;
    } catch (problem) {
      if (problem.status === 404 && !this.signal.aborted) this.whenGone();
      throw problem;
    }
  }

  /** Fetch from `start` on, or else the latest. With `think`, agents that are on turn move first. */
  async load({ start, think }) {
    const view = this.view;
    const { scenes, ...info } = await this.get("", { start, view, think });
    if (view !== this.view) return;
    if (`${info.names}` !== `${this.info?.names}`) this.scenes = []; // they lack a newcomer's name
    if (info.total >= (this.info?.total ?? 0)) this.info = info; // answers can overtake each other
    scenes.forEach((scene, offset) => (this.scenes[info.start + offset] = scene));
  }

  /** A scene that there is, or the one that the agents' next move makes. */
  async at(index) {
    for (let tries = 0; !this.scenes[index]; tries++) {
      if (tries) await new Promise((resolve) => setTimeout(resolve, WHILE_AGENTS_THINK)); // for another page
      await this.load({ start: Math.max(index - SCENES_BEFORE, 0), think: index >= this.info.total });
    }
    return this.scenes[index];
  }

  lookFrom(view) {
    if (view !== this.view) this.scenes = [];
    this.view = view;
  }

  /** The game's record, as a Blob. */
  record() {
    return this.#unlessGone(request(`${this.path}/record`, {}, (response) => response.blob()));
  }

  /** End its requests, those under way and any later ones. */
  close() {
    this.#requests.abort();
  }
}
