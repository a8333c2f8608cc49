// @ts-check
// Draws a session's log, and the reply that is arriving.
import { byId, drawCall, drawCode, drawMessage, el } from "../page/page.js";
import { drawCount, drawTodos } from "./panels.js";

/**
 * @typedef {{type: string, text?: string, id?: string, name?: string, input?: Record<string, unknown>,
 *   content?: Block[], is_error?: boolean, media_type?: string}} Block
 * @typedef {{type: string, from?: string, message?: {content: Block[]}, epoch?: {reason: string}, data?: any}} LogRecord
 */

/** @param {Block[]} [blocks] */
function textOf(blocks = []) {
  return blocks.map((b) => b.text ?? `[${b.media_type ?? b.name ?? b.type}]`).join("\n");
}

/**
 * @param {{outcome?: string, text?: string} | undefined} news
 * @param {Block[]} blocks what the model was told, for a message that has no news
 */
function newsOf(news, blocks) {
  return news ? [news.outcome, news.text].filter(Boolean).join("\n") : textOf(blocks).replaceAll(/<\/?system-reminder>\n?/g, "");
}

/**
 * Picks the part of a call's input that says most about it.
 * @param {Record<string, unknown>} input
 * @param {string} dir
 */
function subjectOf(input, dir) {
  const telling = ["command", "file_path", "pattern", "url", "query", "description"].map((name) => input[name]);
  const { todos, questions } = /** @type {{todos?: {status?: string, content?: unknown}[], questions?: {question?: unknown}[]}} */ (input);
  const inner = [Array.isArray(todos) && todos.find((t) => t?.status === "in_progress")?.content, questions?.[0]?.question];
  const subject = [...telling, ...inner, ...Object.values(input)].find((value) => typeof value === "string") ?? "";
  return (subject.startsWith(`${dir}/`) ? subject.slice(dir.length + 1) : subject).slice(0, 300);
}

/**
 * Makes a line that unfolds. What is under it is drawn only then.
 * @param {string} className
 * @param {Node[]} summary
 * @param {() => Node} body
 */
function fold(className, summary, body) {
  const row = el("details", `call ${className}`, el("summary", "", ...summary), el("div", ""));
  row.ontoggle = () => row.lastElementChild?.replaceChildren(row.open ? body() : "");
  return row;
}

/**
 * @param {string} label
 * @param {string} text
 */
function drawNote(label, text) {
  return fold("note", [el("b", "", label), el("span", "oneline", text.slice(0, 300))], () => el("p", "thinking", text));
}

export class Transcript {
  /** @type {Map<string, {row: HTMLDetailsElement, call: import("../page/page.js").Call, output: HTMLElement}>} */
  #open = new Map();
  #draft = { text: "", thinking: "", drawn: true };
  #rows = byId("transcript");
  #dir;

  /** @param {string} dir where the session works */
  constructor(dir) {
    this.#dir = dir;
    for (const id of ["transcript", "draft", "todos"]) byId(id).replaceChildren();
  }

  /** @param {LogRecord} r */
  record(r) {
    const blocks = r.message?.content ?? [];
    if (r.from === "user") this.#rows.append(el("div", "said", textOf(blocks.filter((b) => !b.text?.startsWith("<system-reminder>")))));
    else if (r.from === "model") for (const b of blocks) this.#reply(b);
    else if (r.from === "tool") this.#result(blocks[0], r.data?.diff);
    else if (r.from === "serve") {
      this.#rows.querySelector(":scope > .interrupted:last-child")?.remove(); // that was the server's doing
      this.#rows.append(el("p", "ending dim", "The server was restarted, and the work goes on."));
    } else if (r.from && ["cron", "jobs", "goal", "team"].includes(r.from)) {
      this.#rows.append(drawNote(r.data?.about ?? r.from, newsOf(r.data, blocks)));
    } else if (r.type === "todos") byId("todos").replaceChildren(drawTodos(r.data ?? [], Boolean(byId("todos").querySelector("[open]"))));
    else if (r.type === "rewind") this.#rows.append(el("p", "ending dim", "The conversation was rewound: the model has forgotten some of the above."));
    else if (r.epoch?.reason === "compaction") this.#rows.append(el("p", "ending dim", "The model now has a digest in place of the older messages."));
    else if (r.type === "stop" && r.data.reason !== "completed") {
      this.#rows.append(el("p", r.data.reason === "interrupted" ? "ending dim interrupted" : "ending bad", r.data.detail));
    }
    if (r.from === "model") this.delta({ reset: true });
  }

  /** @param {Block} b */
  #reply({ type, text, id, name, input = {} }) {
    if (type === "text" && text?.trim()) this.#rows.append(drawMessage(text));
    if (type === "thinking" && text?.trim()) this.#rows.append(drawNote("Thought", text));
    if (type !== "tool_use" || !id) return;
    const call = { input }, output = el("div", "");
    const row = fold("open", [el("b", "", name), el("code", "oneline dim", subjectOf(input, this.#dir))], () => drawCall(call));
    this.#open.set(id, { row, call, output });
    this.#rows.append(row);
  }

  /**
   * @param {Block} b
   * @param {string} [diff]
   */
  #result(b, diff) {
    const open = this.#open.get(b.id ?? "");
    if (!open) return;
    const { row, call, output } = open;
    this.#open.delete(b.id ?? "");
    Object.assign(call, { result: textOf(b.content), failed: b.is_error, diff });
    row.className = b.is_error ? "call failed" : "call";
    if (diff) row.firstElementChild?.append(drawCount(diff));
    output.remove();
    row.dispatchEvent(new Event("toggle"));
  }

  /** @param {{call_id: string, text: string}} output */
  output({ call_id, text }) {
    const open = this.#open.get(call_id);
    open?.output.replaceChildren(drawCode(text.trimEnd().split("\n").slice(-8).join("\n")));
    open?.row.after(open.output);
  }

  /** @param {{reset?: boolean, text?: string, thinking?: string}} delta */
  delta({ reset, text = "", thinking = "" }) {
    const before = reset ? { text: "", thinking: "" } : this.#draft;
    this.#draft = { text: before.text + text, thinking: before.thinking + thinking, drawn: false };
  }

  /** Draws the reply so far, which is too much work to do for each delta. */
  drawDraft() {
    const { text, thinking, drawn } = this.#draft;
    if (drawn) return;
    this.#draft.drawn = true;
    byId("draft").replaceChildren(text ? drawMessage(text) : thinking && el("p", "thinking", thinking.slice(-400)));
  }
}
