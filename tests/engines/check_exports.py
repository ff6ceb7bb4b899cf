"""Loads exports in the real engines, and compares their stretch and sag at rest with yarnfit's.

Usage: check_exports.py YARNFIT mujoco|newton|blender...
"""

import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

FABRIC = "material.fabric = {{ weight = 200, threads_per_cm = 20, stretch = {}, bend = {}, shear = {} }}\n"
AT_REST = "time = { frame = 0.01, frames = 1, substeps = 1 }\ncloth.start = 'settled'\n"
# No engine holds a slope, so two rows are pinned on both sides.
TWO_ROWS = f"grip = [{{ nodes = {[[row, column] for row in (0, 1) for column in range(9)]} }}]\n"
HANGING = "cloth.size = [0.5, 1]\ncloth.grid = [17, 33]\ngrip = [{ edges = ['top'] }]\n"
LEVEL = "cloth.size = [0.1, 0.2]\ncloth.grid = [9, 17]\ncloth.down = [0, 1, 0]\n" + TWO_ROWS
# A name, a scene, the height at which its hem starts, and the share by which an engine may differ.
CASES = [
    ("stretch, soft shear", FABRIC.format(100, 1e-5, 5) + HANGING, -1.0, 0.05),
    ("stretch, stiff shear", FABRIC.format(300, 1e-5, 150) + HANGING, -1.0, 0.05),
    ("sag", FABRIC.format(1000, 2e-2, 100) + LEVEL, 0.0, 0.2),
]


def hem_in_mujoco(export: Path) -> float:
    import mujoco

    model = mujoco.MjModel.from_xml_path(str(export))
    data = mujoco.MjData(model)
    for _ in range(1500):
        mujoco.mj_step(model, data)
        data.qvel *= 0.95
    # Its nodes go down each column, so the middle column ends at the hem.
    rows = 33 if model.nflexvert > 200 else 17
    return float(data.flexvert_xpos[model.nflexvert // 2 + rows // 2][2])


def hem_in_newton(export: Path) -> float:
    module = runpy.run_path(str(export))
    points = module["run"](6.0, step=1 / 60, iterations=20)
    return float(points[-1 - module["CLOTH"]["grid"][0] // 2][2])


def hem_in_blender(export: Path) -> float:
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    module = runpy.run_path(str(export))
    cloth, heights = module["add_cloth"](), []
    for frame in range(1, 73):
        bpy.context.scene.frame_set(frame)
        vertices = cloth.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
        heights.append(vertices[len(vertices) - 1 - module["CLOTH"]["grid"][0] // 2].co.z)
    return float(sum(heights[24:]) / len(heights[24:]))


ENGINES: dict[str, tuple[str, Callable[[Path], float]]] = {
    "mujoco": ("cloth.xml", hem_in_mujoco),
    "newton": ("cloth.py", hem_in_newton),
    "blender": ("cloth.py", hem_in_blender),
}


def main(yarnfit: str, *engines: str) -> int:
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        scene, rest = Path(folder, "scene.toml"), Path(folder, "rest.csv")
        for name, text, start, allowed in CASES:
            scene.write_text(AT_REST + text)
            subprocess.run([yarnfit, "simulate", scene, "--out", rest], check=True, capture_output=True)
            ours = start - float(rest.read_text().splitlines()[-1].split(",")[-1])
            for engine in engines:
                export = Path(folder, ENGINES[engine][0])
                command = [yarnfit, "export", str(scene), "--to", engine, "--out", str(export)]
                subprocess.run(command, check=True, capture_output=True)
                theirs = start - ENGINES[engine][1](export)
                passes = abs(theirs / ours - 1) <= allowed
                failures += not passes
                figures = f"{1e3 * theirs:.3f} mm against {1e3 * ours:.3f} mm ({theirs / ours - 1:+.1%})"
                print(f"{engine}, {name}: {figures} {'ok' if passes else 'FAILED'}", flush=True)
    return 1 if failures or not engines else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
