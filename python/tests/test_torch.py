"""Gradients into PyTorch, and the examples."""

import re
import runpy

import pytest
import torch
from conftest import ROOT, hung

import yarnfit.torch

FLOOR = dict(plane=dict(point=[0, 0, 0], normal=[0, 0, 1]), friction=0.3)


def scene_and_keys(has_contact):
    cloth = dict(size=[0.2, 0.2], grid=[3, 3])
    scene = hung(cloth=cloth, grip=[dict(nodes=[[0, 0]]), dict(nodes=[[0, 2]], until=0.04)]).sensing()
    if not has_contact:
        return scene, ["material.fabric.bend", "air.normal_drag"]
    sliding = cloth | dict(origin=[0, 0, 0.004], down=[0, 1, 0], velocity=[0.02, 0, -0.1])
    return scene.replace(cloth=sliding, obstacle=[FLOOR]), ["material.fabric.shear", "obstacle.0.friction"]


def irregular(*shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float64).mul(2.4).add(1).sin().reshape(shape)


@pytest.mark.parametrize("has_contact", [False, True])
def test_gradcheck_passes_in_every_input(has_contact):
    simulator = yarnfit.torch.Simulator(*scene_and_keys(has_contact))
    rest = simulator.reset()

    def run(factors, forces, grips, shifts, speeds):
        positions, velocities = rest.positions + 1e-4 * shifts, rest.velocities + 1e-2 * speeds
        state = simulator.reset(simulator.values * factors, positions=positions, velocities=velocities)
        rollout = simulator.run(state=state, forces=1e-3 * forces[:2], grips=1e-3 * grips[:2])
        end = simulator.step(rollout.state, forces=1e-3 * forces[2], grips=1e-3 * grips[2])
        return 1e3 * rollout.positions, 1e1 * end.velocities, end.grip_forces

    inputs = 1 + 0.1 * irregular(2, 2), irregular(3, 9, 3), irregular(3, 2, 3), irregular(9, 3), irregular(9, 3)
    inputs = [tensor.requires_grad_() for tensor in inputs]
    assert torch.autograd.gradcheck(run, inputs, eps=1e-5)
    # The second value is the floor's friction where there is one, so this shows that the cloth rubs on it.
    assert torch.autograd.grad(run(*inputs)[1].square().sum(), inputs[0])[0].abs().min() > 1e-6


def test_results_and_gradients_keep_single_precision():
    simulator = yarnfit.torch.Simulator(hung(), ["material.fabric.bend", "air.normal_drag"])
    single, double = (simulator.values.to(dtype).requires_grad_() for dtype in (torch.float32, torch.float64))
    for values in single, double:
        positions = simulator.rollout(values, frames=5)
        assert positions.shape == (1, 6, 16, 3) and positions.dtype == values.dtype
        assert simulator.step(simulator.reset(values)).velocities.dtype == values.dtype
        positions[..., 1].sum().backward()
    torch.testing.assert_close(single.grad, double.grad.float(), rtol=1e-4, atol=0)
    with pytest.raises(TypeError, match="values: .*torch.float16"):
        simulator.rollout(single.half(), frames=1)


@pytest.mark.parametrize("module", [yarnfit, yarnfit.torch])
def test_a_state_keeps_its_values_when_the_callers_change(module):
    simulator = module.Simulator(hung(), ["air.normal_drag"])
    values = simulator.values
    state = simulator.reset(values)
    values *= 2
    assert state.values.item() == 0.6


def numbers_from(example, capsys):
    runpy.run_path(str(ROOT / "python/examples" / example))
    return [float(number) for number in re.findall(r"\d+\.\d", capsys.readouterr().out)]


def test_the_example_of_a_loss_finds_the_closed_form(capsys):
    learnt, expected = numbers_from("custom_loss.py", capsys)
    assert learnt == pytest.approx(expected, rel=0.01)


def test_the_example_of_a_policy_calms_the_hem(capsys):
    held, idle = numbers_from("policy.py", capsys)
    assert held < 0.6 * idle
