"""A batch of cloths at one time, as arrays or as tensors."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Floats
from ._errors import InputError, check_version

# NumPy's array or PyTorch's tensor.
Array = TypeVar("Array")


@dataclass(frozen=True, eq=False)
class Layout:
    """A simulator's clock, and where each quantity lies among a state's numbers: (places, 3)."""

    start: float
    frame: float
    substeps: int
    numbers: int
    positions: NDArray[np.intp]
    velocities: NDArray[np.intp]
    grip_offsets: NDArray[np.intp]
    grip_forces: NDArray[np.intp]
    version: str = _native.VERSION

    def suits(self, other: "Layout") -> bool:
        """Whether a state of one can go on in the other."""
        mine, theirs = ((it.frame, it.substeps, it.numbers, len(it.positions)) for it in (self, other))
        return mine == theirs

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state["version"])
        self.__dict__.update(state)


@dataclass(frozen=True, eq=False, repr=False)
class State(Generic[Array]):
    """A batch of cloths at one time, with all that the next step needs.

    Steps make new states and leave this one as it is. So keep it to come back to it, or pickle it.
    """

    numbers: Array
    """(batch, numbers): all of it, in the solver's own order and in double precision."""
    values: Array
    """(batch or 1, keys): those that it was run with, which further steps keep unless they are given others."""
    frames: int
    """How many have passed since the start."""
    diverged: Floats
    """(batch): when each member diverged (s), or NaN. From then on it is all NaN, and has no gradient."""
    _layout: Layout
    # An empty tensor with the dtype and the device that results get.
    _like: Any = field(default=None)

    def _read(self, places: NDArray[np.intp]) -> Array:
        numbers: Any = self.numbers
        read: Array = numbers[:, places] if self._like is None else numbers[:, places].to(self._like)
        return read

    @property
    def time(self) -> float:
        """On the scene's clock (s)."""
        return self._layout.start + self.frames * self._layout.frame

    @property
    def positions(self) -> Array:
        """(batch, nodes, 3), in metres."""
        return self._read(self._layout.positions)

    @property
    def velocities(self) -> Array:
        """(batch, nodes, 3), in m/s."""
        return self._read(self._layout.velocities)

    @property
    def grips(self) -> Array:
        """(batch, grips, 3): how far (m) each grip has been moved from where the scene has it."""
        return self._read(self._layout.grip_offsets)

    @property
    def grip_forces(self) -> Array:
        """(batch, sensors, 3): what the cloth did in the last step to each grip that is a sensor (N)."""
        if len(self._layout.grip_forces) == 0 and len(self._layout.grip_offsets) > 0:
            raise InputError("grip_forces: no grip is a sensor; make the simulator from scene.sensing()")
        return self._read(self._layout.grip_forces)

    def __repr__(self) -> str:
        return f"<State of {len(self.diverged)} × {len(self._layout.positions)} nodes at {self.time:g} s>"


@dataclass(frozen=True, eq=False)
class Rollout(Generic[Array]):
    """Some frames of a batch."""

    positions: Array
    """(batch, frames + 1, nodes, 3): at the start and after each frame, in metres."""
    state: State[Array]
    """After the last frame."""
