// @ts-check
// The timeline and the charts. Each series is one SVG path in a box of fixed
// units that the browser stretches, so nothing is redrawn for a size or a theme.
import { byId, el, formatDollars, formatTime, formatTokens } from "../page/page.js";
import { figuresOf, promptTokens } from "./rows.js";

/**
 * @typedef {import("./rows.js").Item} Item
 * @typedef {{agent: Item, items: Item[]}} Lane an agent, and all that it did itself
 * @typedef {(item: Item) => void} Open
 */

const boxWidth = 1000, boxHeight = 100, mostColumns = 500;

/** @param {Record<string, string>} paths by their class */
function drawPaths(paths) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", `0 0 ${boxWidth} ${boxHeight}`);
  svg.setAttribute("preserveAspectRatio", "none");
  for (const [name, outline] of Object.entries(paths)) {
    const path = svg.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "path"));
    path.setAttribute("class", name);
    path.setAttribute("d", outline);
  }
  return svg;
}

/** @type {(left: number, right: number, top: number, bottom: number) => string} */
const box = (left, right, top, bottom) => `M${left.toFixed(2)} ${top.toFixed(1)}H${right.toFixed(2)}V${bottom.toFixed(1)}H${left.toFixed(2)}Z`;

/**
 * Gives an area a tip under the pointer, and makes it answer to clicks and
 * drags. Places are shares of its width.
 * @param {HTMLElement} area
 * @param {(place: number) => Item | undefined} itemAt
 * @param {Open} open
 * @param {(from: number, to: number) => void} [zoom]
 */
function follow(area, itemAt, open, zoom) {
  const cursor = el("div", "cursor"), tip = byId("tip");
  /** @type {number | undefined} */
  let held;
  /** @param {PointerEvent} event */
  const placeOf = (event) => Math.min(1, Math.max(0, (event.clientX - area.getBoundingClientRect().left) / area.offsetWidth));
  const leave = () => {
    cursor.remove();
    [tip.hidden, held] = [true, undefined];
  };
  area.onpointerleave = area.onpointercancel = leave;
  area.onpointerdown = (event) => {
    held = placeOf(event);
    area.setPointerCapture(event.pointerId);
  };
  area.onpointermove = (event) => {
    const place = placeOf(event), from = (zoom && held) ?? place, item = itemAt(place);
    Object.assign(area.appendChild(cursor).style, { left: `${100 * Math.min(from, place)}%`, width: `${100 * Math.abs(place - from)}%` });
    tip.hidden = !item;
    if (item) showTip(item, event);
  };
  area.onpointerup = (event) => {
    const place = placeOf(event), from = held, item = itemAt(place);
    leave();
    if (from === undefined) return;
    if (zoom && Math.abs(place - from) * area.offsetWidth > 4) zoom(Math.min(from, place), Math.max(from, place));
    else if (item) open(item);
  };
  return area;
}

/**
 * @param {Item} item
 * @param {PointerEvent} event
 */
function showTip(item, event) {
  const tip = byId("tip"), units = ["", " in", " cached", " out", ""];
  tip.replaceChildren(el("div", "oneline", el("b", "", item.name), " ", (item.subject ?? "").slice(0, 200)),
    el("div", "dim", figuresOf(item).map((figure, i) => figure + units[i]).join(" · ")));
  tip.style.top = `${event.clientY + 16}px`;
  tip.style.left = "0";
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
}

/**
 * Lays the items on a clock that stops while nothing goes on for long, so that
 * a night between two prompts does not squeeze the work out of sight.
 * @param {Item[]} items
 */
function clockOf(items) {
  const longestPause = 5000;
  /** @type {Map<Item, number>} */
  const starts = new Map();
  /** @type {number[]} */
  const pauses = [];
  const sorted = items.toSorted((a, b) => a.at - b.at);
  let skipped = sorted[0]?.at ?? 0, until = skipped;
  for (const item of sorted) {
    if (item.at - until > longestPause) {
      pauses.push(until - skipped);
      skipped += item.at - until;
    }
    starts.set(item, item.at - skipped);
    until = Math.max(until, item.at + (item.ms ?? 0));
  }
  return { starts, pauses, length: Math.max(1, until - skipped) };
}

/** @param {Item} item */
function colourOf({ kind, failed }) {
  if (kind === "retry" || kind === "approval") return "approval";
  return failed ? "failed" : kind === "request" ? "step" : kind;
}

/**
 * @param {Lane[]} lanes
 * @param {Open} open
 * @param {(lane: Lane) => void} choose is told whose charts are wanted
 */
export function drawTimeline(lanes, open, choose) {
  const bars = lanes.map((lane) => lane.items.filter((item) => item.ms || item.sum || item.kind === "call"));
  const { starts, pauses, length } = clockOf(bars.flat());
  const tracks = lanes.map(() => el("div", "track"));
  const names = lanes.map((lane) => el("button", "oneline", lane.agent.name));
  /** @type {(from: number, to: number) => void} */
  const show = (from, to) => {
    /** @param {number} time */
    const x = (time) => Math.min(boxWidth + 9, Math.max(-9, ((time - from) / (to - from)) * boxWidth));
    /** @type {(item: Item) => [number, number]} */
    const spanOf = (item) => [x(starts.get(item) ?? 0), x((starts.get(item) ?? 0) + (item.ms ?? 0))];
    tracks.forEach((track, i) => {
      /** @type {Record<string, string>} */
      const paths = { step: "", call: "", compaction: "", failed: "", approval: "", idle: pauses.map((at) => `M${x(at)} 0V${boxHeight}`).join("") };
      for (const { colour, low, left, right } of joinBars(bars[i], spanOf)) paths[colour] += box(left, right, low ? 52 : 12, low ? 88 : 48);
      track.replaceChildren(drawPaths(paths));
      /** @param {number} place */
      const itemAt = (place) => nearest(bars[i], (item) => Math.max(0, spanOf(item)[0] - place * boxWidth, place * boxWidth - spanOf(item)[1]));
      follow(track, itemAt, open, (a, b) => show(from + a * (to - from), from + Math.max(b * (to - from), a * (to - from) + 1)));
    });
    byId("clock").replaceChildren(...[0, 1, 2, 3, 4].map((n) => el("span", "", formatTime(from + (n * (to - from)) / 4))));
    byId("zoom-hint").hidden = !(byId("unzoom").hidden = from === 0 && to === length);
  };
  names.forEach((name, i) => {
    name.title = "Show this agent in the charts";
    name.onclick = () => {
      for (const other of names) other.ariaPressed = String(other === name);
      choose(lanes[i]);
    };
    byId("lanes").append(el("div", "lane", name, tracks[i]));
  });
  byId("unzoom").onclick = () => show(0, length);
  show(0, length);
  names[0].click();
}

/**
 * Joins the bars that no eye could tell apart: thousands are slow to paint.
 * @param {Item[]} items
 * @param {(item: Item) => [number, number]} spanOf
 */
function joinBars(items, spanOf) {
  /** @type {{colour: string, low: boolean, left: number, right: number}[]} */
  const joined = [];
  /** @type {Map<string, (typeof joined)[number]>} */
  const newest = new Map();
  for (const item of items) {
    const low = item.kind === "call" || item.kind === "approval"; // tools run beneath the model
    const colour = colourOf(item), [left, right] = spanOf(item), last = newest.get(colour + low);
    if (last && left >= last.left && left < last.right + 1) last.right = Math.max(last.right, right);
    else newest.set(colour + low, joined[joined.push({ colour, low, left, right }) - 1]);
  }
  return joined;
}

/**
 * Returns the nearest of the items that are near at all, and the last of equals.
 * @param {Item[]} items
 * @param {(item: Item) => number} distance
 */
function nearest(items, distance) {
  let best, least = 8;
  for (const item of items) {
    if (distance(item) <= least) [best, least] = [item, distance(item)];
  }
  return best;
}

/** @param {number[]} values for which the top of an axis is wanted */
function roundTop(values) {
  const most = values.reduce((a, b) => Math.max(a, b), 0) || 1, power = 10 ** Math.floor(Math.log10(most));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((factor) => factor * power >= most) ?? 10);
}

/**
 * Returns a bar for each step, from low up to high. Where there are more steps
 * than can be seen, the highest stands for its neighbours.
 * @param {number[]} high
 * @param {number} top
 * @param {number[]} [low]
 */
function columns(high, top, low) {
  const width = boxWidth / high.length, gap = high.length > 120 ? 0 : width * 0.08;
  /** @param {number} value */
  const y = (value) => boxHeight * (1 - value / top);
  let outline = "";
  for (let i = 0, stride = Math.ceil(high.length / mostColumns); i < high.length; i += stride) {
    const some = high.slice(i, i + stride), highest = i + some.indexOf(Math.max(...some));
    outline += box(i * width + gap, (i + some.length) * width - gap, y(high[highest]), y(low?.[highest] ?? 0));
  }
  return outline;
}

/** @type {(values: number[], top: number) => string} a line through each step's value */
const curve = (values, top) =>
  values.map((value, i) => i % Math.ceil(values.length / mostColumns) && i < values.length - 1 ? ""
    : `${i ? "L" : "M"}${((i + 0.5) * boxWidth) / values.length} ${boxHeight * (1 - value / top)}`).join("");

/** @type {(top: number, format: (value: number) => string) => HTMLElement} */
const upright = (top, format) => el("div", "axis upright", ...[top, top / 2, 0].map((value) => el("span", "", format(value))));

/**
 * Draws the size of the window, and the spend, at each of an agent's steps.
 * @param {Lane} lane
 * @param {Open} open
 */
export function drawCharts({ agent, items }, open) {
  const steps = items.filter((item) => item.kind === "step" && item.sum);
  /** @type {(id: string, title: string, legend: Record<string, string>, paths: Record<string, string>, left: Node, right?: Node) => void} */
  const draw = (id, title, legend, paths, left, right) => {
    const plot = follow(el("div", "plot", drawPaths(paths)), (place) => steps[Math.min(steps.length - 1, Math.floor(place * steps.length))], open);
    byId(id).replaceChildren(
      el("div", "caption", el("h2", "oneline", title, agent.parent && ` · ${agent.name}`),
        el("span", "legend", ...Object.entries(legend).map(([name, label]) => paths[name] ? el("i", name, label) : null))),
      el("div", "chart", left, plot, right ?? el("span", ""),
        el("div", "axis", el("span", "", steps[0]?.name ?? "no steps"), el("span", "", steps.length > 1 && steps.at(-1)?.name))));
  };

  const sizes = steps.map(({ sum }) => (sum ? promptTokens(sum) : 0)), cached = steps.map(({ sum }) => sum?.cache_read_input_tokens ?? 0);
  const limits = steps.map((step) => step.compact_at ?? 0);
  // The limit is drawn only once it is near, or it would flatten a small window.
  const nearLimit = sizes.some((size, i) => limits[i] > 0 && size > limits[i] / 2), top = roundTop(nearLimit ? [...sizes, ...limits] : sizes);
  const { spends, compactions, priced } = tally(items, steps.length);
  draw("window", "Window, in tokens", { cached: "from the cache", fresh: "new", limit: "compacts at", compaction: "compaction" }, {
    cached: columns(cached, top), fresh: columns(sizes, top, cached), limit: nearLimit ? curve(limits, top) : "",
    compaction: compactions.map((step) => `M${(step * boxWidth) / Math.max(1, steps.length)} ${boxHeight}V${compactions.length > 8 ? 92 : 0}`).join(""),
  }, upright(top, formatTokens));

  let total = 0;
  const running = spends.map((spend) => (total += spend)), format = priced ? formatDollars : formatTokens;
  draw("spend", priced ? "Spend" : "Spend in tokens: a price is unknown", { each: "each step (left)", running: "so far (right)" },
    { each: columns(spends, roundTop(spends)), running: curve(running, roundTop(running)) },
    upright(roundTop(spends), format), upright(roundTop(running), format));
}

/**
 * Charges each request to a step: a retry to its own, any other to the one before.
 * @param {Item[]} items
 * @param {number} steps
 */
function tally(items, steps) {
  const priced = !items.some((item) => item.sum?.cost.unknown), spends = Array.from({ length: steps }, () => 0);
  /** @type {number[]} */
  const compactions = [];
  let taken = 0;
  for (const { kind, sum } of items) {
    if (kind === "step" && sum) taken++;
    if (kind === "compaction") compactions.push(taken);
    if (sum && steps) spends[Math.max(0, taken - 1)] += priced ? sum.cost.known : promptTokens(sum) + sum.output_tokens;
  }
  return { spends, compactions, priced };
}
