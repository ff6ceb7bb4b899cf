// Drives `yarnfit play` in headless Chromium. Usage: node play.js YARNFIT [SCREENSHOT.png]
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chromium } from "playwright-core";

const [yarnfit, screenshot] = process.argv.slice(2);
const server = spawn(yarnfit, ["play", "banner"], { stdio: ["ignore", "pipe", "inherit"] });
const url = String((await once(server.stdout, "data"))[0]).trim();
const executablePath = process.env.CHROMIUM ?? String(execFileSync("which", ["chromium"])).trim();
const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
try {
  const page = await browser.newPage({ viewport: { width: 900, height: 520 } });
  const [faults, sent] = [[], []];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => (request.url().startsWith(url) ? sent.push(request.postData() ?? "") : faults.push(request.url())));
  const shows = (text, id = "status") => page.locator(`#${id}`).filter({ hasText: text }).waitFor({ timeout: 60000 });
  const clothPixels = () =>
    page.evaluate(() => {
      const canvas = document.querySelector("canvas");
      const [gl, pixels] = [canvas.getContext("webgl2"), new Uint8Array(4 * canvas.width * canvas.height)];
      gl.readPixels(0, 0, canvas.width, canvas.height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
      return pixels.filter((red, at) => at % 4 === 0 && red > pixels[at + 2] + 40).length;
    });
  const drag = async (from, to) => {
    await page.mouse.move(...from);
    await page.mouse.down();
    await page.mouse.move(...to, { steps: 8 });
  };

  await page.goto(url);
  await shows(/realtime: [\d.]+ ms a frame\s+\d+ frames a second, 288 triangles/);
  assert((await clothPixels()) > 10000, "the cloth is drawn");

  await page.selectOption("#solver", "hybrid");
  await shows("4608 triangles");
  await page.selectOption("#material", "silk");
  await page.fill("#speed", "0");
  await shows("0.0 m/s", "wind");
  assert(sent.some((body) => body.includes('"material":"silk"')));

  await page.click("#restart");
  await drag([450, 290], [520, 250]);
  await shows("held");
  await page.mouse.up();
  await shows(/ms a frame\s+\d/);

  await page.selectOption("#material", "flannel");
  await page.fill("#speed", "2");
  await page.waitForTimeout(5000);
  if (screenshot) await page.screenshot({ path: screenshot });

  // Orbiting until the cloth is seen from straight above leaves little of it.
  await page.fill("#speed", "0");
  await page.click("#restart");
  await page.waitForTimeout(500);
  const facing = await clothPixels();
  await drag([850, 100], [850, 400]);
  await page.mouse.up();
  await page.waitForTimeout(500);
  assert((await clothPixels()) < 0.5 * facing, "the view orbits");
  assert.deepEqual(faults, []);
  console.log("the page works");
} finally {
  await browser.close();
  server.kill();
}
