"""Runs an exported scene in its engine. Each function returns the nodes after every frame, in yarnfit's order."""

import itertools
import math
import runpy
from pathlib import Path
from typing import Any

import numpy as np

RATE = 50
Frames = Any


def in_mujoco(export: Path, start: Frames, frames: int) -> Frames:
    """Steps the model as a user would, and moves its mocap bodies along the paths that it has."""
    import mujoco

    model = mujoco.MjModel.from_xml_path(str(export))
    data, found = mujoco.MjData(model), []
    mujoco.mj_forward(model, data)
    order = np.linalg.norm(start[:, None] - data.flexvert_xpos, axis=2).argmin(axis=1)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, model.key("cloth_start").id)
    paths = [model.numeric(index) for index in range(model.nnumeric)]
    for frame in range(1, frames + 1):
        while data.time < frame / RATE - 1e-9:
            for path in paths:
                body, (times, *axes) = model.body(path.name), path.data.reshape(-1, 4).T
                moved = [np.interp(data.time + model.opt.timestep, times, axis) for axis in axes]
                data.mocap_pos[body.mocapid] = body.pos + moved
            mujoco.mj_step(model, data)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_flex(model, data)
        found.append(data.flexvert_xpos[order])
    if data.warning.number.any():
        raise RuntimeError(f"MuJoCo warns of {export}")
    return np.array(found)


def in_newton(export: Path, start: Frames, frames: int) -> Frames:
    module = runpy.run_path(str(export))
    count = math.ceil(1 / (RATE * module["STEP"]))
    steps = module["advance"](step=1 / (count * RATE))
    return np.array(list(itertools.islice(steps, count - 1, count * frames, count)), float)


def in_blender(export: Path, start: Frames, frames: int, rate: int = RATE) -> Frames:
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = rate
    cloth, found = runpy.run_path(str(export))["add_cloth"](), []
    for frame in range(1, frames + 2):
        bpy.context.scene.frame_set(frame)
        vertices = cloth.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
        found.append([vertex.co[:] for vertex in vertices][: len(start)])
    return np.array(found[1:])


# With the name of the file that each reads.
ENGINES = {"mujoco": ("cloth.xml", in_mujoco), "newton": ("cloth.py", in_newton), "blender": ("cloth.py", in_blender)}
