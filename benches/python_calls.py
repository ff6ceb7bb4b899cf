"""Python's side of `python.rs`. It reads the name of a job, and answers with the seconds that it took."""

import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import yarnfit

# The real-time cloth's steps are too long for its material, which is of no concern here.
warnings.simplefilter("ignore", yarnfit.YarnfitWarning)
scene, frames, steps = yarnfit.Scene.from_toml(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
simulator = yarnfit.Simulator(scene, ["material.fabric.bend"])
values = simulator.values


def rollout() -> None:
    simulator.rollout(values, frames)


def gradient() -> None:
    run, pullback = simulator.vjp(values, frames)
    pullback(run.positions)


def step() -> None:
    for _ in range(steps):
        cloth.step(1e-5)


def on_threads(count: int) -> None:
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda _: rollout(), range(8)))


jobs: dict[str, Callable[[], None]] = {
    "rollout": rollout,
    "gradient": gradient,
    "steps": step,
    "one thread": lambda: on_threads(1),
    "two threads": lambda: on_threads(2),
}
for line in sys.stdin:
    cloth = yarnfit.Cloth(scene)
    start = time.perf_counter()
    jobs[line.strip()]()
    print(time.perf_counter() - start, flush=True)
