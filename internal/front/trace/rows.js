// @ts-check
// The list of what happened. A row is made only when it comes near the screen,
// so a long run opens as quickly as a short one.
import { byId, drawCall, drawCode, drawMessage, el, formatDollars, formatTime, formatTokens, pagePart } from "../page/page.js";

/**
 * @typedef {{known: number, unknown?: number}} Dollars
 * @typedef {object} Sum as in package ledger
 * @property {number} input_tokens
 * @property {number} output_tokens
 * @property {number} cache_read_input_tokens
 * @property {number} cache_creation_input_tokens
 * @property {Dollars} cost
 * @property {Dollars} saved
 */

/**
 * @typedef {object} Item as in trace.go
 * @property {string} kind
 * @property {number} at
 * @property {number} [ms]
 * @property {string} name
 * @property {string} [subject]
 * @property {number} [part]
 * @property {Details} [details] once detailsOf has read them
 * @property {boolean} [failed]
 * @property {boolean} [rewound]
 * @property {Sum} [sum]
 * @property {number} [compact_at]
 * @property {Item[]} [items]
 * @property {Item} [parent] set by trace.js
 */

/**
 * @typedef {object} Details as in trace.go
 * @property {string} [text]
 * @property {string} [thinking]
 * @property {{name: string, value: string}[]} [input]
 * @property {string} [diff]
 */

/**
 * @typedef {object} View
 * @property {Set<Item>} [shown] if not all are
 * @property {RegExp} [pattern] what to mark, and to unfold rows for
 * @property {boolean} [unfolded]
 */

/** @param {Sum} sum */
export const promptTokens = (sum) => sum.input_tokens + sum.cache_read_input_tokens + sum.cache_creation_input_tokens;

/** @param {Sum} sum */
export const cachedShare = (sum) => `${Math.floor((100 * sum.cache_read_input_tokens) / Math.max(1, promptTokens(sum)))}%`;

/** @param {Dollars} d */
export const dollars = (d) => formatDollars(d.known, d.unknown);

/** @param {Item} item whose time, tokens and cost are wanted */
export function figuresOf({ kind, ms, sum }) {
  if (sum) return [formatTime(ms ?? 0), formatTokens(promptTokens(sum)), cachedShare(sum), formatTokens(sum.output_tokens), dollars(sum.cost)];
  return ms || kind === "call" ? [formatTime(ms ?? 0)] : [];
}

/** @param {Item} item */
export const detailsOf = (item) => (item.details ??= /** @type {Details} */ (pagePart(item.part ?? 0)));

/** @param {Item} item whose texts are wanted, less those of its own line */
export function contentOf(item) {
  const { text, thinking, diff, input = [] } = detailsOf(item);
  return [text, thinking, diff, ...input.map((field) => field.value)];
}

const rowsAtOnce = 40, rowHeight = 60;

/** @type {View} */
let view = {};
/** @type {Map<Item, HTMLElement>} */
const rows = new Map();
/** @type {Map<Item | Element, () => void>} what makes an item's row, or fills a placeholder */
const makers = new Map();
/** @type {WeakMap<Element, () => void>} what gives a fold its content */
const fillers = new WeakMap();
const nearScreen = new IntersectionObserver((entries) => {
  for (const entry of entries) if (entry.isIntersecting) makers.get(entry.target)?.();
}, { rootMargin: "800px" });
const marks = new Highlight();
CSS.highlights.set("found", marks);

/**
 * @param {Item} main
 * @param {View} wanted
 */
export function showRows(main, wanted) {
  view = wanted;
  nearScreen.disconnect();
  for (const state of [rows, makers, marks]) state.clear();
  const list = drawList(main);
  byId("rows").replaceChildren(list.firstChild ? list : el("div", "empty dim", view.shown ? "Nothing matches." : "Nothing has happened yet."));
}

/**
 * Scrolls to an item that the view shows, and unfolds it.
 * @param {Item} item
 */
export function revealRow(item) {
  const row = openRow(item);
  document.querySelector(".chosen")?.classList.remove("chosen");
  row?.classList.add("chosen");
  // The rows above are made first, since they would push this one away.
  for (let settled = 0; row && settled < 2; settled++) {
    row.scrollIntoView({ block: "start" });
    for (const [key, make] of makers) {
      if (key instanceof Element && Math.abs(key.getBoundingClientRect().bottom) < 2000) make();
    }
  }
  row?.scrollIntoView({ block: "start" });
}

/**
 * @param {Item} item
 * @returns {HTMLElement | undefined}
 */
function openRow(item) {
  if (item.parent?.parent) openRow(item.parent);
  makers.get(item)?.();
  const row = rows.get(item), fold = row?.firstElementChild;
  if (fold instanceof HTMLDetailsElement) {
    fold.open = true;
    fillers.get(fold)?.();
  }
  return row;
}

/** @param {Item} parent */
function drawList(parent) {
  const list = el("div", parent.parent ? "beneath" : "");
  const items = (parent.items ?? []).filter((item) => view.shown?.has(item) ?? true);
  for (let i = 0; i < items.length; i += rowsAtOnce) {
    const some = items.slice(i, i + rowsAtOnce), holder = list.appendChild(el("div", ""));
    const make = () => {
      for (const key of [holder, ...some]) makers.delete(key);
      nearScreen.unobserve(holder);
      holder.style.height = "";
      holder.append(...some.map(drawRow));
    };
    if (i === 0) {
      make();
      continue;
    }
    holder.style.height = `${some.length * rowHeight}px`;
    for (const key of [holder, ...some]) makers.set(key, make);
    nearScreen.observe(holder);
  }
  return list;
}

/**
 * @param {Item} item
 * @returns {HTMLElement}
 */
function drawRow(item) {
  const row = el("div", `row ${item.kind}${item.failed && item.kind !== "retry" ? " failed" : ""}${item.rewound ? " rewound" : ""}`);
  rows.set(item, row);
  const { text, thinking, diff, input = [] } = detailsOf(item);
  const found = contentOf(item).some((content) => content && view.pattern?.test(content));
  switch (item.kind) {
    case "agent":
      row.append(drawFold(drawLine(item, "summary"), () => drawList(item), Boolean(view.shown)));
      return row;
    case "call": {
      const call = { input: Object.fromEntries(input.map((field) => [field.name, field.value])), result: text, failed: item.failed, diff };
      row.append(drawFold(drawLine(item, "summary"), () => inside(drawCall(call)), found && !view.pattern?.test(item.subject ?? "")));
      break;
    }
    case "note":
    case "compaction":
      row.append(drawFold(drawLine(item, "summary"), () => inside(drawCode(text ?? "")), found));
      break;
    default:
      row.append(drawLine(item, "div"));
      if (thinking) row.append(el("div", "beneath", drawRow({ kind: "note", name: "thinking", at: item.at, details: { text: thinking } })));
      if (text) row.append(inside(item.kind === "step" ? drawMessage(text) : text));
  }
  if (item.items) row.append(drawList(item));
  return row;
}

/** @param {Node | string} content */
const inside = (content) => marked(el("div", "inside", content));

/**
 * @param {Item} item
 * @param {"div" | "summary"} tag
 */
function drawLine(item, tag) {
  const { text, diff } = detailsOf(item);
  const subject = (item.subject ?? (item.kind === "note" ? text : "") ?? "").slice(0, 400);
  const changes = diff?.slice(diff.indexOf("\n@@")).match(/^[+-]/gm) ?? [], added = changes.filter((sign) => sign === "+").length;
  const figures = el("span", "figures", ...figuresOf(item).map((figure) => el("span", "", figure)));
  const line = el(tag, "line", marked(el("span", "name oneline", item.name)), marked(el("span", "subject oneline", subject)),
    added > 0 && el("small", "good", `+${added}`), changes.length > added && el("small", "bad", `−${changes.length - added}`),
    item.failed && item.kind === "call" && el("span", "badge bad", "failed"), item.rewound && el("span", "badge dim", "rewound"),
    figures.firstChild && figures);
  if (item.kind !== "call" && item.kind !== "note") line.title = subject;
  return line;
}

/**
 * @param {HTMLElement} summary
 * @param {() => HTMLElement} draw makes the content, when it is first unfolded
 * @param {boolean} open
 */
function drawFold(summary, draw, open) {
  const fold = el("details", "", summary);
  const fill = () => {
    if (fold.childElementCount === 1) fold.append(draw());
  };
  fold.addEventListener("toggle", fill);
  fillers.set(fold, fill);
  fold.open = open || Boolean(view.unfolded);
  if (fold.open) fill();
  return fold;
}

/**
 * Marks what is searched for, also where it runs across elements.
 * @param {HTMLElement} element
 */
function marked(element) {
  if (!view.pattern) return element;
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let node = texts.nextNode(), passed = 0;
  /** @type {(offset: number) => [Node, number]} */
  const locate = (offset) => {
    while (node instanceof Text && passed + node.length < offset) [passed, node] = [passed + node.length, texts.nextNode()];
    return [node ?? element, offset - passed];
  };
  for (const match of (element.textContent ?? "").matchAll(new RegExp(view.pattern, "giu"))) {
    const [startContainer, startOffset] = locate(match.index), [endContainer, endOffset] = locate(match.index + match[0].length);
    marks.add(new StaticRange({ startContainer, startOffset, endContainer, endOffset }));
  }
  return element;
}
