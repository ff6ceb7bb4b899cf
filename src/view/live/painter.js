// Draws a frame's parts with WebGL.

const VERTEX_SHADER = `#version 300 es
  in vec3 position, normal; uniform mat3 view; uniform vec3 centre, scale; out vec3 facing;
  void main() { facing = normal * view; gl_Position = vec4((position - centre) * view * scale, 1); }`;

const FRAGMENT_SHADER = `#version 300 es
  precision highp float; in vec3 facing; uniform vec3 colour; out vec4 pixel;
  void main() {
    vec3 normal = normalize(facing) * sign(facing.z);
    float light = 0.2 + 0.3 * normal.z + 0.6 * max(dot(normal, normalize(vec3(-0.6, 0.7, 0.5))), 0.0);
    pixel = vec4(pow(colour * light * (facing.z < 0.0 ? 0.8 : 1.0), vec3(1.0 / 2.2)), 1);
  }`;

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

export class Painter {
  #gl;
  #program;
  #buffers;

  constructor(canvas) {
    this.#gl = canvas.getContext("webgl2", { preserveDrawingBuffer: true });
    if (this.#gl) this.#prepare();
    // The browser gives a context back only if this is prevented.
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => this.#prepare());
  }

  // Why it cannot draw, or nothing.
  get trouble() {
    if (!this.#gl) return "This page needs WebGL 2.";
    return this.#gl.isContextLost() ? "The browser has dropped the graphics. Reload if they do not come back." : "";
  }

  #prepare() {
    const gl = this.#gl;
    this.#program = gl.createProgram();
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, VERTEX_SHADER],
      [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    }
    gl.linkProgram(this.#program);
    gl.useProgram(this.#program);
    gl.enable(gl.DEPTH_TEST);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    this.#buffers = { position: gl.createBuffer(), normal: gl.createBuffer() };
  }

  draw(parts, camera) {
    if (this.trouble) return;
    const gl = this.#gl;
    const [width, height] = [innerWidth, innerHeight].map((side) => Math.round(side * devicePixelRatio));
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clearColor(0.96, 0.96, 0.96, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    const uniform = (name) => gl.getUniformLocation(this.#program, name);
    const scale = 2 * camera.pixelsAMetre;
    gl.uniformMatrix3fv(uniform("view"), false, camera.axes.flat());
    gl.uniform3fv(uniform("centre"), camera.centre);
    gl.uniform3f(uniform("scale"), scale / innerWidth, scale / innerHeight, -0.1 / camera.size);
    for (const part of parts) {
      for (const [name, values] of Object.entries({ position: part.positions, normal: normalsOf(part) })) {
        const place = gl.getAttribLocation(this.#program, name);
        gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffers[name]);
        gl.bufferData(gl.ARRAY_BUFFER, values, gl.STREAM_DRAW);
        gl.enableVertexAttribArray(place);
        gl.vertexAttribPointer(place, 3, gl.FLOAT, false, 0, 0);
      }
      gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, part.corners, gl.STREAM_DRAW);
      gl.uniform3fv(uniform("colour"), part.colour);
      gl.drawElements(gl.TRIANGLES, part.corners.length, gl.UNSIGNED_INT, 0);
    }
  }
}
