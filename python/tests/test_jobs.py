"""The main jobs, against the command where that does the same."""

import copy
import json
import warnings

import numpy as np
import pytest
from conftest import FABRIC, ROOT, command, hung, pickled

import yarnfit


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_demos_take_is_fitted_as_by_the_command(tmp_path):
    assert command("demo", "--out", tmp_path).returncode == 0
    read = yarnfit.Recording.load(ROOT / "fixtures/demo/take.csv")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = yarnfit.fit(
            ROOT / "fixtures/demo/scene.toml", [yarnfit.Recording(read.times, read.positions, read.names)]
        )
    expected = json.loads((tmp_path / "report.json").read_text())
    assert fit.report["parameters"] == expected["parameters"] and fit.verdict == expected["verdict"]
    assert fit.parameters["material.fabric.bend"].value == pytest.approx(1.2e-4, rel=0.2)
    assert [str(warning.message) for warning in caught] == fit.report["warnings"]


def test_the_command_has_its_exit_codes_and_streams():
    refused = command("simulate", "nothing.toml", "--out", "nothing.csv")
    assert refused.returncode == 2 and "nothing.toml" in refused.stderr and not refused.stdout
    assert command("--version").stdout.split() == ["yarnfit", yarnfit.__version__]


def test_simulate_gives_what_the_command_writes(tmp_path):
    (tmp_path / "scene.toml").write_text(hung().to_toml())
    assert command("simulate", "scene.toml", "--out", "run.csv", folder=tmp_path).returncode == 0
    run = yarnfit.simulate(hung())
    assert run.positions.shape == (11, 16, 3) and run.times[-1] == pytest.approx(0.2)
    np.testing.assert_allclose(run.positions, yarnfit.Recording.load(tmp_path / "run.csv").positions, atol=1e-9)
    pickled(run).save(tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "run.csv").read_bytes()
    with pytest.raises(yarnfit.InputError, match="cannot write .mp4"):
        run.save(tmp_path / "run.mp4")


def test_the_grips_carry_the_weight_of_a_settled_cloth():
    run = yarnfit.simulate(hung(air={}).replace({"cloth.start": "settled"}).sensing())
    assert run.grip_forces[-1].sum(axis=0) == pytest.approx([0, 0, -0.2 * 0.09 * 9.81], abs=1e-6)


def test_divergence_is_an_exception():
    with pytest.raises(yarnfit.DivergedError, match="diverged at t = "):
        yarnfit.simulate(hung(force=[dict(node=[3, 3], keys=[[0, 0, 1e9, 0], [1, 0, 1e9, 0]])]))


def test_a_fit_finds_the_truth_and_survives_a_pickle(small_fit, tmp_path):
    scene, take, fit = small_fit
    bend = fit.parameters["material.fabric.bend"]
    assert bend.determined and bend.low < 1e-4 < bend.high and bend.start == 1.5e-4
    assert yarnfit.predict(fit.scene, take).prediction_error < 3e-4
    assert "material.fabric.bend" in str(fit)
    fit.save(tmp_path / "first")
    again = pickled(fit)
    again.save(tmp_path / "second")
    assert files(tmp_path / "first") == files(tmp_path / "second") and again.parameters == fit.parameters
    assert again._repr_html_().startswith("<iframe") and "&lt;svg" in again._repr_html_()


def test_a_callback_hears_a_fit_and_can_end_it(small_fit):
    scene, take, whole = small_fit
    heard = []
    assert yarnfit.fit(scene, take, quick=True, progress=heard.append).parameters == whole.parameters
    assert len(heard[-1].history) == len(whole.report["history"]) > 2

    def stop(progress):
        if len(progress.history) > 1:
            raise StopIteration

    with warnings.catch_warnings(action="ignore"):
        assert yarnfit.fit(scene, take, progress=stop).report["stop"] == "interrupted"
    with pytest.raises(ZeroDivisionError):
        yarnfit.fit(scene, take, progress=lambda _: 1 / 0)


def test_forces_on_the_grips_give_the_weight():
    truth = hung(grip=[dict(edges=["top"])], time=dict(frame=0.02, frames=20, substeps=2))
    run = yarnfit.simulate(truth.sensing())
    take = run.recording().with_grip_forces(run.times[1:], run.grip_forces[1:])
    start = {"material.fabric.weight": 150, "cloth.origin": [0, 0, 0], "fit.free": ["material.fabric.weight"]}
    fit = yarnfit.fit(truth.replace(start), pickled(take), quick=True)
    assert fit.material.sheet.weight == pytest.approx(0.2, rel=1e-3) and len(fit.report["forces"]) == 1


def test_the_lab_follows_the_closed_forms():
    material = yarnfit.Material(fabric=FABRIC)
    assert yarnfit.lab.cantilever(material).rigidity == pytest.approx(1e-4, rel=0.05)
    pull = yarnfit.lab.strip(material, 0.002)
    assert pull.force[-1] == pytest.approx(600 * 0.05 * 0.01, rel=0.02)


def test_the_whole_lab_pickles_with_its_page(tmp_path):
    lab = pickled(yarnfit.lab.measure("cotton"))
    lab.save(tmp_path)
    assert lab.drape.coefficient == pytest.approx(0.6, abs=0.03) and "lab.html" in files(tmp_path)


@pytest.mark.filterwarnings("ignore::yarnfit.YarnfitWarning")
def test_a_curve_from_an_array_is_fitted():
    displacements = np.linspace(0, 0.002, 12)
    strip = dict(angle=0, width=0.05, gauge=0.2, curve=np.c_[displacements, 900 * 0.05 * displacements / 0.2])
    scene = yarnfit.Scene(
        material=dict(fabric=FABRIC), measurement=[dict(strip=strip)], fit=dict(free=["material.fabric.stretch"])
    )
    assert yarnfit.fit(scene).material.sheet.stretch[0] == pytest.approx(900, rel=0.05)


def test_a_plan_replays_to_its_goal(tmp_path):
    task = dict(nodes=[[0, 0], [0, 3], [3, 0], [3, 3]], until=0.2, max_force=0.5, target=[0.2, 0.05, -0.2])
    heard = []
    plan = yarnfit.control(hung(grip=[], control=task), progress=lambda iteration, miss: heard.append(miss))
    assert plan.stop == "converged" and heard[-1] == pytest.approx(plan.miss)
    assert yarnfit.simulate(plan.scene).positions[-1].mean(axis=0) == pytest.approx(task["target"], abs=1e-3)
    pickled(plan).save(tmp_path)
    assert "replay.gif" in files(tmp_path)


def test_an_export_is_the_commands(tmp_path):
    with pytest.warns(yarnfit.YarnfitWarning, match="mujoco drops"):
        text = yarnfit.export(yarnfit.Material.preset("denim"), "mujoco", tmp_path / "cloth.xml")
    assert text == (tmp_path / "cloth.xml").read_text()
    assert text.strip() == command("export", "denim", "--to", "mujoco").stdout.strip()
    with pytest.raises(yarnfit.InputError, match="mujoco"):
        yarnfit.export("denim", "mujuco")


def test_a_running_cloth_is_steered_copied_and_pickled():
    cloth = yarnfit.Cloth(hung(time={}))
    cloth.set_wind([0, -2, 0])
    cloth.move_grip(1, np.array([-0.05, 0, 0.02]))
    cloth.grab(15, [0.3, -0.05, -0.28])
    for _ in range(20):
        cloth.step(1 / 60)
    np.testing.assert_allclose(cloth.vertices[[3, 15]], [[0.25, 0, 0.02], [0.3, -0.05, -0.28]], atol=1e-6)
    assert cloth.vertices[12, 1] < -0.01 and cloth.triangles.shape == (18, 3)
    copied, sent = copy.deepcopy(cloth), pickled(cloth)
    for each in cloth, copied, sent:
        each.step(0.1)
    assert np.array_equal(copied.vertices, cloth.vertices) and sent.time == cloth.time
    np.testing.assert_allclose(sent.vertices, cloth.vertices, atol=1e-4)
    with pytest.raises(yarnfit.InputError, match="grip: there are 2"):
        cloth.move_grip(2, [0, 0, 0])
