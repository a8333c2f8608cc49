// @ts-check
// Ties the page together. The address after # says what it shows: nothing for the
// list, "new", "/ID" or "/ID/changes".
import { byId, el, formatDollars, inert } from "../page/page.js";
import { follow, get, Refusal, request, tokenKey } from "./client.js";
import { drawChanges, drawList, drawNow, drawQuestion, drawState } from "./panels.js";
import { Transcript } from "./transcript.js";

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** The session that is open. */
let current = { id: "", leave: new AbortController(), session: /** @type {import("./client.js").Session | null} */ (null) };
/** @type {Map<string, string>} what was typed and not sent, by session */
const unsent = new Map();
let toastTimer = 0;

/** @param {string} text */
function toast(text) {
  byId("toast").replaceChildren(inert(text));
  byId("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), 12_000);
}

/** @param {unknown} error */
function report(error) {
  if (error instanceof Refusal && error.code === "unauthorized") signOut("The server does not accept that token.");
  else toast(error instanceof Refusal ? error.message : "The server cannot be reached.");
}

/** @param {string} why */
function signOut(why) {
  localStorage.removeItem(tokenKey);
  openSession("");
  byId("refused").replaceChildren(why);
  [byId("refused").hidden, byId("sign-in").hidden, byId("app").hidden] = [!why, false, true];
}

/** Brings the list and the day's spend up to date. */
async function refresh() {
  /** @type {[import("./client.js").Server, {sessions: import("./client.js").Summary[]}]} */
  const [server, { sessions }] = await Promise.all([get("server"), get("sessions")]);
  const project = inert(server.dir.split(/[/\\]/).pop() ?? ""), waiting = sessions.filter((s) => s.state === "waiting").length;
  document.title = `${waiting ? `(${waiting}) ` : ""}${project} · rein`;
  byId("project").replaceChildren(project);
  byId("spent").replaceChildren(`$${server.spent_today_usd.toFixed(2)} of $${server.daily_budget_usd} today`);
  byId("meter").setAttribute("value", String(server.spent_today_usd / server.daily_budget_usd));
  update("list", drawList(sessions, current.id));
  if (byId("mode").textContent !== server.permission_modes.join("")) {
    byId("mode").replaceChildren(...server.permission_modes.map((mode) => el("option", "", mode)));
    [field("worktree").checked, field("worktree").disabled] = [server.worktrees, !server.worktrees];
  }
}

/**
 * Replaces an element's content unless it is the same, which keeps the focus and what is selected.
 * @param {string} id
 * @param {Node} content
 */
function update(id, content) {
  if (!content.isEqualNode(byId(id).firstChild)) byId(id).replaceChildren(content);
}

function refreshQuietly() {
  if (!byId("app").hidden) refresh().catch((error) => error instanceof Refusal && report(error));
}

function route() {
  if (byId("app").hidden) return;
  const [, id = "", changes] = /^#\/([\w-]+)(\/changes)?$/.exec(location.hash) ?? [];
  byId("app").classList.toggle("at-list", !id && location.hash !== "#new");
  [byId("new").hidden, byId("session").hidden] = [Boolean(id), !id];
  [byId("talk").hidden, byId("changes").hidden] = [Boolean(changes), !changes];
  byId("to-talk").setAttribute("href", `#/${id}`);
  byId("to-changes").setAttribute("href", `#/${id}/changes`);
  [byId("to-talk").ariaCurrent, byId("to-changes").ariaCurrent] = changes ? [null, "page"] : ["page", null];
  if (id !== current.id) openSession(id);
  if (location.hash === "#new") byId("prompt").focus();
  showChanges().catch(report);
  refreshQuietly();
}

/** @param {string} id or nothing, to close the one that is open */
function openSession(id) {
  current.leave.abort();
  unsent.set(current.id, field("text").value);
  field("text").value = unsent.get(id) ?? "";
  current = { id, leave: new AbortController(), session: null };
  for (const part of ["title", "facts", "state", "transcript", "draft", "now", "questions", "todos", "changes"]) byId(part).replaceChildren();
  if (id) watch(id, current.leave.signal).catch((error) => id === current.id && leave(error));
}

/** @param {unknown} error why the open session cannot be shown */
function leave(error) {
  location.hash = "";
  report(error);
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
async function watch(id, signal) {
  const transcript = new Transcript((await get(`sessions/${id}`, signal)).dir), talk = byId("talk");
  let atEnd = true, ending = "", shown = /** @type {HTMLElement | null} */ (null);
  talk.onscroll = () => (atEnd = talk.scrollHeight - talk.scrollTop - talk.clientHeight < 40);
  await follow(id, signal, {
    event(kind, data) {
      if (kind === "record" && data.type === "stop") ending = data.data.detail;
      if (kind === "session") showSession(data, ending);
      else if (kind === "record" || kind === "delta" || kind === "output") transcript[kind](data);
    },
    caughtUp() {
      transcript.drawDraft();
      // A question that is too tall is read from its start, not approved from its end.
      const question = /** @type {HTMLElement | null} */ (byId("questions").firstElementChild);
      if (atEnd && (!question || question !== shown)) talk.scrollTop = question ? question.offsetTop - 12 : talk.scrollHeight;
      shown = question;
    },
    lost(error) {
      if (!(error instanceof Refusal)) byId("state").replaceChildren(el("span", "state bad", "Reconnecting"));
      else if (error.code === "unknown_event") openSession(id);
      else leave(error);
    },
  });
}

/**
 * @param {import("./client.js").Session} s
 * @param {string} ending
 */
function showSession(s, ending) {
  const moved = current.session?.state !== s.state;
  current.session = s;
  update("title", el("span", "", s.title));
  update("facts", el("span", "", el("span", "wide", `${s.model} · ${s.permission_mode} · `), formatDollars(s.usd)));
  update("state", drawState(s));
  byId("now").replaceChildren(...drawNow(s, ending));
  byId("stop").hidden = s.state === "idle";
  field("text").placeholder = s.state === "idle" ? "Send a message" : "Add to the task";

  const cards = /** @type {HTMLElement[]} */ ([...byId("questions").children]); // they stay, with what was typed in them
  for (const card of cards) if (!s.questions.some((q) => q.id === card.dataset.id)) card.remove();
  for (const q of s.questions.filter(({ id }) => !cards.some((card) => card.dataset.id === id))) {
    const card = drawQuestion(q, s.dir, (answer) => request("POST", `sessions/${s.id}/questions/${q.id}`, answer).then(() => {}, report));
    card.dataset.id = q.id;
    byId("questions").append(card);
  }
  if (moved) {
    showChanges().catch(report);
    refreshQuietly();
  }
}

async function showChanges() {
  const { id, session } = current;
  if (byId("changes").hidden || !session) return;
  if (!byId("changes").firstChild) byId("changes").append(el("p", "empty", "Comparing…"));
  const patch = await (await request("GET", `sessions/${id}/diff`)).text();
  if (id === current.id) byId("changes").replaceChildren(drawChanges(patch, current.session ?? session));
}

/**
 * Has a form do something, once at a time. With a keyboard, Enter does too.
 * @param {string} id
 * @param {() => Promise<void>} act
 */
function onSubmit(id, act) {
  const form = /** @type {HTMLFormElement} */ (byId(id)), button = /** @type {HTMLButtonElement} */ (form.querySelector(".primary"));
  form.onsubmit = (event) => {
    event.preventDefault();
    if (button.disabled) return;
    button.disabled = true;
    void act().catch(report).finally(() => (button.disabled = false));
  };
  form.querySelector("textarea")?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    form.requestSubmit();
  });
}

async function enter() {
  await refresh();
  [byId("sign-in").hidden, byId("app").hidden, field("token").value] = [true, false, ""];
  route();
}

onSubmit("sign-in", async () => {
  localStorage.setItem(tokenKey, field("token").value.replaceAll(/[^!-~]/g, "")); // a header can hold no more
  await enter();
});
onSubmit("new", async () => {
  const order = { prompt: field("prompt").value, permission_mode: field("mode").value, worktree: field("worktree").checked };
  location.hash = `#/${(await (await request("POST", "sessions", order)).json()).id}`;
  field("prompt").value = "";
});
onSubmit("compose", async () => {
  const { id } = current, text = field("text").value;
  await request("POST", `sessions/${id}/messages`, { text });
  unsent.delete(id);
  if (id !== current.id) return;
  field("text").value = field("text").value.replace(text, "");
  location.hash = `#/${id}`;
  byId("talk").scrollTop = byId("talk").scrollHeight;
});
byId("stop").onclick = () => request("POST", `sessions/${current.id}/interrupt`).then(async (response) => {
  /** @type {{unread: {text: string}[]}} */
  const { unread } = await response.json();
  field("text").value = [...unread.map((m) => m.text), field("text").value].filter(Boolean).join("\n\n");
}).catch(report);
byId("delete").onclick = () => {
  const { id, session } = current;
  if (!confirm("Stop this session and take it off the server? Its log, and work that the project lacks, are kept.")) return;
  location.hash = "";
  request("DELETE", `sessions/${id}`).then(async (response) => {
    const { kept } = await response.json();
    toast(kept ? `The session is deleted. Its work stays on the branch ${session?.branch}.` : "The session is deleted.");
    await refresh();
  }).catch(report);
};
byId("sign-out").onclick = () => {
  localStorage.removeItem(tokenKey);
  location.reload();
};
byId("toast").onclick = () => (byId("toast").hidden = true);
addEventListener("hashchange", route);
setInterval(refreshQuietly, 3000);

if (localStorage.getItem(tokenKey)) enter().catch(report);
else signOut("");
