"""Scenes and materials, which have the keys of their files."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import PathLike
from ._errors import warn


@dataclass(frozen=True)
class Sheet:
    """A material as a continuous sheet. Pairs are (warp, weft)."""

    weight: float
    """In kg/m²."""
    threads_per_cm: tuple[float, float]
    stretch: tuple[float, float]
    """In N/m."""
    bend: tuple[float, float]
    """In N·m."""
    shear: float
    """In N/m."""
    twist: float | None = None
    """The stiffness against twist, as a share of a plate's."""


def _keys(text: str) -> dict[str, Any]:
    return {key: value for key, value in tomllib.loads(text).items() if key != "version"}


def _document(keys: Mapping[str, Any] | None, keywords: dict[str, Any]) -> str:
    if not isinstance(keys, Mapping | None):
        raise TypeError(f"keys: must be a dict, not {type(keys).__name__}; `load` reads a file")
    return _native.toml_document({**(keys or {}), **keywords})


def _assignments(changes: Mapping[str, Any]) -> list[str]:
    return [f"{key}={_native.toml_value(key, value)}" for key, value in changes.items()]


class Material:
    """What a cloth is made of. It never changes.

    It takes the keys of a material file, as a dict or as keywords:

        Material(fabric=dict(weight=200, threads_per_cm=20, stretch=600, bend=2e-5, shear=30), damping=0.01)
    """

    def __init__(self, keys: Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self._inner = _native.Material.of_keys(_document(keys, keywords))

    @classmethod
    def _of(cls, inner: _native.Material) -> Self:
        material = cls.__new__(cls)
        material._inner = inner
        return material

    @classmethod
    def preset(cls, name: str) -> Self:
        """One of `silk`, `flannel`, `leather`, `cotton` and `denim`."""
        return cls._of(_native.Material.preset(name))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Reads a material file, such as a fit's `material.toml`."""
        return cls._of(_native.Material.load(path))

    @classmethod
    def typical(cls, weight: float) -> Self:
        """What real fabrics of this weight (g/m²) are like."""
        return cls._of(_native.Material.typical(weight))

    @property
    def sheet(self) -> Sheet:
        """The continuous sheet that it amounts to."""
        keys: dict[str, Any] = json.loads(self._inner.sheet())
        keys.update({key: tuple(pair) for key, pair in keys.items() if isinstance(pair, list)})
        return Sheet(**keys)

    def to_toml(self) -> str:
        """The text of its file."""
        return self._inner.to_toml()

    def to_dict(self) -> dict[str, Any]:
        """The keys of its file."""
        return _keys(self.to_toml())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Material) and self.to_toml() == other.to_toml()

    def __hash__(self) -> int:
        return hash(self.to_toml())

    def __repr__(self) -> str:
        return f"Material({self.to_dict()})"

    def __getstate__(self) -> str:
        return self.to_toml()

    def __setstate__(self, text: str) -> None:
        self._inner = _native.Material.of_keys(text)


class Scene:
    """A cloth, its material, what holds and pushes it, and what to estimate. It never changes.

    It takes the keys of a scene file, as a dict or as keywords. Arrays serve as lists, and a `Material` as a
    table. Paths are relative to the working directory.

        Scene(material="cotton", cloth=dict(size=[0.4, 0.6], grid=[9, 13]), grip=[dict(edges=["top"])])
    """

    _device = "cpu"

    def __init__(self, keys: Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self._inner = _native.Scene.of_keys(_document(keys, keywords))
        warn(self._inner.warnings())

    @classmethod
    def _of(cls, inner: _native.Scene, device: str = "cpu") -> Self:
        scene = cls.__new__(cls)
        scene._inner, scene._device = inner, device
        return scene

    @classmethod
    def _read(cls, inner: _native.Scene) -> Self:
        warn(inner.warnings())
        return cls._of(inner)

    @classmethod
    def load(cls, path: PathLike, changes: Mapping[str, Any] | None = None, /, **keywords: Any) -> Self:
        """Reads a scene file, with changes as `replace` takes them.

        Where there is no such file, `banner`, `cape`, `curtain`, `skirt` and `swatch` are built in.
        """
        return cls._read(_native.Scene.load(path, _assignments({**(changes or {}), **keywords})))

    @classmethod
    def from_toml(cls, text: str) -> Self:
        """Reads the text of a scene file."""
        return cls._read(_native.Scene.from_toml(text))

    def replace(self, changes: Mapping[str, Any] | None = None, /, **keywords: Any) -> Self:
        """A copy with other values at some dotted keys: `scene.replace({"air.wind.y": 2}, material="silk")`."""
        inner = self._inner.assign(_assignments({**(changes or {}), **keywords}))
        warn(inner.warnings(), known=self._inner.warnings())
        return self._of(inner, self._device)

    def sensing(self) -> Self:
        """A copy in which every grip measures its force."""
        return self._of(self._inner.sensing(), self._device)

    def on(self, device: str) -> Self:
        """A copy that runs on `cpu`, `cuda` or, for a second GPU, `cuda:1`."""
        return self._of(self._inner.on(device), device)

    def value(self, key: str) -> float:
        """The number at one of `parameter_keys`."""
        return self._inner.value(key)

    @property
    def parameter_keys(self) -> list[str]:
        """The dotted keys of all numbers that have gradients."""
        return self._inner.parameter_keys()

    @property
    def material(self) -> Material:
        """What the cloth is made of."""
        return Material._of(self._inner.material())

    @property
    def grid(self) -> tuple[int, int]:
        """(columns, rows). A node's number is row × columns + column. A cut piece or a garment is one row."""
        return self._inner.grid()

    @property
    def triangles(self) -> NDArray[np.intp]:
        """The numbers of each triangle's nodes: (triangles, 3)."""
        return np.array(self._inner.triangles(), np.intp).reshape(-1, 3)

    def to_toml(self) -> str:
        """The text of a file that needs no other."""
        return self._inner.to_toml()

    def to_dict(self) -> dict[str, Any]:
        """The keys of that file."""
        return _keys(self.to_toml())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scene) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash(self.__getstate__())

    def __repr__(self) -> str:
        return f"<Scene of {self.grid[0]} × {self.grid[1]} nodes, on {self._device}>"

    def __getstate__(self) -> tuple[str, str]:
        return self.to_toml(), self._device

    def __setstate__(self, state: tuple[str, str]) -> None:
        text, self._device = state
        self._inner = _native.Scene.of_keys(text).on(self._device)


def as_scene(scene: Scene | PathLike) -> Scene:
    """A scene as it is, or that of a file."""
    if not isinstance(scene, Scene | str | os.PathLike):
        raise TypeError(f"scene: must be a Scene or a file's path, not {type(scene).__name__}")
    return scene if isinstance(scene, Scene) else Scene.load(scene)
