// @ts-check
// Draws the parts of the page that show how things stand.
import { drawCode, drawDiff, drawMessage, el, formatDollars } from "../page/page.js";

/** @param {import("./client.js").Summary} s */
export function drawState({ state, stop }) {
  if (state === "waiting") return el("span", "state warn", "Needs you");
  if (state === "running") return el("span", "state busy", "Working");
  if (stop?.reason === "completed") return el("span", "state good", "Done");
  if (!stop || stop.reason === "interrupted") return el("span", "state dim", "Stopped");
  return el("span", "state bad", /budget|turns/.test(stop.reason) ? "At a limit" : "Failed");
}

/** @param {string} time */
function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 60) return minutes < 1 ? "now" : `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : new Date(time).toLocaleDateString();
}

/**
 * @param {import("./client.js").Summary[]} sessions
 * @param {string} current the id of the one that is open
 */
export function drawList(sessions, current) {
  const list = el("div", "", sessions.length === 0 && el("p", "empty", "No sessions yet."));
  for (const [state, heading] of [["waiting", "Waiting for you"], ["running", "At work"], ["idle", "Finished"]]) {
    const group = sessions.filter((s) => s.state === state);
    if (group.length) list.append(el("h2", "", heading));
    for (const s of group) {
      const link = el("a", "", el("span", "oneline", s.title), el("span", "row", drawState(s), el("span", "dim", `${formatDollars(s.usd)} · ${ago(s.updated)}`)));
      link.href = `#/${s.id}`;
      if (s.id === current) link.ariaCurrent = "page";
      list.append(link);
    }
  }
  return list;
}

/**
 * Draws what is going on that the log does not have.
 * @param {import("./client.js").Session} s
 * @param {string} ending what the log last said of why it stopped
 */
export function drawNow(s, ending) {
  return [
    ...s.agents.map((a) => el("p", "aside row", el("span", "state busy", a.name), el("code", "oneline", a.doing))),
    ...s.notices.map((text) => el("p", "aside", text)),
    ...(s.retrying ? [el("p", "ending warn", s.retrying)] : []),
    ...(s.stop?.reason === "error" && s.stop.detail !== ending ? [el("p", "ending bad", s.stop.detail)] : []),
    ...s.queued.map((m) => el("div", "said queued", m.text)),
  ];
}

/**
 * @param {{content: string, status: string}[]} todos
 * @param {boolean} open
 */
export function drawTodos(todos, open) {
  const done = todos.filter((t) => t.status === "completed").length, next = todos.find((t) => t.status === "in_progress");
  if (done === todos.length) return "";
  const list = el("details", "", el("summary", "", el("b", "", `${done} of ${todos.length} done`), el("span", "dim oneline", next?.content)),
    el("ul", "", ...todos.map((t) => el("li", t.status, t.content))));
  list.open = open;
  return list;
}

/** How long a new question ignores clicks, in milliseconds: they were meant for what was there before. */
const settling = 500;

/**
 * @param {import("./client.js").Question} q
 * @param {string} dir where the session works
 * @param {(answer: {keys: string[], text: string}) => Promise<void>} send
 */
export function drawQuestion(q, dir, send) {
  /** @type {(text: string) => string} A file is named from dir. A command is shown exactly. */
  const short = (text) => (q.diff ? text.replace(`(/${dir}/`, "(").replace(`${dir}/`, (path, at) => (at ? path : "")) : text);
  const isApproval = q.choices[0]?.key === "once", words = el("input", ""), choices = el("div", "choices");
  const submit = el("button", q.many ? "primary" : "", isApproval ? "No" : "Answer");
  words.placeholder = words.ariaLabel = isApproval ? "Or say what to do instead" : "Or in your own words";
  const card = el("form", "card question", q.agent && el("p", "aside", `${q.agent} asks`), el("h2", "", q.title),
    q.detail && (isApproval ? drawCode(short(q.detail)) : drawMessage(q.detail)),
    q.diff && drawDiff(q.diff, String(q.input?.file_path)), q.diff_cut && el("p", "bad", "This is not all of the change."),
    choices, el("div", "row", words, submit));
  /** @param {boolean} on */
  const enable = (on) => card.querySelectorAll("button").forEach((button) => (button.disabled = !on));
  /** @param {string[]} keys */
  const answer = (keys) => {
    enable(false);
    void send({ keys, text: words.value }).finally(() => enable(true));
  };
  /** @type {Set<string>} */
  const picked = new Set();
  for (const { key, label, detail } of q.choices.filter((c) => !isApproval || c.key !== "no")) {
    const button = el("button", isApproval && key === "once" ? "primary" : "", short(label), detail && el("small", "", detail));
    button.type = "button";
    button.onclick = () => {
      if (q.many) button.ariaPressed = String(!picked.delete(key) && Boolean(picked.add(key)));
      else answer([key]);
    };
    choices.append(button);
  }
  card.onsubmit = (event) => {
    event.preventDefault();
    answer(isApproval ? ["no"] : [...picked]);
  };
  enable(false);
  setTimeout(enable, settling, true);
  return card;
}

/** @param {string} diff */
export function drawCount(diff) {
  const hunks = diff.slice(Math.max(0, diff.search(/^@@/m)));
  /** @param {RegExp} sign */
  const count = (sign) => hunks.match(sign)?.length ?? 0;
  return el("span", "count", el("span", "good", `+${count(/\n\+/g)} `), el("span", "bad", `−${count(/\n-/g)}`));
}

/** How much of a patch, in characters, is unfolded at first. */
const unfolded = 200_000;

/**
 * @param {string} patch
 * @param {import("./client.js").Summary} s
 */
export function drawChanges(patch, s) {
  const files = patch.split(/(?<=^|\n)(?=diff --git )/).filter((part) => part.startsWith("diff --git "));
  if (files.length === 0) return el("p", "empty", "Nothing has changed yet.");
  const take = s.state === "idle" && s.take, branch = el("code", "", s.branch);
  const column = el("div", "column", s.branch && el("div", "take", take
    ? el("p", "dim", "The work is on the branch ", branch, ". To bring it into the project's files:")
    : el("p", "dim", "When the session stops, its work goes on the branch ", branch, "."), take && drawCode(take)));
  let size = 0;
  for (const file of files) {
    const start = file.search(/\n@@/), head = start < 0 ? file : file.slice(0, start);
    const path = (/\n(?:rename to |\+\+\+ b\/)([^\n\t]*)/.exec(head) ?? /^diff --git .* "?b\/([^\n"]*)/.exec(head))?.[1] ?? head.split("\n")[0];
    const remarks = head.split("\n").filter((line) => /^(new file|deleted file|rename from|new mode|Binary)/.test(line))
      .map((line) => line.replace(/(?<=file) mode 100644|(?<=^Binary) .*/, ""));
    const card = el("details", "card file", el("summary", "", el("code", "", path), el("span", "aside", remarks.join(", ")), start >= 0 && drawCount(file)));
    card.addEventListener("toggle", () => start >= 0 && card.append(drawDiff(file.slice(start + 1), path)), { once: true });
    card.open = size + file.length <= unfolded;
    size += card.open ? file.length : 0;
    column.append(card);
  }
  return column;
}
