// Asks for one frame after another, and hands the pointer and the keys to the cloth and the camera.

import { Camera } from "./camera.js";
import { showFrame, showNotes, takeEvents, togglePause } from "./controls.js";
import { Painter } from "./painter.js";

// In milliseconds.
const PATIENCE = 2000;
const BETWEEN_TRIES = 500;

const canvas = document.querySelector("canvas");
const painter = new Painter(canvas);
const [page] = crypto.getRandomValues(new Uint32Array(1));
const pace = { cost: 0, interval: 1 / 60 };
// What is wrong with the connection, and why the last change was refused.
const troubles = { connection: "", refusal: "" };
let frame = null;
let camera = null;
let drag = null;

canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  const [x, y] = [event.clientX, event.clientY];
  drag = camera && { x, y, point: frame.paused ? undefined : camera.pick(frame.parts[0], x, y) };
});
canvas.addEventListener("pointermove", (event) => {
  if (!drag) return;
  const [right, down] = [event.clientX - drag.x, event.clientY - drag.y];
  Object.assign(drag, { x: event.clientX, y: event.clientY });
  if (drag.point) drag.point = camera.dragged(drag.point, right, down);
  else camera.orbit(right, down);
});
for (const name of ["pointerup", "pointercancel"]) canvas.addEventListener(name, () => (drag = null));
canvas.addEventListener("wheel", (event) => camera?.magnify(Math.exp(-event.deltaY / 600)), { passive: true });

const KEYS = {
  ArrowLeft: () => camera.orbit(-15, 0),
  ArrowRight: () => camera.orbit(15, 0),
  ArrowUp: () => camera.orbit(0, 15),
  ArrowDown: () => camera.orbit(0, -15),
  "+": () => camera.magnify(1.15),
  "=": () => camera.magnify(1.15),
  "-": () => camera.magnify(1 / 1.15),
  " ": togglePause,
};
addEventListener("keydown", (event) => {
  const isTaken = event.target.closest("form") || event.ctrlKey || event.metaKey || event.altKey;
  if (camera && !isTaken) KEYS[event.key]?.();
});

async function fetchFrame(events) {
  const body = JSON.stringify({ page, grab: drag?.point, ...events });
  const reply = await fetch("frame", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  if (!reply.ok) throw new Error(await reply.text());
  const bytes = await reply.arrayBuffer();
  let offset = 4 + new DataView(bytes).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(bytes.slice(4, offset)));
  for (const part of header.parts) {
    part.positions = new Float32Array(bytes, offset, 3 * part.vertices);
    part.corners = new Uint32Array(bytes, offset + 12 * part.vertices, 3 * part.triangles);
    offset += 12 * (part.vertices + part.triangles);
  }
  return header;
}

function adopt(next) {
  const now = performance.now() / 1000;
  if (next.began !== frame?.began) [camera, drag] = [new Camera(next), null];
  if (!drag?.point) camera.follow(next.centre);
  pace.cost += 0.1 * (next.milliseconds - pace.cost);
  if (frame) pace.interval += 0.1 * (Math.min(1, now - frame.arrived) - pace.interval);
  frame = { ...next, arrived: now };
  showFrame(frame, pace);
}

async function exchange() {
  const events = takeEvents();
  const timer = setTimeout(() => (troubles.connection = "yarnfit is not answering."), PATIENCE);
  try {
    adopt(await fetchFrame(events));
    troubles.connection = "";
    if (Object.keys(events).length > 0) troubles.refusal = "";
  } catch (error) {
    if (error instanceof TypeError) troubles.connection = "yarnfit has stopped.";
    else Object.assign(troubles, { connection: "", refusal: error.message });
    await new Promise((resume) => setTimeout(resume, BETWEEN_TRIES));
  } finally {
    clearTimeout(timer);
  }
}

// Drawing does not wait for the server, so the camera still moves while that is busy or away.
let isAsking = false;
for (;;) {
  await new Promise(requestAnimationFrame);
  if (!isAsking) {
    isAsking = true;
    exchange().finally(() => (isAsking = false));
  }
  showNotes([painter.trouble, troubles.connection, troubles.refusal, ...(frame?.warnings ?? [])]);
  if (frame) painter.draw(frame.parts, camera);
}
