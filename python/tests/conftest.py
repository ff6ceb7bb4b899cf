import pickle
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import yarnfit

ROOT = Path(__file__).parents[2]
COMMAND = Path(sysconfig.get_path("scripts"), "yarnfit")
FABRIC = dict(weight=200, threads_per_cm=20, stretch=600, bend=1e-4, shear=30)


def hung(**changes):
    """A small cloth that hangs from two corners, in a wind."""
    keys = dict(
        material=dict(fabric=FABRIC, damping=0.01),
        cloth=dict(size=[0.3, 0.3], grid=[4, 4]),
        grip=[dict(nodes=[[0, 0]]), dict(nodes=[[0, 3]])],
        air=dict(wind=[0, 1, 0], normal_drag=0.6),
        time=dict(frame=0.02, frames=10, substeps=2, tolerance=1e-12),
    )
    return yarnfit.Scene(keys | changes)


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def command(*arguments, folder=None):
    return subprocess.run([COMMAND, *arguments], cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="session")
def small_fit():
    """Finds a bending of 1e-4 N·m and a drag of 0.6 kg/m³ again, from a noisy take."""
    truth = hung(grip=[dict(edges=["top"], clamp=True)], time=dict(frame=0.02, frames=40, substeps=16))
    take = yarnfit.simulate(truth).recording()
    noisy = take.positions + np.random.default_rng(0).normal(0, 1e-4, take.positions.shape)
    noisy[5:8, 6] = np.nan
    start = {"material.fabric.bend": 1.5e-4, "air.normal_drag": 0.4, "cloth.origin": [0, 0, 0]}
    scene = truth.replace(start, fit=dict(free=["material.fabric.bend", "air.normal_drag"]))
    take = yarnfit.Recording(take.times, noisy, take.names)
    return scene, take, yarnfit.fit(scene, take, quick=True)
