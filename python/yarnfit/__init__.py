"""Finds out what a woven fabric is made of by watching it move.

Units are SI, but a fabric's weight is in g/m², and Z is up. `yarnfit.torch` and `yarnfit.gym` are imported by
their own names, since they need PyTorch and Gymnasium.
"""

from . import lab
from ._cloth import Cloth
from ._control import Plan, control
from ._errors import DeviceError, DivergedError, Error, InputError, YarnfitWarning
from ._export import export
from ._fit import Estimate, Fit, Iteration, Progress, fit
from ._native import VERSION
from ._recording import Recording
from ._scene import Material, Scene, Sheet
from ._simulator import Gradients, Pullback, Simulator
from ._state import Rollout, State
from ._trajectory import Trajectory, predict, simulate

__version__ = VERSION

__all__ = [
    "Cloth",
    "DeviceError",
    "DivergedError",
    "Error",
    "Estimate",
    "Fit",
    "Gradients",
    "InputError",
    "Iteration",
    "Material",
    "Plan",
    "Progress",
    "Pullback",
    "Recording",
    "Rollout",
    "Scene",
    "Sheet",
    "Simulator",
    "State",
    "Trajectory",
    "YarnfitWarning",
    "control",
    "export",
    "fit",
    "lab",
    "predict",
    "simulate",
]
