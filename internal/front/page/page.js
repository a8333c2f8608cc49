// @ts-check
// Draws what models, tools and users have written. All of it reaches the
// document through el, as text nodes: nothing is ever parsed as HTML.

/**
 * Makes an element. Children that are false, null or undefined are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string | false | null | undefined)} children
 */
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children) {
    if (child) element.append(typeof child === "string" ? inert(child) : child);
  }
  return element;
}

/**
 * Gives visible stand-ins to control characters, and to those that reorder text.
 * @param {string} text
 */
export function inert(text) {
  return text.replace(/\r\n|[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, (c) =>
    c === "\r\n" ? "\n" : c < " " ? String.fromCharCode(0x2400 + c.charCodeAt(0)) : "\uFFFD");
}

/** @param {string} id of an element that the page is known to have */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @returns {unknown} the Data of the page.Page */
export function pageData() {
  return JSON.parse(byId("data").textContent ?? "");
}

/**
 * @param {number} i
 * @returns {unknown} one of the Parts of the page.Page
 */
export function pagePart(i) {
  return JSON.parse(byId("parts").childNodes[i].nodeValue ?? "");
}

/** @param {number} ms */
export function formatTime(ms) {
  const seconds = Math.floor(ms / 1000);
  /** @param {number} n */
  const two = (n) => String(n % 60).padStart(2, "0");
  if (seconds === 0) return `${Math.round(ms)}ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(1)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${two(seconds)}s`;
  return `${Math.floor(seconds / 3600)}h${two(Math.floor(seconds / 60))}m`;
}

/** @param {number} n */
export function formatTokens(n) {
  if (n < 1000) return String(Math.round(n));
  if (n < 999_950) return `${(n / 1e3).toFixed(1)}k`;
  return n < 999_950_000 ? `${(n / 1e6).toFixed(1)}M` : `${(n / 1e9).toFixed(1)}B`;
}

/**
 * @param {number} known
 * @param {number} [unknown] how many requests are not in it, for want of a price
 */
export function formatDollars(known, unknown) {
  const amount = Math.abs(known);
  const text = known > 0 && known < 0.00005 ? "<$0.0001" : `${known < 0 ? "-" : ""}$${amount.toFixed(amount > 0 && amount < 1 ? 4 : 2)}`;
  if (!unknown) return text;
  return known === 0 ? "unknown" : `${text} + unknown`;
}

/** For each way to start a comment, the languages that have it, by name and by extension. */
const commentStarts = new Map(Object.entries({
  "//": "go js jsx mjs cjs javascript ts tsx typescript rs rust c h cc cpp hpp java kt kotlin scala swift cs dart zig php proto json css scss",
  "#": "py pyi python rb ruby sh bash zsh shell yaml yml toml makefile dockerfile ex exs pl r tf",
  "--": "sql lua hs haskell",
}).flatMap(([start, names]) => names.split(" ").map((name) => [name, start])));

const keywords = new Set(`and as async await break case catch chan class const continue def default defer do done elif else enum esac except
  export extends fi finally fn for from func function if impl implements import in interface lambda let match mut new not or package private
  pub public raise range return select static struct switch then throw trait try type use var void while with yield`.split(/\s+/));
const literals = new Set("true false nil null None True False undefined".split(" "));

// A longer line is no code that a person reads, and could make the patterns slow.
const longestHighlighted = 1000;

/**
 * Tells comments, strings, numbers, keywords and calls apart in one line.
 * @param {string} line
 * @param {string} language its name, or a file's
 */
function highlight(line, language) {
  const comment = commentStarts.get(language.toLowerCase().split(/[./\\]/).pop() ?? "");
  if (!comment || line.length > longestHighlighted) return el("span", "", line);
  const tokens = new RegExp(String.raw`((?<!\S)${comment}.*)|("(?:\\.|[^"\\])*"|(?<![\w&<])'(?:\\.|[^'\\])*'|\x60[^\x60]*\x60)|[\p{L}\w]+`, "gu");
  const drawn = el("span", "");
  let done = 0;
  for (const match of line.matchAll(tokens)) {
    const [word] = match, end = match.index + word.length;
    const style = match[1] ? "comment" : match[2] ? "string" : /^\d/.test(word) || literals.has(word) ? "literal"
      : keywords.has(word) ? "keyword" : line[end] === "(" ? "function" : "";
    if (style) {
      drawn.append(inert(line.slice(done, match.index)), el("span", style, word));
      done = end;
    }
  }
  drawn.append(inert(line.slice(done)));
  return drawn;
}

/**
 * @param {string} code
 * @param {string} [language] its name, or a file's
 */
export function drawCode(code, language) {
  if (!language) return el("pre", "code", code);
  const block = el("pre", "code");
  code.split(/\r?\n/).forEach((line, i) => block.append(i ? "\n" : "", highlight(line, language)));
  return block;
}

/**
 * Draws a unified diff, with the lines' numbers before and after.
 * @param {string} diff
 * @param {string} path of the file, for its language
 */
export function drawDiff(diff, path) {
  const block = el("div", "diff");
  let before = 0, after = 0, inHunk = false;
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line), sign = line[0];
    if (hunk) [before, after, inHunk] = [Number(hunk[1]), Number(hunk[2]), true];
    if (!inHunk && /^(---|\+\+\+) /.test(line)) continue;
    if (!inHunk || !"+- ".includes(sign)) {
      block.append(el("div", "hunk", line));
      continue;
    }
    block.append(el("div", sign === "+" ? "added" : sign === "-" ? "removed" : "",
      el("span", "gutter", sign !== "+" && String(before++)), el("span", "gutter", sign !== "-" && String(after++)),
      el("span", "gutter", sign), highlight(line.slice(1), path)));
  }
  return block;
}

/**
 * Draws a reply. Of Markdown it knows fences, headings, bold and code. A link
 * stays as it was written, so that it hides nothing and loads nothing.
 * @param {string} text
 */
export function drawMessage(text) {
  const message = el("div", "message");
  /** @type {string[]} */
  let lines = [];
  let fence = "", language = "";
  const finish = () => {
    if (fence) message.append(drawCode(lines.join("\n"), language));
    else if (lines.length) message.append(drawParagraph(lines.join("\n")));
    lines = [];
  };
  for (const line of text.split(/\r?\n/)) {
    const mark = /^\s*(`{3,}|~{3,})([^`]*)$/.exec(line);
    if (mark && (!fence || (mark[1].startsWith(fence) && !mark[2].trim()))) {
      finish();
      [fence, language] = [fence ? "" : mark[1], mark[2].trim()];
    } else if (fence || line.trim()) lines.push(line);
    else finish();
  }
  finish();
  return message;
}

/** @param {string} text */
function drawParagraph(text) {
  const paragraph = el("p", "");
  text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*|^#{1,6} .+)/m).forEach((part, i) => {
    if (i % 2 === 0) paragraph.append(inert(part));
    else if (part[0] === "`") paragraph.append(el("code", "", part.slice(1, -1)));
    else paragraph.append(el("strong", "", part[0] === "#" ? part.replace(/^#+ /, "") : part.slice(2, -2)));
  });
  return paragraph;
}

/**
 * @typedef {object} Call
 * @property {Record<string, unknown>} input
 * @property {string} [result] the text of it, once it has come
 * @property {boolean} [failed]
 * @property {string} [diff] of the file that the call changed
 */

/**
 * Draws what went into a call and what came of it.
 * @param {Call} call
 */
export function drawCall({ input, result, failed, diff }) {
  const fields = el("dl", "fields"), path = String(input.file_path ?? "");
  /** @type {(name: string, value: Node) => void} */
  const add = (name, value) => fields.append(el("dt", "", name), el("dd", "", value));
  for (const [name, value] of Object.entries(input)) {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    if (["content", "old_string", "new_string"].includes(name) && path) {
      if (!diff) add(name, drawCode(text, path));
    } else if (name === "command") add(name, drawCode(text, "sh"));
    else add(name, text.includes("\n") ? drawCode(text) : el("pre", "", text));
  }
  if (diff) add("change", drawDiff(diff, path));
  if (result) {
    const block = drawCode(result, failed || diff ? "" : path);
    block.classList.toggle("failed", Boolean(failed));
    add(failed ? "error" : "result", block);
  }
  return fields;
}
