// The form. It shows what is running, which another page may have changed, and collects what the user changes.

const field = (id) => document.getElementById(id);
const DEGREE = Math.PI / 180;

let events = {};
let isPaused = false;

export function takeEvents() {
  const taken = events;
  events = {};
  return taken;
}

export function togglePause() {
  events.paused = !(events.paused ?? isPaused);
}

for (const id of ["solver", "material"]) field(id).addEventListener("change", () => (events[id] = field(id).value));
for (const id of ["speed", "direction", "rise"]) {
  field(id).addEventListener("input", () => {
    const [direction, rise] = ["direction", "rise"].map((angle) => field(angle).valueAsNumber * DEGREE);
    const along = [Math.cos(direction) * Math.cos(rise), Math.sin(direction) * Math.cos(rise), Math.sin(rise)];
    events.wind = along.map((share) => share * field("speed").valueAsNumber);
  });
}
field("pause").addEventListener("click", togglePause);
field("restart").addEventListener("click", () => (events.restart = true));

// Only what differs is written, which leaves an open list alone and keeps a screen reader quiet.
function show(id, property, value) {
  if (field(id)[property] !== value) field(id)[property] = value;
}

function choose(id, value, choices) {
  const known = [...field(id).options].map((option) => option.value);
  for (const choice of choices) if (!known.includes(choice)) field(id).add(new Option(choice));
  if (!(id in events)) show(id, "value", value);
}

function showWind([x, y, z]) {
  const [speed, level] = [Math.hypot(x, y, z), Math.hypot(x, y)];
  show("wind", "value", `${speed.toFixed(1)} m/s`);
  if (events.wind) return;
  if (speed > 1.001 * field("speed").max) field("speed").max = Math.ceil(1.5 * speed);
  field("speed").value = speed;
  // Still air has no direction, so the sliders keep theirs. So does one that is at the other end of the circle.
  const turned = (Math.atan2(y, x) / DEGREE - field("direction").valueAsNumber) * DEGREE;
  if (level > 1e-9 && Math.cos(turned) < 1 - 1e-12) field("direction").value = Math.atan2(y, x) / DEGREE;
  if (speed > 0) field("rise").value = Math.atan2(z, level) / DEGREE;
}

// `pace` has the milliseconds that a step takes, and the seconds between frames.
export function showFrame(frame, pace) {
  isPaused = frame.paused;
  show("pause", "textContent", isPaused ? "Resume" : "Pause");
  choose("solver", frame.asked, [frame.asked]);
  choose("material", frame.material, frame.presets);
  showWind(frame.wind);
  const solver = frame.solver === frame.asked ? frame.solver : `${frame.solver} in place of ${frame.asked}`;
  const cost = isPaused ? "paused" : `${pace.cost.toFixed(2)} ms a frame`;
  const lines = [
    `${solver}: ${cost}${frame.grabbed === null ? "" : ", held"}`,
    `${Math.round(1 / pace.interval)} frames a second`,
    `${frame.parts[0].triangles} triangles, ${frame.time.toFixed(1)} s`,
  ];
  show("status", "value", lines.join("\n"));
}

export function showNotes(notes) {
  show("notes", "textContent", notes.filter(Boolean).join("\n"));
}
