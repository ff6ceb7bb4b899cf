"""The differentiable simulator on PyTorch's tensors. Install it as `yarnfit[torch]`."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from ._arrays import Floats, floats
from ._leg import Inputs, Leg
from ._stepping import Stepping

try:
    import torch
    from torch import Tensor
    from torch.autograd.function import once_differentiable
except ModuleNotFoundError as error:
    error.add_note("yarnfit.torch needs PyTorch: pip install torch")
    raise

__all__ = ["Simulator"]


def _numpy(tensor: Tensor | None) -> Floats | None:
    return None if tensor is None else tensor.numpy(force=True)


class _Run(torch.autograd.Function):
    """A leg, from its inputs to its positions and its last state's numbers."""

    @staticmethod
    def forward(ctx: Any, leg: Leg, *inputs: Tensor | None) -> tuple[Tensor, Tensor]:
        positions, numbers = leg.run(Inputs(*map(_numpy, inputs)), records=True)
        ctx.leg = leg
        ctx.set_materialize_grads(False)
        return torch.from_numpy(positions), torch.from_numpy(numbers)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, in_positions: Tensor | None, in_numbers: Tensor | None) -> tuple[Tensor | None, ...]:
        gradients = ctx.leg.backward(_numpy(in_positions), _numpy(in_numbers))
        wanted = zip(gradients, ctx.needs_input_grad[1:], strict=True)
        return None, *(torch.from_numpy(gradient) if is_wanted else None for gradient, is_wanted in wanted)


class Simulator(Stepping[Tensor]):
    """Runs a batch of a scene on tensors. `reset`, `place`, `step`, `run` and `rollout` all have exact gradients.

    It computes in double precision. Results get the dtype and the device of the first tensor that a call is given,
    or else those of its state. A member that diverges is NaN from then on, has no gradient, and spoils no other.

        simulator = Simulator(scene, ["material.fabric.bend", "air.normal_drag"])
        values = torch.tensor([[2e-5, 0.6]], requires_grad=True)
        simulator.rollout(values, frames=20)[:, -1, :, 2].mean().backward()
    """

    def _array(self, name: str, given: Tensor | ArrayLike) -> Tensor:
        if not isinstance(given, Tensor):
            return torch.tensor(floats(name, given).copy(), device="cpu")
        if given.dtype not in (torch.float32, torch.float64):
            raise TypeError(f"{name}: must be float32 or float64, but its dtype is {given.dtype}")
        # A copy, since a state keeps its values while an optimiser changes the caller's in place.
        return given.to("cpu").to(torch.float64, copy=name == "values")

    def _like(self, given: Iterable[object]) -> Tensor | None:
        return next((tensor.new_empty(0) for tensor in given if isinstance(tensor, Tensor)), None)

    def _take(self, leg: Leg, inputs: Inputs[Tensor]) -> tuple[Tensor, Tensor]:
        if torch.is_grad_enabled() and any(given is not None and given.requires_grad for given in inputs):
            outputs: tuple[Tensor, Tensor] = _Run.apply(leg, *inputs)
            return outputs
        positions, numbers = leg.run(Inputs(*map(_numpy, inputs)), records=False)
        return torch.from_numpy(positions), torch.from_numpy(numbers)
