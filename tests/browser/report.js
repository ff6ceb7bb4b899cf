// Opens a fit's report in headless Chromium: on a desk, on a phone and in print.
// Usage: node report.js REPORT.html [FOLDER for screenshots]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [report, folder] = process.argv.slice(2);
const executablePath = process.env.CHROMIUM ?? String(execFileSync("which", ["chromium"])).trim();
const browser = await chromium.launch({ executablePath });

const measure = () => {
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.getClientRects().length);
  const size = (text) => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b);
  return {
    verdictTop: document.querySelector(".verdict").getBoundingClientRect().top,
    furthest: Math.max(...shown("td, th, svg, p, li").map((each) => each.getBoundingClientRect().right)),
    smallestText: Math.min(...shown("svg text").map(size)),
    charts: shown(".wide svg, .narrow svg").length,
    cells: shown("td").map((cell) => cell.textContent),
  };
};

try {
  // An A4 page within its margins is 680 pixels wide.
  for (const [name, width, media, leastText] of [["desk", 1200, "screen", 11], ["phone", 390, "screen", 11], ["print", 680, "print", 8]]) {
    const page = await browser.newPage({ viewport: { width, height: 800 } });
    await page.emulateMedia({ media });
    await page.goto(pathToFileURL(report).href);
    const { verdictTop, furthest, smallestText, charts, cells } = await page.evaluate(measure);
    if (folder) await page.screenshot({ path: `${folder}/${name}.png`, fullPage: true });
    assert(verdictTop < 150, `${name}: the verdict comes first`);
    assert(furthest <= width, `${name}: something reaches ${furthest} px`);
    assert(smallestText >= leastText, `${name}: a plot has text of ${smallestText} px`);
    assert.equal(charts, 3, `${name}: each chart is shown once`);
    assert.deepEqual(cells.filter((cell) => /\de-?\d|material\.|air\./.test(cell)), [], "tables have plain names and decimals");
    assert(cells.includes("given") && cells.some((cell) => /^fitted: [\d.]+ to [\d.]+$/.test(cell)), "rows say what they rest on");
  }
  console.log("the report reads well");
} finally {
  await browser.close();
}
