"""What the simulators for NumPy and for PyTorch share: their calls, and the shapes that those take."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Axes, PathLike, check_shape, count
from ._errors import InputError, warn
from ._leg import Inputs, Leg
from ._recording import Recording, as_recording
from ._scene import Scene, as_scene
from ._state import Array, Layout, Rollout, State


class Stepping(ABC, Generic[Array]):
    """Runs a batch of a scene, frame by frame or all at once."""

    scene: Scene
    keys: list[str]
    """The key of each column of the values. A vector, or a pair whose two differ, has a column for each part."""
    nodes: int
    """How many the cloth has."""
    grips: int
    """How many the scene has."""
    frame: float
    """The seconds that one frame lasts."""
    substeps: int
    """The time steps in a frame. Without `time.substeps` they are chosen once, for the scene's own motion."""

    def __init__(
        self, scene: Scene | PathLike, keys: Iterable[str] = (), *, along: Recording | PathLike | None = None
    ) -> None:
        """
        Args:
            scene: It needs `time.frame`, and the solver `yarn` or `sheet`.
            keys: The dotted keys that runs take values for, and have gradients in.
            along: A take that places the cloth, and whose markers its grips follow.
        """
        self.scene, self._asked = as_scene(scene), [keys] if isinstance(keys, str) else list(keys)
        self._along = None if along is None else as_recording(along)
        self._prepare()

    def _prepare(self) -> None:
        along = None if self._along is None else self._along._inner
        self._inner = inner = _native.Simulator.prepare(self.scene._inner, self._asked, along)
        self.keys, self.frame, self.substeps = inner.keys(), inner.frame(), inner.substeps()
        start, numbers, flat = inner.layout()
        positions, velocities, offsets, forces = (places.astype(np.intp).reshape(-1, 3) for places in flat)
        self._layout = Layout(start, self.frame, self.substeps, numbers, positions, velocities, offsets, forces)
        self.nodes, self.grips = len(positions), len(offsets)

    @abstractmethod
    def _array(self, name: str, given: Array | ArrayLike) -> Array:
        """In double precision, on the CPU."""

    @abstractmethod
    def _take(self, leg: Leg, inputs: Inputs[Array]) -> tuple[Array, Array]:
        """The leg's positions and its last state's numbers."""

    def _like(self, given: Iterable[object]) -> Any:
        """See `State._like`."""
        return None

    @property
    def values(self) -> Array:
        """The scene's own values: (1, keys)."""
        return self._array("values", [self._inner.values()])

    @cached_property
    def _own_frames(self) -> int | None:
        """Kept, since it takes writing the whole scene out."""
        frames: int | None = self.scene.to_dict().get("time", {}).get("frames")
        return frames

    def _batch(self, name: str, given: Array | ArrayLike | None, **axes: int | None) -> Array | None:
        """With a batch of one if it has none."""
        if given is None:
            return None
        array: Any = self._array(name, given)
        batch: Axes = {} if array.ndim == len(axes) else {"batch": None}
        check_shape(name, tuple(array.shape), batch | axes)
        if batch and len(array) == 0:
            raise InputError(f"{name}: the batch is empty")
        batched: Array = array if batch else array[None]
        return batched

    def _plan(
        self, state: State[Array] | None, frames: int, keeps_positions: bool, values: Any, inputs: Inputs[Array]
    ) -> tuple[Leg, Inputs[Array]]:
        """Adds the values and the state to the `inputs`."""
        if state is not None:
            if not isinstance(state, State):
                raise TypeError(f"state: must be a State from reset or step, not {type(state).__name__}")
            if not self._layout.suits(state._layout):
                raise InputError("state: it belongs to another cloth or time step; start from this simulator's reset")
            inputs = inputs._replace(numbers=self._batch("state", state.numbers, numbers=self._layout.numbers))
        if values is None:
            values = self.values if state is None else state.values
        inputs = inputs._replace(values=self._batch("values", values, keys=len(self.keys)))
        sizes = {name: len(given) for name, given in inputs._asdict().items() if given is not None}
        if len(set(sizes.values()) - {1}) > 1:
            batches = ", ".join(f"{'state' if name == 'numbers' else name} {size}" for name, size in sizes.items())
            raise InputError(f"batch: the sizes differ ({batches}); give them one size, or 1")
        return Leg(self._inner, self._layout, 0 if state is None else state.frames, frames, keeps_positions), inputs

    def _end(
        self, leg: Leg, inputs: Inputs[Array], before: State[Array] | None, numbers: Array, like: Any
    ) -> State[Array]:
        known = np.nan if before is None else before.diverged
        lost = np.flatnonzero(np.isnan(known) & ~np.isnan(leg.diverged))
        if len(lost) > 0:
            when = f"the first is member {lost[0]}, at t = {leg.diverged[lost[0]]:g} s"
            warn([f"{len(lost)} of {len(leg.diverged)} cloths diverged and are NaN; {when}; raise time.substeps"])
        assert inputs.values is not None, "the plan has added them"
        frames, diverged = leg.frames_before + leg.frames, np.fmin(known, leg.diverged)
        return State(numbers, inputs.values, frames, diverged, self._layout, like)

    def _go(
        self, state: State[Array] | None, planned: tuple[Leg, Inputs[Array]], *given: object
    ) -> tuple[Any, State[Array]]:
        like = self._like([*given, getattr(state, "_like", None)])
        positions, numbers = self._take(*planned)
        return positions, self._end(*planned, state, numbers, like)

    def _plan_frames(
        self, values: Any, frames: int | None, state: State[Array] | None, forces: Any, grips: Any
    ) -> tuple[Leg, Inputs[Array]]:
        frames = None if frames is None else count("frames", frames)
        forces = self._batch("forces", forces, frames=frames, nodes=self.nodes, xyz=3)
        frames = frames if forces is None else forces.shape[1]
        grips = self._batch("grips", grips, frames=frames, grips=self.grips, xyz=3)
        frames = frames if grips is None else grips.shape[1]
        frames = self._own_frames if frames is None else frames
        if frames is None:
            raise InputError("frames: is missing, and the scene has no time.frames")
        return self._plan(state, frames, True, values, Inputs(None, forces=forces, grips=grips))

    def reset(
        self,
        values: Array | ArrayLike | None = None,
        *,
        positions: Array | ArrayLike | None = None,
        velocities: Array | ArrayLike | None = None,
    ) -> State[Array]:
        """The scene's first state.

        Args:
            values: (batch, keys). Without them, the scene's own hold.
            positions: As `place` takes them.
            velocities: The same.
        """
        state = self._go(None, self._plan(None, 0, False, values, Inputs(None)), values)[1]
        if positions is None and velocities is None:
            return state
        return self.place(state, positions=positions, velocities=velocities)

    def place(
        self,
        state: State[Array],
        *,
        positions: Array | ArrayLike | None = None,
        velocities: Array | ArrayLike | None = None,
    ) -> State[Array]:
        """The `state` with its nodes put elsewhere. A grip holds its nodes where they are put.

        Args:
            state: It is left as it is.
            positions: (batch, nodes, 3), in metres.
            velocities: (batch, nodes, 3), in m/s.
        """
        inputs = Inputs(
            None,
            positions=self._batch("positions", positions, nodes=self.nodes, xyz=3),
            velocities=self._batch("velocities", velocities, nodes=self.nodes, xyz=3),
        )
        return self._go(state, self._plan(state, 0, False, None, inputs), positions, velocities)[1]

    def step(
        self,
        state: State[Array],
        values: Array | ArrayLike | None = None,
        *,
        forces: Array | ArrayLike | None = None,
        grips: Array | ArrayLike | None = None,
    ) -> State[Array]:
        """The state one frame later.

        Args:
            state: From `reset`, or from an earlier step or run.
            values: (batch, keys). Without them, the state's own hold.
            forces: (batch, nodes, 3), in newtons. They are added to the scene's.
            grips: (batch, grips, 3): each grip's target, as its offset (m) from where the scene has it. It gets there
                evenly by the end of the frame. Without targets, each keeps its offset.
        """
        pushes: Any = self._batch("forces", forces, nodes=self.nodes, xyz=3)
        targets: Any = self._batch("grips", grips, grips=self.grips, xyz=3)
        pushes, targets = (None if given is None else given[:, None] for given in (pushes, targets))
        planned = self._plan(state, 1, False, values, Inputs(None, forces=pushes, grips=targets))
        return self._go(state, planned, values, forces, grips)[1]

    def run(
        self,
        values: Array | ArrayLike | None = None,
        frames: int | None = None,
        *,
        state: State[Array] | None = None,
        forces: Array | ArrayLike | None = None,
        grips: Array | ArrayLike | None = None,
    ) -> Rollout[Array]:
        """The positions in every frame, and the last state. An input without a batch is shared by all members.

        Args:
            values: (batch, keys). Without them, the state's or the scene's own hold.
            frames: How many to run. Without it, as many as the forces or the grips have, or else `time.frames`.
            state: Where to go on from, if not the scene's start.
            forces: (batch, frames, nodes, 3), as `step` takes them for each frame.
            grips: (batch, frames, grips, 3), likewise.
        """
        positions, end = self._go(state, self._plan_frames(values, frames, state, forces, grips), values, forces, grips)
        return Rollout(positions if end._like is None else positions.to(end._like), end)

    def rollout(
        self,
        values: Array | ArrayLike | None = None,
        frames: int | None = None,
        *,
        state: State[Array] | None = None,
        forces: Array | ArrayLike | None = None,
        grips: Array | ArrayLike | None = None,
    ) -> Array:
        """The positions of a `run`: (batch, frames + 1, nodes, 3), in metres."""
        return self.run(values, frames, state=state, forces=forces, grips=grips).positions

    def __repr__(self) -> str:
        return f"<Simulator of {self.nodes} nodes and {self.grips} grips, with the keys {self.keys}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_inner": None, "_layout": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._prepare()
