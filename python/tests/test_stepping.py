"""The simulator on NumPy arrays."""

import numpy as np
import pytest
from conftest import hung, pickled
from numpy.testing import assert_allclose

import yarnfit
from yarnfit import InputError, Simulator

KEYS = ["material.fabric.bend", "air.normal_drag"]
VALUES = np.array([[1e-4, 0.6], [3e-4, 0.3]])


@pytest.fixture(scope="module")
def simulator():
    return Simulator(hung().sensing(), KEYS)


def irregular(size, *shape):
    return size * np.sin(1 + 2.4 * np.arange(np.prod(shape))).reshape(shape)


def test_a_batch_gives_each_scenes_own_run(simulator):
    for values, positions in zip(VALUES, simulator.rollout(VALUES), strict=True):
        assert_allclose(
            positions, yarnfit.simulate(hung().replace(dict(zip(KEYS, values, strict=True)))).positions, atol=1e-11
        )


def test_steps_make_up_a_rollout_also_through_a_pickle(simulator):
    forces, grips = irregular(0.01, 2, 4, 16, 3), irregular(0.002, 4, 2, 3)
    whole, state = simulator.run(VALUES, forces=forces, grips=grips), simulator.reset(VALUES)
    for frame in range(4):
        state = pickled(simulator).step(pickled(state), forces=forces[:, frame], grips=grips[frame])
        assert_allclose(state.positions, whole.positions[:, frame + 1], atol=1e-11)
    assert_allclose(state.grip_forces, whole.state.grip_forces, atol=1e-8)
    assert_allclose(state.positions[:, 3], [[0.3, 0, 0] + grips[-1, 1]] * 2, atol=1e-14)
    assert_allclose(simulator.step(state).grips[1], grips[-1])
    assert state.time == pytest.approx(0.08)


def test_a_thrown_cloth_follows_a_parabola():
    simulator = Simulator(hung(grip=[], air={}))
    start = simulator.reset(positions=simulator.reset().positions + [0, 0, 1], velocities=np.tile([1, 0, 2], (16, 1)))
    end = simulator.run(frames=10, state=start).state
    assert_allclose(end.positions[0, 0], [0.2, 0, 1 + 0.4 - 9.81 * 0.02], atol=1e-9)
    assert_allclose(end.velocities[0, 0], [1, 0, 2 - 9.81 * 0.2], atol=1e-9)


def test_the_pullback_matches_differences(simulator):
    first = simulator.reset()
    inputs = dict(values=VALUES, forces=irregular(0.01, 1, 3, 16, 3), grips=irregular(1e-3, 2, 3, 2, 3))
    inputs["velocities"] = irregular(0.01, 1, 16, 3)
    weights = irregular(1, 2, 4, 16, 3), irregular(0.1, 2, 16, 3), irregular(0.01, 2, 2, 3)

    def run(velocities, **others):
        rollout, pullback = simulator.vjp(state=simulator.place(first, velocities=velocities), **others)
        outputs = rollout.positions, rollout.state.velocities, rollout.state.grip_forces
        return sum(np.vdot(*pair) for pair in zip(outputs, weights, strict=True)), pullback

    gradients = run(**inputs)[1](weights[0], velocities=weights[1], grip_forces=weights[2])
    for name, given in inputs.items():
        change = 1e-5 * given * irregular(1, *given.shape)
        above, below = (run(**inputs | {name: given + sign * change})[0] for sign in (1, -1))
        assert np.vdot(getattr(gradients, name), change) == pytest.approx((above - below) / 2, rel=1e-4), name


def test_a_member_that_diverges_spoils_no_other(simulator):
    with pytest.warns(yarnfit.YarnfitWarning, match="1 of 2 cloths diverged"):
        state = simulator.step(simulator.reset(), forces=np.stack([np.full((16, 3), np.nan), np.zeros((16, 3))]))
    state = simulator.step(state)
    assert state.diverged[0] == pytest.approx(0.01) and np.isnan(state.positions[0]).all()
    assert_allclose(state.positions[1], simulator.rollout(frames=2)[0, -1], atol=1e-11)


@pytest.mark.parametrize(
    "call, kind, words",
    [
        (lambda it: it.rollout([[1e-4]]), InputError, r"values: .*\(batch, keys=2\), not \(1, 1\)"),
        (lambda it: it.rollout(np.zeros((0, 2))), InputError, "values: the batch is empty"),
        (lambda it: it.rollout([[-1, 0.6]]), InputError, "material.fabric.bend"),
        (lambda it: it.rollout([["a", "b"]]), TypeError, "values: .*dtype is <U1"),
        (lambda it: it.rollout(frames=-1), InputError, "frames"),
        (lambda it: it.rollout(frames=2.5), TypeError, "frames"),
        (lambda it: it.rollout(frames=10**9), InputError, "frames"),
        (lambda it: it.rollout(frames=3, forces=np.zeros((1, 2, 16, 3))), InputError, "forces: .*frames=3"),
        (lambda it: it.step(it.reset(), grips=np.zeros((1, 3, 2))), InputError, "grips: .*grips=2, xyz=3"),
        (lambda it: it.step(it.reset(VALUES), forces=np.zeros((3, 16, 3))), InputError, "state 2, forces 3"),
        (lambda it: it.step(Simulator(hung(grip=[])).reset()), InputError, "another cloth"),
        (lambda it: it.step(VALUES), TypeError, "state: must be a State"),
        (lambda it: Simulator(hung()).reset().grip_forces, InputError, "sensing"),
        (lambda it: Simulator(hung(), ["material.fabric.bent"]), InputError, "bend"),
    ],
)
def test_a_mistake_is_named(simulator, call, kind, words):
    with pytest.raises(kind, match=words):
        call(simulator)
