"""Learns forces and grips' paths for a task."""

import json
from collections.abc import Callable

from . import _native
from ._arrays import PathLike
from ._result import Result
from ._scene import Scene, as_scene


class Plan(Result):
    """What `control` returns."""

    scene: Scene
    """With the learnt forces and paths in place of its `control` table. `simulate` replays it."""
    miss: float
    """How far (m) the cloth ends from its goal."""
    history: list[float]
    """The miss (m) at the start and after each iteration."""
    rollouts: int
    """How many runs it took."""
    stop: str
    """Why it ended: `converged` if the miss is within `control.tolerance`."""

    def __init__(self, inner: _native.Plan, device: str) -> None:
        super().__init__(inner)
        self.scene = Scene._of(inner.scene(), device)
        self.miss, self.history, self.rollouts, self.stop = json.loads(inner.figures())


def control(scene: Scene | PathLike, *, progress: Callable[[int, float], object] | None = None) -> Plan:
    """Learns what the scene's `control` table asks for.

    `progress` is told each iteration's number and miss (m). If it raises `StopIteration`, the best plan so far
    is returned.
    """
    scene = as_scene(scene)
    return Plan(_native.control(scene._inner, progress), scene._device)
