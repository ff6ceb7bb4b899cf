// Drives `yarnfit play` in headless Chromium. Usage: node play.js YARNFIT [SCREENSHOT.png]
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chromium } from "playwright-core";

const [yarnfit, screenshot] = process.argv.slice(2);
const executablePath = process.env.CHROMIUM ?? String(execFileSync("which", ["chromium"])).trim();
const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
const faults = [];
let [server, url] = [];

async function serve(...words) {
  server = spawn(yarnfit, ["play", ...words], { stdio: ["ignore", "pipe", "ignore"] });
  url = String((await once(server.stdout, "data"))[0]).trim();
}

async function open() {
  const page = await browser.newPage({ viewport: { width: 900, height: 520 } });
  page.setDefaultTimeout(60000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  await page.goto(url);
  await shows(page, "frames a second");
  return page;
}

const shows = (page, text, id = "status") => page.locator(`#${id}`).filter({ hasText: text }).waitFor();
const hasValue = (page, id, value) =>
  page.waitForFunction(([id, value]) => document.getElementById(id).value === value, [id, value]);
const number = async (page, id) => Number(await page.inputValue(`#${id}`));
const clock = async (page) => Number((await page.textContent("#status")).match(/([\d.]+) s$/)[1]);

// How many pixels have the colours of the cloth, the wind and the grips, once the page has drawn again.
const pixels = (page) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    const canvas = document.querySelector("canvas");
    const [gl, bytes] = [canvas.getContext("webgl2"), new Uint8Array(4 * canvas.width * canvas.height)];
    gl.readPixels(0, 0, canvas.width, canvas.height, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
    const counts = { cloth: 0, wind: 0, grips: 0 };
    for (let at = 0; at < bytes.length; at += 4) {
      const [red, blue] = [bytes[at], bytes[at + 2]];
      counts.cloth += red > blue + 40;
      counts.wind += blue > red + 60;
      counts.grips += red < 60 && blue < 60;
    }
    return counts;
  });

async function drag(page, from, to) {
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to, { steps: 8 });
}

async function restart(page) {
  await page.click("#restart");
  await shows(page, /paused[^]*\s0\.0 s$/);
}

async function steering(page) {
  await shows(page, /realtime: [\d.]+ ms a frame\s+\d+ frames a second\s+288 triangles/);
  const drawn = await pixels(page);
  assert(drawn.cloth > 10000 && drawn.wind > 50 && drawn.grips > 30, JSON.stringify(drawn));
  await page.selectOption("#solver", "hybrid");
  await shows(page, "4608 triangles");
  const sent = page.waitForRequest((request) => request.postData()?.includes('"material":"silk"'));
  await page.selectOption("#material", "silk");
  assert((await (await sent).response()).ok(), "the hybrid solver takes another material");
  await page.selectOption("#material", "scene");
  await page.selectOption("#solver", "realtime");
  await page.getByRole("slider", { name: "Wind", exact: true }).fill("0");
  await shows(page, "0.0 m/s", "wind");
  assert.equal((await pixels(page)).wind, 0);
  assert(Math.abs((await number(page, "direction")) + 71.565) < 0.01, "still air keeps the direction");
  await drag(page, [450, 290], [520, 250]);
  await shows(page, "held");
  await page.mouse.up();
  await shows(page, /ms a frame\s+\d/);
}

async function pausing(page) {
  await page.click("#pause");
  await restart(page);
  await shows(page, "1.6 m/s", "wind");
  const facing = (await pixels(page)).cloth;
  // From straight above, little is left of a cloth that hangs.
  await drag(page, [850, 100], [850, 400]);
  await page.mouse.up();
  assert((await pixels(page)).cloth < 0.5 * facing, "the view orbits in a pause");
  await page.keyboard.press("Space");
  await shows(page, /\s[1-9]\.\d s$/);
  await page.keyboard.press("Space");
  await restart(page);
  assert.equal((await pixels(page)).cloth, facing, "a restart puts the camera back");
  await page.focus("canvas");
  await page.keyboard.press("-");
  const smaller = (await pixels(page)).cloth;
  await page.keyboard.press("ArrowLeft");
  assert(smaller < 0.8 * facing && (await pixels(page)).cloth < smaller, "keys zoom and orbit");
  await page.click("#pause");
}

async function sharing(page) {
  const second = await open();
  await second.selectOption("#material", "silk");
  await second.fill("#speed", "3");
  await hasValue(page, "material", "silk");
  await hasValue(page, "wind", "3.0 m/s");
  assert(Math.abs((await number(page, "speed")) - 3) < 1e-6);
  const [start, before] = [performance.now(), await clock(page)];
  await page.waitForTimeout(2000);
  assert((await clock(page)) - before < (performance.now() - start) / 1000 + 0.5, "two pages share one clock");
  await second.close();
}

async function losingTheGraphics(page) {
  const gl = await page.evaluateHandle(() => document.querySelector("canvas").getContext("webgl2"));
  const switches = await gl.evaluateHandle((gl) => gl.getExtension("WEBGL_lose_context"));
  await switches.evaluate((it) => it.loseContext());
  await shows(page, "dropped the graphics", "notes");
  await switches.evaluate((it) => it.restoreContext());
  await page.locator("#notes").filter({ hasNotText: "graphics" }).waitFor({ state: "attached" });
  assert((await pixels(page)).cloth > 1000, "it draws again");
}

async function losingTheServer(page) {
  server.kill("SIGSTOP");
  await shows(page, "not answering", "notes");
  server.kill("SIGKILL");
  await shows(page, "has stopped", "notes");
  const floor = "obstacle=[{plane={point=[0,0,0.45], normal=[0,0,1]}}]";
  await serve("banner", "--port", new URL(url).port, "--solver", "yarn", "--set", "air.wind=[0,-12,5]", "--set", floor);
  await shows(page, "realtime in place of yarn");
  await hasValue(page, "material", "scene");
  await page.locator("#notes").filter({ hasNotText: "yarnfit" }).waitFor({ state: "attached" });
  assert(Math.abs((await number(page, "speed")) - 13) < 1e-6, "the slider holds a strong wind");
  await page.fill("#direction", "0");
  await page.waitForTimeout(300);
  assert.equal(await page.textContent("#wind"), "13.0 m/s");

  await page.click("#pause");
  await restart(page);
  await drag(page, [850, 400], [850, 100]);
  await page.mouse.up();
  assert((await pixels(page)).cloth > 10000, "the floor does not come between the camera and the cloth");
}

try {
  await serve("banner");
  const page = await open();
  for (const check of [steering, pausing, sharing, losingTheGraphics]) await check(page);
  if (screenshot) await page.screenshot({ path: screenshot });
  assert.deepEqual(faults, []);
  await losingTheServer(page);
  assert.deepEqual(faults.filter((fault) => !fault.includes("net::ERR_")), []);
  console.log("the page works");
} finally {
  await browser.close();
  server?.kill("SIGKILL");
}
