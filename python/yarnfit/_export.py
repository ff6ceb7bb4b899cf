"""Hands a material to another engine."""

import os

from . import _native
from ._arrays import PathLike
from ._errors import warn
from ._scene import Material, Scene


def export(source: Scene | Material | PathLike, target: str, path: PathLike | None = None) -> str:
    """The text for a `target`: `sheet`, `mujoco`, `newton`, `blender` or `u3m`. What that cannot hold is warned of.

    Args:
        source: A scene, a material, a preset's name or the file of either. A material becomes a square metre that
            hangs by its top edge.
        target: The engine.
        path: A file to write the text to as well. For `u3m` the text is the physics, which goes beside a `.u3m`.
    """
    if isinstance(source, Material):
        source = Scene._of(_native.Scene.of_material("cotton")).replace(material=source)
    inner = source._inner if isinstance(source, Scene) else _native.Scene.of_material(os.fspath(source))
    text, dropped = _native.export(inner, target, path)
    warn(f"{target} drops {part}" for part in dropped)
    return text
