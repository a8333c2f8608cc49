// @ts-check
// Uses the pages that browser_test.go has written, as a person would.
const assert = require("node:assert/strict");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @typedef {import("playwright-core").Page} Page */

const [executablePath, folder, screenshots] = process.argv.slice(2);

/** @param {import("playwright-core").Browser} browser whose processes' time so far is wanted */
async function cpuMillis(browser) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  return Math.round(processInfo.reduce((sum, each) => sum + 1000 * each.cpuTime, 0));
}

/**
 * Opens a page with no network, and fails if it asks for anything or logs an error.
 * @param {import("playwright-core").Browser} browser
 * @param {string} name
 * @param {"light" | "dark"} colorScheme
 * @param {number} width
 * @param {(page: Page, shoot: (what: string, whole?: boolean) => Promise<unknown>) => Promise<void>} use
 */
async function visit(browser, name, colorScheme, width, use) {
  const page = await browser.newPage({ colorScheme, viewport: { width, height: 900 }, offline: true });
  const url = pathToFileURL(join(folder, `${name}.html`)).href;
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url() === url || faults.push(`asked for ${request.url()}`));
  const cpuBefore = await cpuMillis(browser);
  await page.goto(url);
  const opened = await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))));
  console.log(`${name}, ${colorScheme}, ${width} wide: drawn after ${Math.round(opened)} ms, with ${(await cpuMillis(browser)) - cpuBefore} ms of CPU`);
  assert.deepEqual(faults, []);
  await use(page, async (what, fullPage) => {
    if (!screenshots) return;
    if (fullPage) await page.evaluate(() => scrollTo(0, 0));
    await page.screenshot({ path: join(screenshots, `${name}-${colorScheme}-${width}-${what}.png`), fullPage });
  });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it scrolls sideways");
  assert.deepEqual(faults, []);
  await page.close();
}

/** @type {(page: Page, text: string) => Promise<void>} */
async function search(page, text) {
  await page.fill("#search", text);
  await page.press("#search", "Enter");
}

/** @param {Page} page */
async function chosenIsOnScreen(page) {
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  const row = await page.locator(".chosen").boundingBox();
  assert.ok(row && row.y > 0 && row.y < 880, `the chosen row is at ${row?.y}`);
}

/** @type {Parameters<typeof visit>[4]} */
async function useWork(page, shoot) {
  assert.deepEqual((await page.locator("#lanes button").allTextContents()).toSorted(), ["Check the docs", "Find callers", "main"]);
  assert.match(await page.innerText("#totals"), /completed\s+1 retry, 1 compaction[^]*waiting for you[^]*caching saved \$/);
  assert.equal(await page.locator(".diff").count(), 0, "calls start folded");
  await shoot("top");
  await page.click(".call summary:has-text('Edit')");
  assert.match(await page.innerText(".diff .added >> nth=-1"), /to the nearest cent/);
  assert.equal(await page.innerText(".diff .added .keyword"), "return");
  await page.click("summary:has-text('Find callers') >> nth=1");
  await shoot("whole", true);

  await search(page, "EXIT code 1");
  assert.equal(await page.innerText("#found"), "1 of 1");
  assert.match(await page.innerText(".chosen"), /FAIL: Total = 2697/);
  assert.equal(await page.evaluate(() => CSS.highlights.get("found")?.size), 1);
  await search(page, "only cart.go");
  assert.equal(await page.locator(".agent .step").count(), 2, "search reaches into subagents");
  await shoot("search");
  await page.click("#lanes button:has-text('Find callers')");
  assert.match(await page.innerText("#window"), /Find callers[^]*step 2/);
}

/** @type {Parameters<typeof visit>[4]} */
async function useMarkup(page, shoot) {
  await page.click("#unfold");
  await page.hover(".track >> nth=1");
  const text = await page.innerText("body");
  assert.ok(text.split('<img src=x onerror="window.broken=1">').length > 10);
  assert.ok(text.includes("␛[2J") && !text.includes("\u202e"));
  assert.equal(await page.locator("main :is(img, style, script, a)").count(), 0);
  assert.equal(await page.evaluate(() => "broken" in window), false);
  assert.ok(!(await page.content()).includes("made-up-key") && text.includes("[secret]"));
  await shoot("whole", true);
}

/** @type {Parameters<typeof visit>[4]} */
async function useLong(page, shoot) {
  assert.match(await page.innerText("#totals"), /Steps\s+5,000/);
  assert.ok((await page.locator(".row").count()) < 300, "rows far from the screen are not made");
  await shoot("top");
  const track = (await page.locator(".track").boundingBox()) ?? assert.fail();
  await page.mouse.move(track.x + track.width * 0.495, track.y + 5);
  await page.mouse.down();
  await page.mouse.move(track.x + track.width * 0.505, track.y + 5);
  await page.mouse.up();
  await page.hover("#window .plot");
  assert.match(await page.innerText("#tip"), /step 2[45]\d\d/);
  await shoot("zoomed");
  await page.click(".track");
  await chosenIsOnScreen(page);
  assert.match(await page.innerText(".chosen"), /pkg2[45]\d\d/);
  await page.click("#unzoom");

  await search(page, "needle-4999.");
  assert.match(await page.innerText("#rows"), /step 5000/);
  await search(page, "percentOff");
  await page.press("#search", "Shift+Enter");
  assert.equal(await page.innerText("#found"), "5000 of 5000");
  await chosenIsOnScreen(page);
  await search(page, "");
  await page.click("#failures");
  assert.equal(await page.locator(".call.failed").count(), 5);
}

async function main() {
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] }); // Playwright turns background networking off
  try {
    await visit(browser, "work", "light", 1280, useWork);
    await visit(browser, "work", "dark", 390, useWork);
    await visit(browser, "markup", "light", 390, useMarkup);
    await visit(browser, "long", "dark", 1280, useLong);
    await visit(browser, "empty", "light", 1280, async (page) => assert.match(await page.innerText("#rows"), /Nothing has happened/));
  } finally {
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
