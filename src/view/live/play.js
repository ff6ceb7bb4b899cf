const canvas = document.querySelector("canvas");
const field = (id) => document.getElementById(id);
const gl = canvas.getContext("webgl2", { preserveDrawingBuffer: true });

const add = (a, b, times = 1) => a.map((value, axis) => value + times * b[axis]);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

const camera = { turn: -1.0, tilt: 0.25, zoom: 1, centre: null, size: 1 };
let events = {};
let frame = null;
let drag = null;

// Right, up, and towards the eye. The view has no perspective.
function axes() {
  const [cosine, sine] = [Math.cos(camera.turn), Math.sin(camera.turn)];
  const [level, rise] = [Math.cos(camera.tilt), Math.sin(camera.tilt)];
  return [
    [-sine, cosine, 0],
    [-cosine * rise, -sine * rise, level],
    [cosine * level, sine * level, rise],
  ];
}

const pixelsAMetre = () => (0.5 * camera.zoom * Math.min(innerWidth, innerHeight)) / camera.size;

function makeProgram() {
  const program = gl.createProgram();
  const sources = [
    [
      gl.VERTEX_SHADER,
      `in vec3 position, normal; uniform mat3 view; uniform vec3 centre, scale; out vec3 facing;
       void main() { facing = normal * view; gl_Position = vec4((position - centre) * view * scale, 1); }`,
    ],
    [
      gl.FRAGMENT_SHADER,
      `precision highp float; in vec3 facing; uniform vec3 colour; out vec4 pixel;
       void main() {
         vec3 normal = normalize(facing) * sign(facing.z);
         float light = 0.2 + 0.3 * normal.z + 0.6 * max(dot(normal, normalize(vec3(-0.6, 0.7, 0.5))), 0.0);
         pixel = vec4(pow(colour * light * (facing.z < 0.0 ? 0.8 : 1.0), vec3(1.0 / 2.2)), 1);
       }`,
    ],
  ];
  for (const [kind, source] of sources) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, `#version 300 es\n${source}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.enable(gl.DEPTH_TEST);
  gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
  return program;
}

function normalsOf({ positions, corners }) {
  const sums = new Float32Array(positions.length);
  for (let first = 0; first < corners.length; first += 3) {
    const [a, b, c] = [3 * corners[first], 3 * corners[first + 1], 3 * corners[first + 2]];
    for (let axis = 0; axis < 3; axis++) {
      const [i, j] = [(axis + 1) % 3, (axis + 2) % 3];
      const part =
        (positions[b + i] - positions[a + i]) * (positions[c + j] - positions[a + j]) -
        (positions[b + j] - positions[a + j]) * (positions[c + i] - positions[a + i]);
      sums[a + axis] += part;
      sums[b + axis] += part;
      sums[c + axis] += part;
    }
  }
  return sums;
}

function draw(program, buffers) {
  const [width, height] = [innerWidth, innerHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  gl.viewport(0, 0, width, height);
  gl.clearColor(0.96, 0.96, 0.96, 1);
  gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  const uniform = (name) => gl.getUniformLocation(program, name);
  gl.uniformMatrix3fv(uniform("view"), false, axes().flat());
  gl.uniform3fv(uniform("centre"), camera.centre);
  gl.uniform3f(uniform("scale"), (2 * pixelsAMetre()) / innerWidth, (2 * pixelsAMetre()) / innerHeight, -0.1 / camera.size);
  for (const part of frame.parts) {
    for (const [name, values] of Object.entries({ position: part.positions, normal: normalsOf(part) })) {
      const place = gl.getAttribLocation(program, name);
      gl.bindBuffer(gl.ARRAY_BUFFER, buffers[name]);
      gl.bufferData(gl.ARRAY_BUFFER, values, gl.STREAM_DRAW);
      gl.enableVertexAttribArray(place);
      gl.vertexAttribPointer(place, 3, gl.FLOAT, false, 0, 0);
    }
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, part.corners, gl.STREAM_DRAW);
    gl.uniform3fv(uniform("colour"), part.colour);
    gl.drawElements(gl.TRIANGLES, part.corners.length, gl.UNSIGNED_INT, 0);
  }
}

async function fetchFrame(seconds) {
  const body = JSON.stringify({ seconds, grab: drag?.point && add(camera.centre, drag.point), ...events });
  events = {};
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

// The cloth's vertex under the pointer that is nearest to the eye, counted from the view's centre.
function pick(event) {
  const [right, up, towards] = axes();
  const [x, y] = [event.clientX - innerWidth / 2, innerHeight / 2 - event.clientY].map((at) => at / pixelsAMetre());
  const { positions, vertices } = frame.parts[0];
  const points = Array.from({ length: vertices }, (_, at) => add([...positions.subarray(3 * at, 3 * at + 3)], camera.centre, -1));
  const reach = Math.max(12 / pixelsAMetre(), camera.size / Math.sqrt(vertices));
  const near = points.filter((point) => Math.hypot(dot(point, right) - x, dot(point, up) - y) < reach);
  return near.sort((a, b) => dot(b, towards) - dot(a, towards))[0];
}

canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  drag = { point: frame ? pick(event) : undefined, x: event.clientX, y: event.clientY };
});
canvas.addEventListener("pointermove", (event) => {
  if (!drag) return;
  const [right, down] = [event.clientX - drag.x, event.clientY - drag.y];
  Object.assign(drag, { x: event.clientX, y: event.clientY });
  if (drag.point) {
    drag.point = add(add(drag.point, axes()[0], right / pixelsAMetre()), axes()[1], -down / pixelsAMetre());
  } else {
    camera.turn -= right / 150;
    camera.tilt = Math.max(-1.5, Math.min(1.5, camera.tilt + down / 150));
  }
});
for (const name of ["pointerup", "pointercancel"]) canvas.addEventListener(name, () => (drag = null));
canvas.addEventListener("wheel", (event) => (camera.zoom = Math.max(0.2, Math.min(8, camera.zoom * Math.exp(-event.deltaY / 600)))), {
  passive: true,
});

for (const id of ["solver", "material"]) field(id).addEventListener("change", () => (events[id] = field(id).value));
for (const id of ["speed", "direction"]) {
  field(id).addEventListener("input", () => {
    const [speed, angle] = [field("speed").valueAsNumber, (field("direction").valueAsNumber * Math.PI) / 180];
    events.wind = [speed * Math.cos(angle), speed * Math.sin(angle), frame.wind[2]];
  });
}
field("restart").addEventListener("click", () => (events.restart = true));

function showSettings() {
  for (const preset of frame.presets.slice(field("material").length - 1)) field("material").add(new Option(preset));
  if (![...field("solver").options].some((option) => option.value === frame.solver)) field("solver").add(new Option(frame.solver));
  for (const id of ["solver", "material"]) field(id).value = frame[id];
  field("speed").value = Math.hypot(frame.wind[0], frame.wind[1]);
  field("direction").value = (Math.atan2(frame.wind[1], frame.wind[0]) * 180) / Math.PI;
}

async function play() {
  const program = makeProgram();
  const buffers = { position: gl.createBuffer(), normal: gl.createBuffer() };
  let [last, cost, interval, complaint] = [performance.now(), null, 1 / 60, ""];
  for (;;) {
    const now = await new Promise(requestAnimationFrame);
    const seconds = Math.max(0, now - last) / 1000;
    last = now;
    try {
      const [isFirst, hasEvents] = [!frame, Object.keys(events).length > 0];
      frame = await fetchFrame(seconds);
      if (hasEvents) complaint = "";
      if (isFirst) showSettings();
    } catch (error) {
      complaint = error instanceof TypeError ? "yarnfit has stopped." : error.message;
      field("notes").textContent = complaint;
      if (frame) showSettings();
      await new Promise((resume) => setTimeout(resume, 500));
      continue;
    }
    // The view follows a cloth that travels, and holds still for one that only sways.
    const away = add(frame.centre, camera.centre ?? frame.centre, -1);
    const excess = Math.max(0, 1 - (0.3 * frame.size) / (Math.hypot(...away) || 1e-9));
    camera.centre = add(camera.centre ?? frame.centre, away, drag?.point ? 0 : excess);
    camera.size = frame.size;
    cost = 0.9 * (cost ?? frame.milliseconds) + 0.1 * frame.milliseconds;
    interval = 0.9 * interval + 0.1 * seconds;
    field("wind").value = `${Math.hypot(...frame.wind).toFixed(1)} m/s`;
    field("status").value =
      `${frame.solver}: ${cost.toFixed(2)} ms a frame${frame.grabbed === null ? "" : ", held"}\n` +
      `${Math.round(1 / interval)} frames a second, ${frame.parts[0].triangles} triangles`;
    field("notes").textContent = [complaint, ...frame.warnings].filter(Boolean).join("\n");
    draw(program, buffers);
  }
}

if (gl) await play();
else field("notes").textContent = "This page needs WebGL 2.";
