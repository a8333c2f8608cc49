// @ts-check
// Puts the page together from the trace that html.go has written into it.
import { byId, el, formatTime, formatTokens, inert, pageData } from "../page/page.js";
import { drawCharts, drawTimeline } from "./charts.js";
import { cachedShare, contentOf, detailsOf, dollars, promptTokens, revealRow, showRows } from "./rows.js";

/** @typedef {{id: string, dir: string, began: string, main: import("./rows.js").Item, models: string[], warnings: string[]}} Trace */

const trace = /** @type {Trace} */ (pageData());
/** @type {import("./rows.js").Item[]} */
const everything = [];
/** @type {import("./charts.js").Lane[]} */
const allLanes = [];

/**
 * @param {import("./rows.js").Item} item
 * @param {import("./charts.js").Lane} [lane]
 */
function index(item, lane) {
  if (lane && item.kind !== "agent") lane.items.push(item);
  else allLanes.push((lane = { agent: item, items: [] }));
  for (const child of item.items ?? []) {
    child.parent = item;
    everything.push(child);
    index(child, lane);
  }
}

function drawHeader() {
  const { sum, ms, items = [] } = trace.main, last = items.findLast((item) => item.kind === "stop" || item.kind === "step" || item.kind === "prompt");
  const began = new Date(trace.began).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  byId("about").append(inert([`rein session ${trace.id.slice(0, 8)}`, began, trace.dir, ...trace.models].join(" · ")));
  const prompt = items.find((item) => item.kind === "prompt");
  byId("title").append(inert((prompt && detailsOf(prompt).text?.slice(0, 400)) ?? "No prompt"));
  byId("warnings").append(...trace.warnings.map((warning) => el("p", "", warning)));

  /** @type {(kind: string, failed?: boolean) => number} */
  const count = (kind, failed) => everything.filter((item) => item.kind === kind && (!failed || item.failed)).length;
  /** @type {(n: number, one: string, many?: string) => string} */
  const some = (n, one, many = `${one}s`) => (n ? `${n.toLocaleString("en")} ${n === 1 ? one : many}` : "");
  /** @type {(name: string, value: Node | string, ...remarks: string[]) => void} */
  const add = (name, value, ...remarks) =>
    byId("totals").append(el("div", "card", el("dt", "", name), el("dd", "", value), el("dd", "", remarks.filter(Boolean).join(", "))));
  const waited = everything.reduce((total, item) => total + (item.kind === "approval" ? (item.ms ?? 0) : 0), 0);
  const ending = last?.kind === "stop" ? el("span", last.failed ? "bad" : "good", last.name.replaceAll("_", " ")) : el("span", "warn", "unfinished");
  add("Ending", ending, some(count("retry"), "retry", "retries"), some(count("compaction"), "compaction"));
  add("Working time", formatTime(ms ?? 0), waited ? `${formatTime(waited)} waiting for you` : "");
  add("Steps", count("step").toLocaleString("en"), allLanes.length > 1 ? `by ${allLanes.length} agents` : "");
  add("Calls", count("call").toLocaleString("en"), some(count("call", true), "failed", "failed"));
  if (!sum) return;
  add("Tokens in", formatTokens(promptTokens(sum)), `${cachedShare(sum)} cached`, `${formatTokens(sum.output_tokens)} out`);
  add("Cost", dollars(sum.cost), sum.saved.known || sum.saved.unknown ? `caching saved ${dollars(sum.saved)}` : "");
}

const search = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {import("./rows.js").Item[]} */
let hits = [];
let hitAt = -1, searched = "";

/** @param {string} id */
const pressed = (id) => byId(id).ariaPressed === "true";

/** Shows what the search and the buttons ask for, beneath all that leads to it. */
function refresh() {
  searched = search.value;
  const pattern = searched ? new RegExp(searched.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu") : undefined;
  const filtered = Boolean(pattern) || pressed("failures");
  hitAt = -1;
  hits = everything.filter((item) => filtered && (item.failed || !pressed("failures")) &&
    (!pattern || [item.name, item.subject, ...contentOf(item)].some((text) => text && pattern.test(text))));
  /** @type {Set<import("./rows.js").Item>} */
  const shown = new Set();
  for (const hit of hits) {
    for (let item = hit; item.parent; item = item.parent) shown.add(item);
  }
  byId("found").textContent = filtered ? `${hits.length} found` : "";
  showRows(trace.main, { shown: filtered ? shown : undefined, pattern, unfolded: pressed("unfold") });
}

/** @param {import("./rows.js").Item} item */
function openItem(item) {
  if (search.value || pressed("failures")) {
    [search.value, byId("failures").ariaPressed] = ["", "false"];
    refresh();
  }
  revealRow(item);
}

let typing = 0;
search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => searched === search.value || refresh(), 120);
};
search.onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  if (searched !== search.value) refresh();
  if (!hits.length) return;
  hitAt = event.shiftKey ? (Math.max(hitAt, 0) + hits.length - 1) % hits.length : (hitAt + 1) % hits.length;
  byId("found").textContent = `${hitAt + 1} of ${hits.length}`;
  revealRow(hits[hitAt]);
};
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
};
for (const id of ["failures", "unfold"]) {
  byId(id).onclick = () => {
    byId(id).ariaPressed = String(!pressed(id));
    refresh();
  };
}

index(trace.main);
drawHeader();
drawTimeline(allLanes, openItem, (lane) => drawCharts(lane, openItem));
refresh();
