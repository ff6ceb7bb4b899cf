"""The Gymnasium environments."""

import gymnasium
import numpy as np
import pytest
from conftest import hung, pickled
from gymnasium.utils.env_checker import check_env

import yarnfit
from yarnfit.gym import ClothEnv


def play(env, policy):
    (observation, first), rewards, is_over = env.reset(seed=0), [], False
    while not is_over:
        observation, reward, is_over, is_cut, info = env.step(np.array(policy(observation[-1]), np.float32))
        assert not is_cut
        rewards.append(reward)
    assert sum(rewards) == pytest.approx(first["miss"] - info["miss"])
    return info["miss"], len(rewards)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["yarnfit/Fold-v0", "yarnfit/Toss-v0"])
def test_gymnasiums_checker_has_no_complaint(name):
    check_env(gymnasium.make(name).unwrapped)


def test_an_arch_folds_the_towel():
    def arch(passed):
        angle = np.pi * (passed + 1 / 30)
        return [0, 0.45 * np.pi / 3 * np.sin(angle), 0.12 * np.pi / 1.5 * np.cos(angle)] * 2

    miss, steps = play(gymnasium.make("yarnfit/Fold-v0"), arch)
    assert miss < 0.02 and steps == 15


def test_an_even_push_lands_the_toss():
    env = gymnasium.make("yarnfit/Toss-v0")
    assert play(env, lambda _: [0.05, 0, 0.11] * 4)[0] < 0.15 < 0.9 < play(env, lambda _: [0] * 12)[0]


def test_materials_are_drawn_from_a_fits_intervals(small_fit, tmp_path):
    fit = small_fit[2]
    fit.save(tmp_path)
    bend, env = fit.parameters["material.fabric.bend"], ClothEnv("toss", fit=fit)
    drawn = [env.reset(seed=seed)[1]["values"]["material.fabric.bend"] for seed in range(30)]
    assert bend.low <= min(drawn) < bend.value < max(drawn) <= bend.high
    assert pickled(ClothEnv("toss", fit=tmp_path)).reset(seed=3)[1]["values"]["material.fabric.bend"] == drawn[3]


def test_a_scene_without_a_task_is_refused():
    with pytest.raises(yarnfit.InputError, match="control"):
        ClothEnv(hung())
