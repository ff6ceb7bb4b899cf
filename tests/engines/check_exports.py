"""Runs five standard tests of three fabrics inside the real engines, and compares each with yarnfit's.

Usage: check_exports.py YARNFIT mujoco|newton|blender...
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from engines import ENGINES, RATE, Frames, in_blender, in_mujoco

PRESETS = ["silk", "cotton", "denim"]
FOLD = Path(__file__).parents[2] / "examples/towel.toml"
TOP = "grip = [{ edges = ['top'] }]\n"
LEVEL = "down = [0, 1, 0]"
# The radii of Cusick's specimen and disc (m).
SPECIMEN, DISC = 0.15, 0.09
# What is compared, its value in the engine and in yarnfit, and by how much they may differ.
Result = tuple[str, float, float, float]


class Bench:
    """Writes scenes into a folder, and runs them."""

    def __init__(self, yarnfit: str, folder: Path, engine: str) -> None:
        self.yarnfit, self.folder, self.engine, self.scene = yarnfit, folder, engine, folder / "scene.toml"

    def command(self, *words: Any) -> str:
        done = subprocess.run([self.yarnfit, *map(str, words)], check=False, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def ours(self, *assignments: str) -> Frames:
        """With the start."""
        out = self.folder / "ours.npy"
        self.command("simulate", self.scene, "--out", out, *(f"--set={change}" for change in assignments))
        return np.load(out)

    def start(self) -> tuple[Frames, Any]:
        """The nodes at rest, and the triangles."""
        out, unmoved = Path(tempfile.mkdtemp(dir=self.folder)), ["time={frame=1e-6, frames=1}", "cloth.start='flat'"]
        self.command("simulate", self.scene, "--out", out, *(f"--set={change}" for change in unmoved))
        lines = [line.split() for line in (out / "frame_0000.obj").read_text().splitlines()]
        faces = [[int(word.split("/")[0]) - 1 for word in line[1:]] for line in lines if line[:1] == ["f"]]
        return self.ours(*unmoved)[0], np.array(faces)

    def export(self) -> Path:
        out = self.folder / ENGINES[self.engine][0]
        self.command("export", self.scene, "--to", self.engine, "--out", out)
        return out

    def theirs(self, seconds: float) -> Frames:
        """Without the start."""
        return ENGINES[self.engine][1](self.export(), self.start()[0], round(seconds * RATE))

    def write_still(self, preset: str, text: str) -> None:
        """A scene whose air brings it to rest within a second."""
        weight = json.loads(self.command("export", preset, "--to", "sheet"))["weight"]
        self.scene.write_text(f"material = '{preset}'\n{text}air = {{ tangent_drag = {12 * weight} }}\n")

    def sink(self, name: str) -> Result:
        """How far the hem has come down at rest (mm)."""
        start = self.start()[0]
        reach = start[:, 1] - start[:, 2]
        hem = reach > reach.max() - 1e-6
        ends = self.theirs(1.2)[-20:].mean(axis=0), self.ours("cloth.start='settled'", "time={frame=0.01, frames=1}")[0]
        theirs, ours = (1e3 * float((start - end)[hem, 2].mean()) for end in ends)
        return name, theirs, ours, (0.05 if self.engine == "mujoco" else 0.15) * ours


def hang(bench: Bench, preset: str) -> Result:
    bench.write_still(preset, "cloth = { size = [0.3, 0.6], grid = [9, 17] }\n" + TOP)
    return bench.sink("hang (mm)")


def bias_hang(bench: Bench, preset: str) -> Result:
    bench.write_still(preset, "cloth = { size = [0.2, 0.6], cell = 0.025, grain = 45 }\n" + TOP)
    return bench.sink("bias hang (mm)")


def cantilever(bench: Bench, preset: str) -> Result:
    length = 2 * json.loads(bench.command("lab", "cantilever", preset, "--json"))["bending_length"]
    cloth = f"cloth = {{ size = [{length / 2}, {length}], grid = [7, 13], {LEVEL} }}\n"
    bench.write_still(preset, cloth + "grip = [{ edges = ['top'], clamp = true }]\n")
    return bench.sink("cantilever (mm)")


def shadow(points: Frames, triangles: Any) -> float:
    """The area (m²) that the cloth covers from above, with the disc."""
    pixel = SPECIMEN / 300
    # Shifted, so that no sample lies on an edge.
    across, down = np.meshgrid(*[(np.arange(-310, 311) + shift) * pixel for shift in (0.21, 0.37)], indexing="ij")
    covered = np.hypot(across, down) <= DISC
    for corners in points[triangles][:, :, :2]:
        low, high = (corners.min(axis=0) // pixel + 309).astype(int), (corners.max(axis=0) // pixel + 312).astype(int)
        box = np.s_[low[0] : high[0], low[1] : high[1]]
        sides = zip(corners, np.roll(corners, 1, axis=0) - corners, strict=True)
        lefts = np.array([way[0] * (down[box] - at[1]) > way[1] * (across[box] - at[0]) for at, way in sides])
        covered[box] |= lefts.all(axis=0) | ~lefts.any(axis=0)
    return float(covered.sum() * pixel**2)


def waved(flat: Frames, folds: int) -> Frames:
    """A shallow cone with waves. A drape has many rests, and the lab's starts like this to find a real one."""
    radius, angle = np.hypot(flat[:, 0], flat[:, 1]), np.arctan2(flat[:, 1], flat[:, 0])
    beyond, droop = np.maximum(radius - DISC, 0), 0.5 + 1.1 / folds * np.cos(folds * angle + 0.3)
    hanging = beyond**2 / (beyond + 0.01)
    radius -= hanging * (1 - np.cos(droop))
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), -hanging * np.sin(droop)])


def drape(bench: Bench, preset: str) -> Result:
    ours = json.loads(bench.command("lab", "drape", preset, "--json"))
    cloth = f"cloth = {{ circle = {2 * SPECIMEN}, cell = 0.01, {LEVEL}, start = 'flat' }}\n"
    disc = f"grip = [{{ around = {{ center = [0, 0, 0], radius = {DISC} }}, clamp = true }}]\n"
    bench.write_still(preset, cloth + disc)
    flat, triangles = bench.start()
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in waved(flat, ours["folds"]))
    (bench.folder / "waved.obj").write_text(vertices + "f 1 2 3\n")
    bench.write_still(preset, cloth.replace("flat", "waved.obj") + disc)
    theirs = (shadow(bench.theirs(1.0)[-1], triangles) / np.pi - DISC**2) / (SPECIMEN**2 - DISC**2)
    return "drape coefficient", theirs, ours["coefficient"], 0.08


def period(frames: Frames) -> float:
    """From the first and the last time that the cloth's middle passes under its grip (s)."""
    swing = frames[:, :, 1].mean(axis=1)
    passes = np.flatnonzero(swing[:-1] * swing[1:] < 0)
    times = (passes + swing[passes] / (swing[passes] - swing[passes + 1])) / RATE
    return float(2 * (times[-1] - times[0]) / (len(times) - 1))


def swing(bench: Bench, preset: str) -> Result:
    cloth = "cloth = { size = [0.3, 0.4], grid = [10, 13], down = [0, 0.25, -1] }\n"
    bench.scene.write_text(f"material = '{preset}'\ntime = {{ frame = {1 / RATE}, frames = {2 * RATE} }}\n{cloth}{TOP}")
    ours = period(bench.ours()[1:])
    return "swing's period (s)", period(bench.theirs(2.0)), ours, 0.03 * ours


def in_a_robots_model(bench: Bench) -> Iterator[Result]:
    """The fold, included in a model that has defaults and joints of its own."""
    bench.scene.write_text(FOLD.read_text())
    robot, ours = bench.folder / "robot.xml", bench.ours()
    robot.write_text(f"""<mujoco>
        <compiler angle="radian"/><default><joint damping="5" armature="1" range="-1 1"/></default>
        <worldbody><body name="arm" pos="-1 0 1"><joint/><geom size="0.1"/></body></worldbody>
        <include file="{bench.export().name}"/></mujoco>""")
    misses = in_mujoco(robot, ours[0], len(ours) - 1)[-1] - ours[-1]
    yield "a towel's fold, RMS distance at its end (mm)", 1e3 * float(np.sqrt((misses**2).sum(axis=1).mean())), 0, 10


def falls(bench: Bench) -> Iterator[Result]:
    bench.scene.write_text("material = 'cotton'\ncloth = { size = [0.4, 0.4], grid = [5, 5] }\n")
    start = bench.start()[0]
    for rate in (24, 25, 30, 60):
        fallen = float((start - in_blender(bench.export(), start, rate, rate)[-1])[:, 2].mean())
        yield f"a second's fall at {rate} frames a second (m)", fallen, 4.905, 0.03


TESTS = [hang, bias_hang, cantilever, drape, swing]
OWN_TESTS: dict[str, list[Callable[[Bench], Iterator[Result]]]] = {"mujoco": [in_a_robots_model], "blender": [falls]}


def results(bench: Bench) -> Iterator[Result]:
    for test in TESTS:
        for preset in PRESETS:
            name, theirs, ours, allowed = test(bench, preset)
            yield f"{preset}, {name}", theirs, ours, allowed
    for own_test in OWN_TESTS.get(bench.engine, []):
        yield from own_test(bench)


def main(yarnfit: str, *engines: str) -> int:
    failures = 0
    for engine in engines:
        with tempfile.TemporaryDirectory() as folder:
            for name, theirs, ours, allowed in results(Bench(yarnfit, Path(folder), engine)):
                passes = abs(theirs - ours) <= allowed
                failures += not passes
                print(f"{engine}, {name}: {theirs:.4g} against {ours:.4g} {'ok' if passes else 'FAILED'}", flush=True)
    return 1 if failures or not engines else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
