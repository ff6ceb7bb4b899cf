"""A cloth for Newton's Style3D solver, written by yarnfit. Call `add_cloth(builder)`, or run this file."""

# Newton drops:
# DROPPED

import json

import newton
import numpy as np
import warp as wp
from newton.solvers import SolverStyle3D, style3d

# SI units. Pairs are [warp, weft]; sizes are [across, down].
CLOTH = json.loads("{}")


def add_cloth(builder: newton.ModelBuilder) -> None:
    """Adds the cloth, row by row. The builder needs `SolverStyle3D.register_custom_attributes`."""
    (columns, rows), (width, height) = CLOTH["grid"], CLOTH["size"]
    flat = [(x, y) for y in np.linspace(0, height, rows) for x in np.linspace(0, width, columns)]
    points = np.array(CLOTH["origin"]) + np.array(flat) @ np.array([CLOTH["across"], CLOTH["down"]])
    cells = [row * columns + column for row in range(rows - 1) for column in range(columns - 1)]
    corners = [cell + step for cell in cells for step in (0, 1, columns + 1, 0, columns + 1, columns)]
    (warp_stretch, weft_stretch), (warp_bend, weft_bend) = CLOTH["stretch"], CLOTH["bend"]
    first = builder.particle_count
    style3d.add_cloth_mesh(
        builder,
        pos=wp.vec3(),
        rot=wp.quat_identity(),
        vel=wp.vec3(),
        vertices=points.tolist(),
        indices=corners,
        panel_verts=flat,
        density=CLOTH["weight"],
        tri_aniso_ke=wp.vec3(weft_stretch, warp_stretch, CLOTH["shear"]),
        # A hinge along the warp bends the weft. Newton's hinge is three times as stiff as its number.
        edge_aniso_ke=wp.vec3(weft_bend, warp_bend, (warp_bend + weft_bend) / 2) / 3.0,
        particle_radius=0.1 * min(width / (columns - 1), height / (rows - 1)),
    )
    for node in CLOTH["held"]:
        builder.particle_flags[first + node] &= ~newton.ParticleFlags.ACTIVE


def run(seconds: float, step: float = 1 / 120, iterations: int = 10) -> list[list[float]]:
    """Where the nodes are after some time."""
    builder = newton.ModelBuilder()
    SolverStyle3D.register_custom_attributes(builder)
    add_cloth(builder)
    model = builder.finalize()
    model.set_gravity(CLOTH["gravity"])
    solver = SolverStyle3D(model, config=SolverStyle3D.Config(iterations=iterations))
    solver.collision = None
    state, following, control = model.state(), model.state(), model.control()
    for _ in range(round(seconds / step)):
        state.clear_forces()
        solver.step(state, following, control, None, step)
        state, following = following, state
    points: list[list[float]] = state.particle_q.numpy().tolist()
    return points


if __name__ == "__main__":
    print("After 1 s the last node is at", run(1.0)[-1])
