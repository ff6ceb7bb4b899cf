"""A loss of your own in PyTorch: which stretch stiffness lets a hung sheet drop 20 mm?"""

import torch

import yarnfit
import yarnfit.torch

scene = yarnfit.Scene(
    material=dict(damping=0.05, fabric=dict(weight=200, threads_per_cm=20, stretch=300, bend=1e-5, shear=20)),
    cloth=dict(size=[1, 1], grid=[3, 9]),
    grip=[dict(edges=["top"])],
    time=dict(frame=0.05, substeps=1),
)
simulator = yarnfit.torch.Simulator(scene, ["material.fabric.stretch"])

# Its logarithm is learnt, so that it stays positive.
logarithm = simulator.values.log().requires_grad_()
optimizer = torch.optim.Adam([logarithm], lr=0.1)
for _ in range(150):
    hem = simulator.rollout(logarithm.exp(), frames=20)[0, -1, -3:, 2]
    loss = (1e3 * (hem + 1.02)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

print(f"learnt {logarithm.exp().item():.1f} N/m; the closed form gives {0.2 * 9.81 / (2 * 0.02):.1f} N/m")
