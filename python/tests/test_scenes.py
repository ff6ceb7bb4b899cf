"""Scenes, materials and recordings, from files and from Python's own values."""

import numpy as np
import pytest
from conftest import FABRIC, ROOT, hung, pickled

import yarnfit
from yarnfit import InputError, Material, Recording, Scene, YarnfitWarning


def test_a_file_a_dict_and_keywords_give_one_scene(tmp_path):
    path = tmp_path / "scène.toml"
    path.write_text("material = 'silk'\ncloth = { size = [0.4, 0.6], grid = [5, 7] }\nair.wind = [0, 2, 0]")
    keys = dict(material="silk", cloth=dict(size=(0.4, 0.6), grid=np.array([5, 7])), air=dict(wind=np.r_[0, 2.0, 0]))
    scene = Scene.load(path)
    assert scene == Scene(keys) == Scene(**keys, solver=None) == Scene(scene.to_dict()) == pickled(scene)
    assert scene == Scene(keys, material=Material.preset("silk")) != scene.replace(material="denim")
    assert Scene.load(str(path), {"air.wind.y": np.float32(3)}).value("air.wind.y") == 3
    assert scene.grid == (5, 7) and scene.triangles.shape == (48, 3)


def test_a_material_is_that_of_its_file(tmp_path):
    material = Material(fabric=FABRIC, damping=0.01)
    (tmp_path / "own.toml").write_text(material.to_toml())
    assert material == Material.load(tmp_path / "own.toml") == hung().material == pickled(material)
    assert material.sheet.stretch == pytest.approx((600, 600))
    assert Material.typical(160).sheet.weight == pytest.approx(0.16)


@pytest.mark.parametrize(
    "make, kind, words",
    [
        (lambda: hung(cloth=dict(sise=[1, 1])), InputError, r"^scene: .*sise"),
        (lambda: hung(air=dict(normal_drag=-1)), ValueError, "air.normal_drag"),
        (lambda: hung(air=dict(wind={1, 2})), TypeError, "air.wind: .* not set"),
        (lambda: hung().replace({"time.frame": float("nan")}), InputError, "time.frame"),
        (lambda: hung().on("tpu"), InputError, "device"),
        (lambda: Scene("scene.toml"), TypeError, "`load` reads a file"),
        (lambda: yarnfit.fit(hung(), [np.ones((2, 2, 3))]), TypeError, "take: must be a Recording"),
        (lambda: Scene.load("no/such.toml"), FileNotFoundError, "no/such.toml"),
        (lambda: Material.preset("coton"), yarnfit.Error, "cotton"),
        (lambda: Material.typical(-1), InputError, "weight"),
        (lambda: Recording([0, 1], np.zeros((3, 2, 3))), InputError, r"positions: .*frames=2.* not \(3, 2, 3\)"),
        (lambda: Recording([0, 1], np.zeros((2, 2, 3), complex)), TypeError, "positions: .*complex128"),
        (lambda: Recording([0, 1], np.ones((2, 2, 3)), ["a"]), InputError, "names: there are 1"),
        (lambda: Recording([0, 1], np.ones((2, 2, 3)), ["a", "a"]), InputError, "`a` is there twice"),
        (lambda: Recording([0, np.nan], np.ones((2, 1, 3))), InputError, "time"),
        (lambda: Recording.from_clouds([0], [np.ones((4, 2))]), InputError, r"clouds\[0\]"),
    ],
)
def test_a_mistake_is_named(make, kind, words):
    with pytest.raises(kind, match=words) as caught:
        make()
    assert str(pickled(caught.value)) == str(caught.value)


def test_a_dict_that_holds_itself_is_refused():
    keys = {}
    keys["cloth"] = keys
    with pytest.raises(TypeError, match="nested too deeply"):
        Scene(keys)


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(YarnfitWarning, match="no recording") as caught:
        yarnfit.simulate(hung(grip=[dict(edges=["top"], follow="hand")]))
    assert caught[0].filename == __file__


def test_a_recording_keeps_its_arrays_whatever_their_order_in_memory(tmp_path):
    times, positions = np.arange(6) / 50, 1 + np.random.default_rng(1).random((6, 3, 3)) / 100
    positions[2, 1] = np.nan
    masked = np.ma.masked_equal(np.nan_to_num(positions, nan=7), 7)
    Recording(times, positions, "abc".split("b") + ["tool"]).save(tmp_path / "take.csv")
    takes = [Recording(times, given, ["a", "c", "tool"]) for given in (np.asfortranarray(positions), masked)]
    for take in *takes, pickled(takes[0]), Recording.load(tmp_path / "take.csv"):
        assert take.names == ["a", "c", "tool"] and take.summary()["missing"] == 1
        np.testing.assert_allclose(take.times, times)
        np.testing.assert_allclose(take.positions, positions)


def test_clouds_come_from_arrays_and_pickle():
    clouds = [1 + np.random.default_rng(frame).random((100 + frame, 3), np.float32) for frame in range(3)]
    log = Recording([0, 0.1, 0.2], np.ones((3, 1, 3)), ["tool"])
    summary = pickled(Recording.from_clouds([0, 0.1, 0.2], clouds, log)).summary()
    assert (summary["points"], summary["names"]) == ([100, 101, 102], ["tool"])
    read = Recording.load(ROOT / "fixtures/cases/plate-clouds")
    assert pickled(read).summary() == read.summary()
