// @ts-check
// Talks to the server. openapi.yaml says what the types below mean.

/**
 * @typedef {{reason: string, detail?: string}} Stop
 * @typedef {{id: string, title: string, state: string, updated: string, dir: string, branch?: string, take?: string,
 *   model: string, permission_mode: string, usd: number, stop?: Stop}} Summary
 * @typedef {{id: string, agent?: string, title: string, detail: string, choices: {key: string, label: string, detail?: string}[],
 *   many: boolean, tool?: string, input?: Record<string, unknown>, diff?: string, diff_cut?: boolean}} Question
 * @typedef {Summary & {queued: {text: string}[], questions: Question[], agents: {name: string, doing: string}[],
 *   notices: string[], retrying?: string}} Session
 * @typedef {{dir: string, worktrees: boolean, permission_modes: string[], daily_budget_usd: number, spent_today_usd: number}} Server
 */

/** Storage belongs to one port of the host, which a cookie would not. */
export const tokenKey = "rein-token";

export class Refusal extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {string} method
 * @param {string} path after /v1/
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 */
export async function request(method, path, body, signal) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(tokenKey)}` };
  const response = await fetch(`v1/${path}`, { method, headers, signal, ...(body && { body: JSON.stringify(body) }) });
  if (!response.ok) throw new Refusal((await response.json()).error);
  return response;
}

/** @type {(path: string, signal?: AbortSignal) => Promise<any>} */
export const get = async (path, signal) => (await request("GET", path, undefined, signal)).json();

/**
 * @typedef {object} Follower
 * @property {(kind: string, data: any) => void} event
 * @property {() => void} caughtUp is called after each batch of events
 * @property {(error: unknown) => void} lost is called when the stream has ended; unless it aborts, there will be another
 */

/**
 * Follows a session's events, and picks up where it was after a break. An
 * EventSource would do that, but can send no token.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {Follower} follower
 */
export async function follow(id, signal, follower) {
  for (let last = "0", pause = 0; !signal.aborted; pause = Math.min(2 * pause + 250, 5000)) {
    try {
      const { body } = await request("GET", `sessions/${id}/events?after=${last}`, undefined, signal);
      follower.event("delta", { reset: true });
      for await (const lines of batches(/** @type {ReadableStream<BufferSource>} */ (body))) {
        if (signal.aborted) return;
        for (const fields of lines) {
          follower.event(fields.event, JSON.parse(fields.data));
          last = fields.id ?? last;
        }
        follower.caughtUp();
        pause = 0;
      }
      follower.lost(null);
    } catch (error) {
      if (!signal.aborted) follower.lost(error);
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/**
 * Yields the events that have arrived together, each as its fields.
 * @param {ReadableStream<BufferSource>} body
 */
async function* batches(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  /** @type {Record<string, string>} */
  let fields = {};
  for (let rest = ""; ;) {
    // The server speaks every 15 seconds. A connection that a sleep has killed says nothing.
    const silence = setTimeout(() => reader.cancel(), 45_000);
    const { value, done } = await reader.read().finally(() => clearTimeout(silence));
    if (done) return;
    const lines = value.split("\n"), events = [];
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      const colon = line.indexOf(": ");
      if (colon > 0) fields[line.slice(0, colon)] = line.slice(colon + 2);
      if (line === "" && fields.data) {
        events.push(fields);
        fields = {};
      }
    }
    yield events;
  }
}
