// Headless Chromium, and what the tests look for on the page.
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const DESKTOP = { viewport: { width: 1100, height: 720 }, deviceScaleFactor: 1.5 };
const PHONE = { viewport: { width: 340, height: 640 }, hasTouch: true, isMobile: true };

const cell = (page, index) => page.locator("#board button").nth(index);
const says = (page, id, text) => page.locator(`#${id}:visible`, { hasText: text }).waitFor();

// The browser is closed when the test `t` ends.
async function launch(t) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-quic"] });
  t.after(() => browser.close());
  return browser;
}

// By WCAG 2.2 at level AA, which covers contrast, names and touch targets, in both colour schemes.
async function assertAccessible(page) {
  await page.evaluate(require("axe-core").source);
  const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate((runOnly) => globalThis.axe.run({ runOnly }), runOnly);
    const faults = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    assert.deepEqual(faults, [], colorScheme);
  }
}

module.exports = { DESKTOP, PHONE, assertAccessible, cell, launch, says };
