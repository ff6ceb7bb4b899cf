"""A cloth for Blender, written by yarnfit. Run this file in Blender, or call `set_material` on a mesh of your own."""

# Blender drops:
# DROPPED

import json
import math

import bpy

# SI units. Pairs are [warp, weft]; sizes are [across, down].
CLOTH = json.loads("{}")

# Blender's cloth counts time in units of 1 / sqrt(1000) s.
TIME_UNITS_SQUARED = 1000


def set_material(cloth: bpy.types.Object) -> bpy.types.Modifier:
    """Adds a cloth modifier. Blender's numbers hold for one cell size, so the mesh should be even quads."""
    mesh, scene = cloth.data, bpy.context.scene
    area = sum(face.area for face in mesh.polygons)
    cell = math.sqrt(area / len(mesh.polygons))
    stretch, bend, shear = CLOTH["stretch"][0], CLOTH["bend"][0], CLOTH["shear"]
    modifier = cloth.modifiers.new("Cloth", "CLOTH")
    settings = modifier.settings
    settings.mass = CLOTH["weight"] * area / len(mesh.vertices)
    # The shear springs are diagonals, which also resist stretch.
    along_edges = (stretch + math.hypot(stretch, 2 * shear)) / 2 - shear
    # A spring on the rim counts in full, though it stands for half a cell.
    along_edges *= 2 * len(mesh.polygons) / len(mesh.edges)
    settings.tension_stiffness = settings.compression_stiffness = along_edges * cell / TIME_UNITS_SQUARED
    settings.shear_stiffness = shear * cell / TIME_UNITS_SQUARED
    settings.bending_model = "ANGULAR"
    settings.bending_stiffness = 20 * bend / cell**2 / TIME_UNITS_SQUARED
    settings.tension_damping = settings.compression_damping = settings.shear_damping = 0
    settings.bending_damping = settings.air_damping = 0
    settings.time_scale = math.sqrt(TIME_UNITS_SQUARED) * scene.render.fps_base / scene.render.fps
    # Bending is explicit, and needs steps shorter than its fastest vibration.
    fastest = 8 * math.sqrt(bend / CLOTH["weight"]) / cell**2
    settings.quality = max(10, math.ceil(fastest * scene.render.fps_base / scene.render.fps))
    modifier.collision_settings.self_friction = CLOTH["friction"]
    return modifier


def add_cloth() -> bpy.types.Object:
    """Adds the cloth, row by row, with its held nodes pinned."""
    (columns, rows), (width, height) = CLOTH["grid"], CLOTH["size"]
    axes = list(zip(CLOTH["origin"], CLOTH["across"], CLOTH["down"], strict=True))
    flat = [(width * x / (columns - 1), height * y / (rows - 1)) for y in range(rows) for x in range(columns)]
    cells = [row * columns + column for row in range(rows - 1) for column in range(columns - 1)]
    mesh = bpy.data.meshes.new("yarnfit cloth")
    points = [[origin + across * x + down * y for origin, across, down in axes] for x, y in flat]
    mesh.from_pydata(points, [], [(cell, cell + columns, cell + columns + 1, cell + 1) for cell in cells])
    cloth = bpy.data.objects.new("yarnfit cloth", mesh)
    bpy.context.scene.collection.objects.link(cloth)
    bpy.context.scene.gravity = CLOTH["gravity"]
    cloth.vertex_groups.new(name="held").add(CLOTH["held"], 1, "REPLACE")
    set_material(cloth).settings.vertex_group_mass = "held"
    return cloth


if __name__ == "__main__":
    add_cloth()
