"""A fabric lab's standard tests, on a simulated material. Angles are in degrees from the warp, and lengths in m."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, PathLike, shaped
from ._errors import warn
from ._result import Result
from ._scene import Material

__all__ = ["Cantilever", "Drape", "DrapePhoto", "Lab", "Strip", "cantilever", "drape", "measure", "photo", "strip"]


@dataclass(frozen=True)
class Drape:
    """A round specimen that hangs over a disc."""

    coefficient: float
    """The share of the overhanging ring that its shadow still covers."""
    folds: int


@dataclass(frozen=True)
class DrapePhoto:
    """What a photo of a real drape shows."""

    coefficient: float | None
    """As that of a `Drape`, if the photo's scale is known."""
    folds: int


@dataclass(frozen=True)
class Cantilever:
    """A strip that is pushed over an edge."""

    angle: float
    bending_length: float
    rigidity: float
    """In N·m."""


@dataclass(frozen=True, eq=False)
class Strip:
    """The force curve of a strip between two clamps, in the order travelled."""

    angle: float
    width: float
    gauge: float
    displacement: Floats
    force: Floats
    """In newtons."""


def _drape(keys: dict[str, Any]) -> Drape:
    return Drape(keys["coefficient"], keys["folds"])


def _cantilever(keys: dict[str, Any]) -> Cantilever:
    return Cantilever(keys["angle"], keys["bending_length"], keys["rigidity"])


def _strip(keys: dict[str, Any]) -> Strip:
    return Strip(keys["angle"], keys["width"], keys["gauge"], np.array(keys["displacement"]), np.array(keys["force"]))


class Lab(Result):
    """What `measure` returns. A notebook shows it as its page."""

    drape: Drape
    cantilevers: list[Cantilever]
    strips: list[Strip]

    def __init__(self, inner: _native.Lab) -> None:
        super().__init__(inner)
        results = json.loads(inner.results())
        self.drape = _drape(results["drape"])
        self.cantilevers = [_cantilever(keys) for keys in results["cantilevers"]]
        self.strips = [_strip(keys) for keys in results["strips"]]

    def _repr_html_(self) -> str:
        return self._framed("lab.html")


def _inner(material: Material | PathLike) -> _native.Material:
    if isinstance(material, Material):
        return material._inner
    is_name = isinstance(material, str) and material.isalpha() and not Path(material).is_file()
    return _native.Material.preset(str(material)) if is_name else _native.Material.load(material)


def measure(material: Material | PathLike) -> Lab:
    """Runs all the tests, on a material, a preset's name or a file."""
    return Lab(_native.Lab.measure(_inner(material)))


def drape(material: Material | PathLike, *, specimen: float = 0.30, disc: float = 0.18) -> Drape:
    """Cusick's drape test (ISO 9073-9), with these diameters."""
    return _drape(json.loads(_native.drape(_inner(material), specimen, disc)))


def cantilever(material: Material | PathLike, angle: float = 0.0) -> Cantilever:
    """Peirce's cantilever test."""
    return _cantilever(json.loads(_native.cantilever(_inner(material), angle)))


def strip(
    material: Material | PathLike, to: ArrayLike, *, angle: float = 0.0, width: float = 0.05, gauge: float = 0.2
) -> Strip:
    """Moves one clamp from 0 `to` a displacement, or to each of several in turn."""
    targets = shaped("to", np.atleast_1d(to), targets=None).tolist()
    return _strip(json.loads(_native.strip(_inner(material), angle, width, gauge, targets)))


def photo(path: PathLike, *, specimen: float = 0.30, disc: float = 0.18, pixel: float | None = None) -> DrapePhoto:
    """Reads a drape from a photo. Without the size of a `pixel`, the cover on the disc gives the scale."""
    keys = json.loads(_native.photo(path, specimen, disc, pixel))
    warn(keys.get("warnings", []))
    return DrapePhoto(keys["coefficient"], keys["folds"])
