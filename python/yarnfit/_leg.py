"""One call of the library's rollout, on NumPy arrays that each start with a batch."""

from dataclasses import dataclass
from typing import Generic, NamedTuple

import numpy as np

from . import _native
from ._arrays import Floats
from ._state import Array, Layout


class Inputs(NamedTuple, Generic[Array]):
    """All that has gradients, in the order that the library takes it."""

    values: Array | None
    numbers: Array | None = None
    forces: Array | None = None
    grips: Array | None = None
    # What is put into the first state.
    positions: Array | None = None
    velocities: Array | None = None


@dataclass
class Leg:
    """Some frames after some others."""

    simulator: _native.Simulator
    layout: Layout
    frames_before: int
    frames: int
    keeps_positions: bool

    def run(self, inputs: Inputs[Floats], records: bool) -> tuple[Floats, Floats]:
        """The positions and the last state's numbers. If it `records`, it can go `backward` afterwards."""
        self._shapes = [None if given is None else given.shape for given in inputs]
        positions, numbers, self.diverged, self._tape = self.simulator.run(
            self.frames_before, self.frames, inputs, self.keeps_positions, records
        )
        members, kept = len(self.diverged), self.frames + 1 if self.keeps_positions else 0
        return positions.reshape(members, kept, len(self.layout.positions), 3), numbers.reshape(members, -1)

    def backward(self, in_positions: Floats | None, in_numbers: Floats | None) -> Inputs[Floats]:
        """Turns a gradient in those two into one in each input that was given, in its shape."""
        assert self._tape is not None, "the run was recorded"
        found = Inputs(*self._tape.backward(in_positions, in_numbers))
        shapes, members = Inputs(*self._shapes), len(self.diverged)
        if found.numbers is not None and shapes.numbers is not None:
            for put, shape, places in (
                (found.positions, shapes.positions, self.layout.positions),
                (found.velocities, shapes.velocities, self.layout.velocities),
            ):
                # What was put into the state took the place of what was there.
                if put is not None and shape is not None:
                    found.numbers.reshape(members, -1)[:, places] -= put.reshape(members, -1, 3)
            # They have gradients even if none were put there.
            of_nodes = (shapes.numbers[0], len(self.layout.positions), 3)
            shapes = shapes._replace(positions=shapes.positions or of_nodes, velocities=shapes.velocities or of_nodes)
        return Inputs(*(_in_shape(flat, members, shape) for flat, shape in zip(found, shapes, strict=True)))


def _in_shape(flat: Floats | None, members: int, shape: tuple[int, ...] | None) -> Floats | None:
    """An input that the members shared has the sum of their gradients."""
    if flat is None or shape is None:
        return None
    gradient = flat.reshape(members, *shape[1:])
    return gradient if shape[0] == members else np.sum(gradient, axis=0, keepdims=True)
