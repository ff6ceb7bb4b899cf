"""The differentiable simulator on NumPy arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, floats, shaped
from ._leg import Inputs, Leg
from ._state import Rollout, State
from ._stepping import Stepping


@dataclass(frozen=True, eq=False)
class Gradients:
    """A loss's gradient in a run's inputs. Each has the shape of its input with a batch, or is `None` without it."""

    values: Floats | None
    forces: Floats | None
    grips: Floats | None
    state: Floats | None
    """In the first state's numbers. The pullback of the run that ended there takes it as its `state`."""
    positions: Floats | None
    """In the positions that `place` has put into the first state, or would."""
    velocities: Floats | None
    """The same for the velocities."""


class Pullback:
    """The way back from a run's outputs to its inputs. It serves any number of gradients."""

    def __init__(self, leg: Leg) -> None:
        self._leg = leg

    def __call__(
        self,
        positions: ArrayLike | None = None,
        *,
        velocities: ArrayLike | None = None,
        grip_forces: ArrayLike | None = None,
        state: ArrayLike | None = None,
    ) -> Gradients:
        """Takes a loss's gradient in each output that the loss depends on, in that output's shape.

        Args:
            positions: In the positions of every frame.
            velocities: In those of the last state.
            grip_forces: In those of the last state.
            state: In all numbers of the last state.
        """
        leg, layout, batch = self._leg, self._leg.layout, len(self._leg.diverged)
        nodes, in_numbers = len(layout.positions), np.zeros((batch, layout.numbers))
        if positions is not None:
            positions = shaped("positions", positions, batch=batch, frames=leg.frames + 1, nodes=nodes, xyz=3)
        if state is not None:
            in_numbers += shaped("state", state, batch=batch, numbers=layout.numbers)
        if velocities is not None:
            in_numbers[:, layout.velocities] += shaped("velocities", velocities, batch=batch, nodes=nodes, xyz=3)
        if grip_forces is not None:
            in_forces = shaped("grip_forces", grip_forces, batch=batch, sensors=len(layout.grip_forces), xyz=3)
            in_numbers[:, layout.grip_forces] += in_forces
        found = leg.backward(positions, in_numbers)
        return Gradients(found.values, found.forces, found.grips, found.numbers, found.positions, found.velocities)


class Simulator(Stepping[Floats]):
    """Runs a batch of a scene on NumPy arrays, frame by frame or all at once, and gives exact gradients.

    A member that diverges is NaN from then on, and spoils no other.

        simulator = Simulator(scene, ["material.fabric.bend"])
        state = simulator.reset([[1e-5], [2e-5]])
        state = simulator.step(state, grips=[[0, 0.01, 0]])
    """

    def _array(self, name: str, given: ArrayLike) -> Floats:
        # A state keeps its values, whatever becomes of the caller's.
        return floats(name, given).copy() if name == "values" else floats(name, given)

    def _take(self, leg: Leg, inputs: Inputs[Floats]) -> tuple[Floats, Floats]:
        return leg.run(inputs, records=False)

    def vjp(
        self,
        values: ArrayLike | None = None,
        frames: int | None = None,
        *,
        state: State[Floats] | None = None,
        forces: ArrayLike | None = None,
        grips: ArrayLike | None = None,
    ) -> tuple[Rollout[Floats], Pullback]:
        """A `run` with its vector-Jacobian product, on which another framework can build its own rule.

        rollout, pullback = simulator.vjp(values, 20)
        pullback(2 * (rollout.positions - wanted)).values
        """
        leg, inputs = self._plan_frames(values, frames, state, forces, grips)
        positions, numbers = leg.run(inputs, records=True)
        return Rollout(positions, self._end(leg, inputs, state, numbers, None)), Pullback(leg)
