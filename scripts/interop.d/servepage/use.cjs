// @ts-check
// Uses the page as a person would, at a desk and on a phone at the same time. What
// it prints tells servepage_test.go to stop the server, or to start it again.
const assert = require("node:assert/strict");
const { join } = require("node:path");
const { chromium } = require("playwright-core");

/** @typedef {import("playwright-core").Page} Page */

const [executablePath, folder] = process.argv.slice(2);
const { SERVER: server = "", TOKEN: token = "", MARKUP: markup = "" } = process.env;
/** @type {string[]} */
const faults = [];

/** @type {(page: Page, name: string) => import("playwright-core").Locator} */
const button = (page, name) => page.getByRole("button", { name, exact: true });

/** @type {(page: Page, selector: string, text: string) => Promise<void>} */
const sees = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

/** @type {(page: Page, name: string) => Promise<void>} */
async function shoot(page, name) {
  assert.ok(await page.evaluate(() => [document.documentElement, ...document.querySelectorAll(".scroll")].every((e) => e.scrollWidth <= e.clientWidth)), `${name} scrolls sideways`);
  for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(folder, `serve-${name}-${page.viewportSize()?.width}-${colorScheme}.png`) });
  }
}

/** @type {(browser: import("playwright-core").Browser, options: import("playwright-core").BrowserContextOptions) => Promise<Page>} */
async function signIn(browser, options) {
  const page = await browser.newPage({ ...options, reducedMotion: "reduce" });
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => message.text().startsWith("Failed to load resource") || faults.push(message.text()));
  page.on("request", (request) => (request.url().startsWith(`${server}/`) && !request.url().includes(token)) || faults.push(`asked for ${request.url()}`));
  page.on("dialog", (dialog) => dialog.accept());
  await page.goto(server);
  await page.getByLabel("Token").fill("wrong");
  await button(page, "Sign in").click();
  await sees(page, "#refused", "does not accept");
  await shoot(page, "sign-in");
  await page.getByLabel("Token").fill(` ${token} `);
  await button(page, "Sign in").click();
  await sees(page, "#list", "No sessions yet");
  assert.deepEqual(await page.context().cookies(), []);
  return page;
}

/** @type {(page: Page, task: string, mode: string) => Promise<void>} */
async function start(page, task, mode) {
  await page.getByRole("link", { name: "New task" }).click();
  await page.getByLabel("Task", { exact: true }).fill(task);
  await page.getByLabel("Permission mode").selectOption(mode);
  await button(page, "Start").click();
  await sees(page, "#transcript .said", task.slice(0, 20));
}

/** @type {(desk: Page, phone: Page) => Promise<void>} */
async function approveAcrossARestart(desk, phone) {
  await start(desk, "Orders are a few cents short when a discount applies. Find out why, and fix it.", "default");
  await sees(desk, ".question .added", "to the nearest cent");
  await button(desk, "Yes, and allow Edit(cart.go) for this session").waitFor();
  await desk.getByLabel("Message").fill("Half a thought");
  console.log("stop");
  await sees(desk, "#state", "Reconnecting");
  console.log("start");
  await sees(desk, "#transcript", "The server was restarted");
  await sees(desk, "#state", "Needs you");
  assert.equal(await desk.locator("#transcript .said").count(), 1, "the transcript was repeated");
  assert.equal(await desk.getByLabel("Message").inputValue(), "Half a thought");

  await phone.getByRole("link", { name: "Orders are" }).click();
  await button(phone, "Yes, this once").click({ trial: true });
  await Promise.all([shoot(desk, "approval"), shoot(phone, "approval")]);
  await button(phone, "Yes, this once").click();
  await sees(desk, ".question", "sh test.sh");
  await desk.getByLabel("Or say what to do instead").fill("No need to run it.");
  await button(desk, "No").click();
  await sees(phone, ".question", "CHANGES.md");
  await button(phone, "Yes, this once").click();
  await sees(phone, "#state", "Done");
  await desk.locator(".call.failed", { hasText: "sh test.sh" }).locator("summary").click();
  await sees(desk, ".call[open]", "No need to run it.");
  for (const page of [desk, phone]) {
    await shoot(page, "done");
    await page.getByRole("link", { name: "Changes" }).click();
    await sees(page, ".take", "git diff-tree");
    assert.deepEqual(await page.locator(".file summary").allTextContents(), ["CHANGES.mdnew file+3 −0", "cart.go+2 −2"]);
    await shoot(page, "changes");
  }
  await desk.reload(); // it stays signed in, and where it was
  await sees(desk, ".file .removed", "percentOff");
}

/** @param {Page} desk */
async function streamAndStop(desk) {
  await start(desk, "Explain how prices are stored", "sandbox");
  await sees(desk, "#draft strong", "cents");
  await desk.getByLabel("Message").fill("And in euros?");
  await desk.keyboard.press("Enter");
  await sees(desk, ".said.queued", "And in euros?");
  await button(desk, "Stop").click();
  await sees(desk, "#state", "Stopped");
  assert.equal(await desk.getByText("so that no sum").count(), 1, "the draft stayed beside its record");
  await desk.waitForFunction(() => document.querySelector("textarea#text:valid"));
  await button(desk, "Send").click();
  await sees(desk, "#transcript .message", "You said:");
  await sees(desk, "#transcript .said", "And in euros?");
}

/** @type {(desk: Page, phone: Page) => Promise<void>} */
async function chooseAndWatch(desk, phone) {
  await phone.getByRole("link", { name: "All sessions" }).click();
  await start(phone, "Upgrade the payments client to version 5", "sandbox");
  for (const name of ["Checkout", "Refunds"]) await phone.getByRole("button", { name }).click();
  await shoot(phone, "question");
  await button(phone, "Answer").click();
  await desk.getByRole("link", { name: "Upgrade the" }).click();
  await sees(desk, "#transcript > div > .code", "compiling refunds");
  await shoot(desk, "running");
  await desk.locator("summary", { hasText: "Which services" }).click();
  await sees(desk, ".call[open]", "A: Checkout; Refunds");
  await phone.getByRole("link", { name: "All sessions" }).click();
  await sees(phone, "#list", "At work");
  await shoot(phone, "list");
  for (const page of [desk, phone]) {
    await page.getByRole("link", { name: "New task" }).click();
    await shoot(page, "new");
  }
}

/** @param {Page} desk */
async function textStaysText(desk) {
  const harmless = async () => assert.ok(await desk.evaluate(() => !("broken" in window) && !document.querySelector("#app :is(img, style, script)") && !document.body.innerText.includes("\u202e")));
  await start(desk, markup, "default");
  await sees(desk, ".question .added", "onerror");
  await harmless();
  await button(desk, "Yes, this once").click();
  await sees(desk, "#state", "Done");
  for (const summary of await desk.locator("#transcript summary").all()) await summary.click();
  await sees(desk, ".call[open] dt", "onerror");
  await desk.getByRole("link", { name: "Changes" }).click();
  await sees(desk, ".file .added", "onerror");
  await harmless();
  await button(desk, "Delete").click();
  await sees(desk, "#toast", "stays on the branch rein/");
  await desk.getByRole("link", { name: "onerror" }).waitFor({ state: "detached" });
}

async function main() {
  const browser = await chromium.launch({ executablePath });
  try {
    const desk = await signIn(browser, { viewport: { width: 1280, height: 800 } });
    const phone = await signIn(browser, { viewport: { width: 390, height: 780 }, isMobile: true, hasTouch: true });
    await approveAcrossARestart(desk, phone);
    await streamAndStop(desk);
    await chooseAndWatch(desk, phone);
    await textStaysText(desk);
    await button(desk, "Sign out").click();
    await desk.getByLabel("Token").waitFor();
    assert.equal(await desk.evaluate(() => localStorage.length), 0);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

void main();
