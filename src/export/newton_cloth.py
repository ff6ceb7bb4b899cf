"""A cloth for Newton's Style3D solver, written by yarnfit. Call `add_cloth(builder)`, or run this file."""

# Newton drops:
# DROPPED

import itertools
import json
from collections.abc import Iterator
from typing import Any

import newton
import numpy as np
import warp as wp
from newton.solvers import SolverStyle3D, style3d

# SI units. Pairs are [warp, weft]; sizes are [across, down]. Points beyond the first `nodes` hold a clamp's slope.
CLOTH = json.loads("{}")

# Style3D keeps this share of every velocity in a step.
KEPT = 0.998
# A hinge is three times as stiff as its number in a cylinder, and 2.4 times in a strip that is free to twist.
HINGE = 2.7
# In s. With longer steps, Style3D's iterations hold the cloth back.
STEP = CLOTH["step"]


def add_cloth(builder: newton.ModelBuilder) -> None:
    """Adds the cloth, row by row. The builder needs `SolverStyle3D.register_custom_attributes`."""
    (warp_stretch, weft_stretch, shear), (warp_bend, weft_bend) = CLOTH["membrane"], CLOTH["bend"]
    first = builder.particle_count
    style3d.add_cloth_mesh(
        builder,
        pos=wp.vec3(),
        rot=wp.quat_identity(),
        vel=wp.vec3(),
        vertices=CLOTH["points"],
        indices=np.ravel(CLOTH["triangles"]).tolist(),
        panel_verts=np.reshape(CLOTH["flats"], (-1, 2)).tolist(),
        panel_indices=list(range(3 * len(CLOTH["triangles"]))),
        density=CLOTH["weight"],
        tri_aniso_ke=wp.vec3(weft_stretch, warp_stretch, shear),
        # A hinge along the warp bends the weft.
        edge_aniso_ke=wp.vec3(weft_bend, warp_bend, (warp_bend + weft_bend) / 2) / HINGE,
        particle_radius=CLOTH["thickness"] / 2,
    )
    for node, area in enumerate(CLOTH["areas"]):
        builder.particle_mass[first + node] = CLOTH["weight"] * area
    if start := CLOTH["start"]:
        for node, (shift, velocity) in enumerate(zip(start["shifts"], start["velocities"], strict=True), first):
            builder.particle_q[node] = wp.vec3(builder.particle_q[node]) + wp.vec3(shift)
            builder.particle_qd[node] = wp.vec3(velocity)
    for node in CLOTH["held"]:
        builder.particle_flags[first + node] &= ~newton.ParticleFlags.ACTIVE


def add_obstacles(builder: newton.ModelBuilder) -> list[int]:
    """Adds each obstacle on a body of its own, and returns those. Set `model.soft_contact_mu` to 1."""
    bodies = []
    for solid in CLOTH["obstacles"]:
        body = builder.add_body(xform=wp.transform(solid["centre"], wp.quat_identity()), is_kinematic=True)
        # Newton takes the root of the product of the two frictions.
        cfg = newton.ModelBuilder.ShapeConfig(mu=solid["friction"] ** 2)
        axis = wp.vec3(solid.get("normal", solid.get("end", [0, 0, 1])))
        turned = wp.transform(wp.vec3(), wp.quat_between_vectors(wp.vec3(0, 0, 1), wp.normalize(axis)))
        if solid["shape"] == "plane":
            builder.add_shape_plane(body=body, xform=turned, width=0, length=0, cfg=cfg)
        elif solid["shape"] == "sphere":
            builder.add_shape_sphere(body, radius=solid["radius"], cfg=cfg)
        elif solid["shape"] == "capsule":
            builder.add_shape_capsule(body, xform=turned, radius=solid["radius"], half_height=wp.length(axis), cfg=cfg)
        elif solid["shape"] == "box":
            hx, hy, hz = np.array(solid["size"]) / 2
            builder.add_shape_box(body, hx=hx, hy=hy, hz=hz, cfg=cfg)
        else:
            builder.add_shape_mesh(body, mesh=newton.Mesh(solid["vertices"], np.ravel(solid["triangles"])), cfg=cfg)
        bodies.append(body)
    return bodies


def along(path: list[list[float]], time: float) -> Any:
    """The displacement at a time."""
    times, *axes = np.transpose(path or [[0, 0, 0, 0]])
    return np.array([np.interp(time, times, axis) for axis in axes])


def move_grip(state: newton.State, grip: int, displacement: Any, first: int = 0) -> None:
    """Puts a grip this far from its start. `first` is the number of particles that came before the cloth."""
    held, points = np.array(CLOTH["grips"][grip]["points"], int), state.particle_q.numpy()
    points[first + held] = np.array([CLOTH["points"][point] for point in held]).reshape(-1, 3) + displacement
    state.particle_q.assign(points)


def push_by_air(state: newton.State, triangles: Any) -> None:
    """Sets the forces of the air, on a model that has only this cloth's particles."""
    points, air = state.particle_q.numpy(), CLOTH["air"]
    first, second, third = points[triangles.T]
    normals = np.zeros_like(points)
    np.add.at(normals, triangles, np.cross(second - first, third - first)[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    airspeed = np.array(air["wind"]) - state.particle_qd.numpy()
    through = (airspeed * normals).sum(axis=1, keepdims=True)
    pressure = air["normal_drag"] * abs(through) * through * normals
    pressure += air["tangent_drag"] * (airspeed - through * normals)
    state.particle_f.assign((pressure * np.array(CLOTH["areas"])[:, None]).astype(np.float32))


def advance(step: float = STEP, iterations: int = 10) -> Iterator[Any]:
    """Runs the scene for ever, and yields the nodes after each step."""
    builder = newton.ModelBuilder()
    SolverStyle3D.register_custom_attributes(builder)
    add_cloth(builder)
    bodies, model = add_obstacles(builder), builder.finalize()
    model.set_gravity(CLOTH["gravity"])
    model.soft_contact_mu = 1.0
    solver = SolverStyle3D(model, config=SolverStyle3D.Config(iterations=iterations))
    pipeline = newton.CollisionPipeline(model) if bodies or CLOTH["self_contact"] else None
    contacts = pipeline.contacts() if pipeline else None
    if pipeline:
        solver.collision.radius = CLOTH["thickness"] * CLOTH["self_contact"]
    else:
        solver.collision = None
    state, following, control, triangles = model.state(), model.state(), model.control(), np.array(CLOTH["triangles"])
    for time in itertools.count(step + (CLOTH["start"]["time"] if CLOTH["start"] else 0), step):
        for index, grip in enumerate(CLOTH["grips"]):
            if grip["path"] and grip["holds_at_start"]:
                move_grip(state, index, along(grip["path"], time))
        if pipeline:
            if bodies:
                places = [[*(solid["centre"] + along(solid["path"], time)), 0, 0, 0, 1] for solid in CLOTH["obstacles"]]
                following.body_q.assign(np.array(places, np.float32))
            pipeline.collide(state, contacts)
        push_by_air(state, triangles)
        solver.step(state, following, control, contacts, step)
        following.particle_qd.assign(following.particle_qd.numpy() / KEPT)
        state, following = following, state
        yield state.particle_q.numpy()[: CLOTH["nodes"]].copy()


def run(seconds: float, step: float = STEP, iterations: int = 10) -> list[list[float]]:
    """Where the nodes are after some time."""
    steps = max(round(seconds / step), 1)
    points: list[list[float]] = next(itertools.islice(advance(step, iterations), steps - 1, None)).tolist()
    return points


if __name__ == "__main__":
    print("After 1 s the last node is at", run(1.0)[-1])
