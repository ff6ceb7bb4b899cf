"""Estimates a scene's free values from takes and measurements."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any, TypeAlias, TypeVar

from . import _native
from ._arrays import PathLike, count
from ._errors import warn
from ._recording import Recording, as_recording
from ._result import Result
from ._scene import Material, Scene, as_scene

Takes: TypeAlias = Recording | PathLike | Iterable[Recording | PathLike]


@dataclass(frozen=True)
class Estimate:
    """One fitted value, in its key's unit."""

    value: float
    low: float | None
    """The lower end of its 95% interval, if it has one."""
    high: float | None
    """The upper end."""
    determined: bool
    """Whether the data pin it down to within a factor of two."""
    start: float
    """Where the fit started."""
    experiment: str | None
    """An experiment that would determine a value that is not."""


@dataclass(frozen=True)
class Iteration:
    """Where a fit was after one iteration."""

    loss: float
    rms_error: float
    """In metres."""
    values: list[float]
    """One for each free key."""


@dataclass(frozen=True)
class Progress:
    """What a fit is doing."""

    activity: str
    """A few words for people."""
    history: list[Iteration]
    """The start, and every iteration so far."""


Part = TypeVar("Part", Estimate, Iteration)


def _part(kind: type[Part], keys: dict[str, Any]) -> Part:
    values: list[Any] = [keys.get(field.name) for field in fields(kind)]
    return kind(*values)


class Fit(Result):
    """What `fit` returns. A notebook shows it as its report."""

    scene: Scene
    """With the fitted values."""
    material: Material
    """That scene's."""
    parameters: dict[str, Estimate]
    """By their dotted keys."""
    verdict: str
    """How far to trust them: `trusted`, `doubtful` or `unusable`."""
    reasons: list[str]
    """What speaks against them, the gravest first."""
    rms_error: float
    """The distance (m) between the takes and their prediction."""
    report: dict[str, Any]
    """All that `report.json` has."""

    def __init__(self, inner: _native.Fit, device: str) -> None:
        super().__init__(inner)
        self.scene, self.report = Scene._of(inner.scene(), device), json.loads(inner.report())
        self.material, self.rms_error = self.scene.material, self.report["rms_error"]
        self.verdict, self.reasons = self.report["verdict"], self.report["reasons"]
        self.parameters = {key: _part(Estimate, self.report["parameters"][key]) for key in self.report["keys"]}

    def _repr_html_(self) -> str:
        return self._framed("report.html")


def _inner_takes(takes: Takes) -> list[_native.Recording]:
    each = [takes] if isinstance(takes, Recording | str | os.PathLike) else takes
    return [as_recording(take)._inner for take in each]


def fit(
    scene: Scene | PathLike,
    takes: Takes = (),
    *,
    validation: Takes = (),
    quick: bool = False,
    starts: int = 1,
    progress: Callable[[Progress], object] | None = None,
) -> Fit:
    """Fits the scene's `fit.free` to all takes and to the scene's measurements at once.

    Args:
        scene: Its values are where the fit starts.
        takes: Recordings, or their files.
        validation: Takes that are scored with the result, and not fitted.
        quick: Leaves out finer grids, and the search for mistakes in the scene.
        starts: With more than one, that many starts race as a batch and the best is fitted.
        progress: Told of each iteration and each new activity, on the calling thread. If it raises
            `StopIteration`, the fit ends with the best result so far.
    """

    def tell(activity: str, history: str) -> None:
        if progress is not None:
            progress(Progress(activity, [_part(Iteration, keys) for keys in json.loads(history)]))

    scene, listener = as_scene(scene), None if progress is None else tell
    fitted, held_out = _inner_takes(takes), _inner_takes(validation)
    inner = _native.fit(scene._inner, fitted, held_out, quick, count("starts", starts, least=1), listener)
    result = Fit(inner, scene._device)
    warn(result.report["warnings"])
    return result
