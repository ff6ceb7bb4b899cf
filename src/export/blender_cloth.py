"""A cloth for Blender, written by yarnfit. Run this file in Blender, or call `set_material` on a mesh of your own."""

# Blender drops:
# DROPPED

import json
import math
import statistics
from typing import Any

import bpy
from mathutils import Matrix, Vector

# SI units. Pairs are [warp, weft]; sizes are [across, down]. Points beyond the first `nodes` hold a clamp's slope.
CLOTH = json.loads("{}")

# Blender's cloth counts time in units of 1 / sqrt(1000) s.
TIME_UNITS_SQUARED = 1000
# Blender adds its steps up in single precision. Only with a power of two of them, in a frame that is a whole
# number of these ticks, does it not take one too many.
TICK = 1 / 4096
LEAST_STEPS = 16
# Its frictions are in percent, up to this.
MOST_FRICTION = 80
# The sine times the cosine of the angle from a yarn, from which an edge is on the bias.
ON_THE_BIAS = 0.1
# A hinge that is stiffer than this many times the usual one would need more steps.
MOST_STIFFENING = 8


def frame_seconds() -> float:
    render = bpy.context.scene.render
    return float(render.fps_base / render.fps)


def cell_of(mesh: bpy.types.Mesh) -> float:
    """The side of a square with a usual quad's area."""
    return math.sqrt(statistics.median(face.area * 2 / (len(face.vertices) - 2) for face in mesh.polygons))


def set_material(cloth: bpy.types.Object, stiffnesses: list[float] = CLOTH["for_squares"]) -> bpy.types.Modifier:
    """Adds a cloth modifier. Its numbers hold for this frame rate and one size of cell, so the quads should be even."""
    mesh, (stretch, bend), weight = cloth.data, stiffnesses, CLOTH["weight"]
    area = sum(face.area for face in mesh.polygons)
    quads, cell = sum(len(face.vertices) - 2 for face in mesh.polygons) / 2, cell_of(mesh)
    modifier = cloth.modifiers.new("Cloth", "CLOTH")
    settings = modifier.settings
    settings.mass = weight * area / len(mesh.vertices)
    # The shear springs are diagonals that do not resist compression, so on the bias one carries the whole load.
    diagonal = 2 / (1 / CLOTH["shear"] + sum(1 / along for along in CLOTH["stretch"]))
    # Both resist stretch too.
    along_edges = (stretch + math.hypot(stretch, 2 * diagonal)) / 2 - diagonal
    # A spring on the rim counts in full, though it stands for half a cell.
    along_edges *= 2 * quads / len(mesh.edges)
    # Blender divides a stiffness by the mean length of the edges.
    lengths = [math.dist(*(mesh.vertices[end].co for end in edge.vertices)) for edge in mesh.edges]
    unit = sum(lengths) / len(lengths) / TIME_UNITS_SQUARED
    settings.tension_stiffness = settings.compression_stiffness = along_edges * unit
    settings.shear_stiffness = diagonal * unit
    settings.bending_model = "ANGULAR"
    settings.bending_stiffness = 20 * bend / cell**2 / TIME_UNITS_SQUARED
    per_time = 1 / math.sqrt(TIME_UNITS_SQUARED)
    settings.tension_damping = settings.compression_damping = along_edges * CLOTH["damping"] * per_time
    settings.shear_damping = diagonal * CLOTH["damping"] * per_time
    settings.bending_damping = 0
    settings.air_damping = 100 * CLOTH["linear_drag"] * area / len(mesh.vertices) * per_time
    settings.time_scale = round(frame_seconds() / per_time / TICK) * TICK
    # Bending is explicit, and needs steps shorter than its fastest vibration.
    fastest = 8 * math.sqrt(bend / weight) / cell**2
    settings.quality = 2 ** math.ceil(math.log2(max(LEAST_STEPS, fastest * frame_seconds())))
    touch = modifier.collision_settings
    touch.use_self_collision = CLOTH["self_contact"]
    touch.distance_min = touch.self_distance_min = CLOTH["thickness"] / 2
    touch.self_friction = min(100 * CLOTH["friction"], MOST_FRICTION)
    return modifier


def add_object(name: str, points: Any = None, faces: Any = None) -> bpy.types.Object:
    """A mesh, or without points an empty."""
    mesh = points and bpy.data.meshes.new(name)
    if mesh:
        mesh.from_pydata(points, [], faces)
    added = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(added)
    return added


def place(mover: bpy.types.Object, centre: list[float], path: list[list[float]]) -> None:
    """Puts it at its start, and gives it the keys of its path."""
    for time, *displacement in path:
        mover.location = Vector(centre) + Vector(displacement)
        mover.keyframe_insert("location", frame=bpy.context.scene.frame_start + time / frame_seconds())
    if path:
        curves = mover.animation_data.action.layers[0].strips[0].channelbags[0].fcurves
        for key in (key for curve in curves for key in curve.keyframe_points):
            key.interpolation = "LINEAR"
    mover.location = centre


def add_shape(name: str, solid: dict[str, Any]) -> bpy.types.Object:
    if solid["shape"] == "mesh":
        return add_object(name, solid["vertices"], solid["triangles"])
    axis = Vector(solid.get("normal", solid.get("end", [0, 0, 1])))
    if solid["shape"] == "plane":
        bpy.ops.mesh.primitive_plane_add(size=20 * max(CLOTH["size"]) + 2 * math.dist(solid["centre"], CLOTH["origin"]))
    elif solid["shape"] == "box":
        bpy.ops.mesh.primitive_cube_add(size=1, scale=solid["size"])
    else:
        # With an odd number of rings no vertex lies on the equator, so a capsule is its two halves drawn apart.
        bpy.ops.mesh.primitive_uv_sphere_add(radius=solid["radius"], ring_count=17)
    shape = bpy.context.active_object
    if solid["shape"] == "capsule":
        for vertex in shape.data.vertices:
            vertex.co.z += math.copysign(axis.length, vertex.co.z)
    shape.name, shape.rotation_euler = name, Vector([0, 0, 1]).rotation_difference(axis).to_euler()
    return shape


def add_obstacles() -> None:
    for index, solid in enumerate(CLOTH["obstacles"]):
        obstacle = add_shape(f"yarnfit obstacle {index}", solid)
        place(obstacle, solid["centre"], solid["path"])
        obstacle.modifiers.new("Collision", "COLLISION")
        obstacle.collision.thickness_outer = CLOTH["thickness"] / 2
        obstacle.collision.cloth_friction = min(100 * solid["friction"], MOST_FRICTION)
        obstacle.collision.use_culling = solid["shape"] != "mesh"


def soften_bias_rims(cloth: bpy.types.Object, settings: bpy.types.ClothSettings) -> None:
    """Blender makes every edge a yarn. One that lies on the rim across the yarns has to be half a diagonal instead."""
    slants: dict[frozenset[int], list[float]] = {}
    for corners, flat in zip(CLOTH["triangles"], CLOTH["flats"], strict=True):
        for end in range(3):
            across, down = Vector(flat[end]) - Vector(flat[end - 1])
            slant = abs(across * down) / (across**2 + down**2)
            slants.setdefault(frozenset([corners[end], corners[end - 1]]), []).append(slant)
    soft = {end for ends, (slant, *others) in slants.items() if slant > ON_THE_BIAS and not others for end in ends}
    cloth.vertex_groups.new(name="yarns").add(list(set(range(len(CLOTH["points"]))) - soft), 1, "REPLACE")
    settings.vertex_group_structural_stiffness, along_yarns = "yarns", settings.tension_stiffness
    settings.tension_stiffness = settings.compression_stiffness = min(settings.shear_stiffness / 2, along_yarns)
    settings.tension_stiffness_max = settings.compression_stiffness_max = along_yarns


def stiffen_narrow_hinges(cloth: bpy.types.Object, settings: bpy.types.ClothSettings) -> None:
    """Blender's hinge grows weaker as its faces get narrower, and a real one stiffer. Held faces do not bend."""
    mesh, held = cloth.data, set(CLOTH["held"])
    depths: dict[tuple[int, int], list[float]] = {}
    for face in mesh.polygons:
        for side in face.edge_keys:
            length = math.dist(*(mesh.vertices[end].co for end in side))
            depth = face.area / length * (2 if len(face.vertices) == 3 else 1)
            depths.setdefault(side, []).append(0 if held.issuperset(face.vertices) else depth)
    usual = cell_of(mesh)
    factors: dict[int, list[float]] = {}
    for side, pair in depths.items():
        if len(pair) == 2 and any(pair):
            lever = statistics.mean(depth for depth in pair if depth)
            for end in side:
                factors.setdefault(end, []).append(min(usual**2 / (lever * statistics.mean(pair)), MOST_STIFFENING))
    group = cloth.vertex_groups.new(name="narrow")
    for vertex, own in factors.items():
        group.add([vertex], (statistics.mean(own) - 1) / (MOST_STIFFENING - 1), "REPLACE")
    settings.vertex_group_bending = group.name
    settings.bending_stiffness_max = MOST_STIFFENING * settings.bending_stiffness
    settings.quality *= 2


def add_cloth() -> bpy.types.Object:
    """Adds the obstacles and the cloth, row by row. Each grip is an empty, which moves what it holds."""
    add_obstacles()
    cloth = add_object("yarnfit cloth", CLOTH["points"], CLOTH["faces"])
    bpy.context.scene.gravity = CLOTH["gravity"]
    cloth.vertex_groups.new(name="held").add(CLOTH["held"], 1, "REPLACE")
    for index, grip in enumerate(CLOTH["grips"]):
        hook = cloth.modifiers.new(f"Grip {index}", "HOOK")
        hook.object = add_object(f"yarnfit grip {index}")
        place(hook.object, grip["centre"], grip["path"])
        hook.vertex_indices_set(grip["points"])
        hook.falloff_type, hook.matrix_inverse = "NONE", Matrix.Translation(-Vector(grip["centre"]))
    modifier = set_material(cloth, CLOTH["for_these_cells"])
    modifier.settings.vertex_group_mass = "held"
    if not CLOTH["grid"]:
        soften_bias_rims(cloth, modifier.settings)
        stiffen_narrow_hinges(cloth, modifier.settings)
    return cloth


if __name__ == "__main__":
    add_cloth()
