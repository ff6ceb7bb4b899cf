// Where the cloth is seen from. The view has no perspective.

const add = (a, b, times = 1) => a.map((value, axis) => value + times * b[axis]);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const STEEPEST = 1.5;
const JUST_ABOVE_THE_FLOOR = 0.03;

export class Camera {
  turn = -1.0;
  tilt = 0.25;
  zoom = 1;

  constructor({ centre, size, floor }) {
    Object.assign(this, { centre, size, lowest: floor ? JUST_ABOVE_THE_FLOOR : -STEEPEST });
  }

  // Right, up, and towards the eye.
  get axes() {
    const [cosine, sine] = [Math.cos(this.turn), Math.sin(this.turn)];
    const [level, rise] = [Math.cos(this.tilt), Math.sin(this.tilt)];
    return [
      [-sine, cosine, 0],
      [-cosine * rise, -sine * rise, level],
      [cosine * level, sine * level, rise],
    ];
  }

  get pixelsAMetre() {
    return (0.5 * this.zoom * Math.min(innerWidth, innerHeight)) / this.size;
  }

  // As a drag of so many pixels does.
  orbit(right, down) {
    this.turn -= right / 150;
    this.tilt = clamp(this.tilt + down / 150, this.lowest, STEEPEST);
  }

  magnify(factor) {
    this.zoom = clamp(this.zoom * factor, 0.2, 8);
  }

  // It follows a cloth that travels, and holds still for one that only sways.
  follow(centre) {
    const away = add(centre, this.centre, -1);
    this.centre = add(this.centre, away, Math.max(0, 1 - (0.3 * this.size) / Math.hypot(...away)));
  }

  // Where a point is after a drag of so many pixels.
  dragged(point, right, down) {
    return add(add(point, this.axes[0], right / this.pixelsAMetre), this.axes[1], -down / this.pixelsAMetre);
  }

  // A part's vertex under a pixel that is nearest to the eye, if there is one.
  pick({ positions, vertices }, x, y) {
    const [right, up, towards] = this.axes;
    const pointer = this.dragged(this.centre, x - innerWidth / 2, y - innerHeight / 2);
    const reach = Math.max(12 / this.pixelsAMetre, this.size / Math.sqrt(vertices));
    const isNear = (point) => Math.hypot(...[right, up].map((axis) => dot(add(point, pointer, -1), axis))) < reach;
    const points = Array.from({ length: vertices }, (_, at) => [...positions.subarray(3 * at, 3 * at + 3)]);
    return points.filter(isNear).sort((a, b) => dot(b, towards) - dot(a, towards))[0];
  }
}
