"""Trains a policy through `step`: a small network moves the bar that a cloth hangs from, to keep its hem still
in winds that it is not told of."""

from collections.abc import Callable

import torch

import yarnfit
import yarnfit.torch

scene = yarnfit.Scene(
    material=dict(damping=0.02, fabric=dict(weight=200, threads_per_cm=20, stretch=600, bend=1e-3, shear=30)),
    cloth=dict(size=[0.3, 0.3], grid=[3, 4]),
    grip=[dict(edges=["top"])],
    air=dict(normal_drag=0.6),
    time=dict(frame=0.02, substeps=1),
)
simulator = yarnfit.torch.Simulator(scene, ["air.wind.y"])
BAR, HEM = 1, 10
ALONG_Y = torch.tensor([[0.0, 1.0, 0.0]])


def sway(policy: Callable[[torch.Tensor], torch.Tensor], winds: torch.Tensor) -> torch.Tensor:
    """The RMS sway of the hem (m). The policy sees Y of the bar and the hem, and gives the bar's speed (m/s)."""
    state, sways = simulator.reset(winds), []
    for _ in range(40):
        seen = torch.cat([30 * state.positions[:, [BAR, HEM], 1], 3 * state.velocities[:, [BAR, HEM], 1]], dim=1)
        state = simulator.step(state, grips=state.grips + simulator.frame * policy(seen)[:, None] * ALONG_Y)
        sways.append(state.positions[:, HEM, 1])
    return torch.stack(sways).square().mean().sqrt()


def draw_winds(count: int) -> torch.Tensor:
    return torch.empty(count, 1).uniform_(-1.5, 1.5)


torch.manual_seed(0)
network = torch.nn.Sequential(torch.nn.Linear(4, 8, bias=False), torch.nn.Tanh(), torch.nn.Linear(8, 1, bias=False))
torch.nn.init.zeros_(network.get_parameter("2.weight"))
optimizer = torch.optim.Adam(network.parameters(), lr=0.03)
for _ in range(60):
    optimizer.zero_grad()
    sway(network, draw_winds(8)).backward()
    optimizer.step()

with torch.no_grad():
    unseen = draw_winds(32)
    held, idle = sway(network, unseen), sway(lambda seen: 0 * seen[:, :1], unseen)
print(f"In unseen winds the hem sways {1e3 * held:.1f} mm with the policy, and {1e3 * idle:.1f} mm without.")
