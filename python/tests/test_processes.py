"""Threads, signals and other processes."""

import inspect
import multiprocessing
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import COMMAND, ROOT, hung

import yarnfit

LONG = dict(cloth=dict(size=[1, 1], grid=[30, 30]), time=dict(frame=0.01, frames=20000, substeps=20))


@pytest.mark.parametrize(
    "job",
    [
        lambda: yarnfit.simulate(hung(**LONG)),
        lambda: yarnfit.simulate(hung(**LONG, solver="realtime").replace({"time.substeps": 500})),
        lambda: yarnfit.Simulator(hung(**LONG)).rollout(frames=5000),
        lambda: yarnfit.Cloth(hung(cloth=dict(size=[1, 1], grid=[100, 100]), time=dict(frame=0.01, substeps=200))).step(
            100
        ),
        lambda: yarnfit.fit(ROOT / "fixtures/demo/scene.toml", ROOT / "fixtures/demo/take.csv"),
        lambda: yarnfit.control(ROOT / "examples/toss.toml"),
        lambda: yarnfit.lab.measure("silk"),
    ],
)
@pytest.mark.filterwarnings("ignore::yarnfit.YarnfitWarning")
def test_ctrl_c_ends_long_work_and_leaves_the_package_whole(job):
    # A shell starts a background job with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread gets its turn only if the GIL is released.
    timer, start = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]), time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            job()
    finally:
        timer.cancel()
    assert time.monotonic() - start < 5
    assert np.isfinite(yarnfit.simulate(hung()).positions).all()


def test_ctrl_c_makes_the_command_keep_its_result(tmp_path):
    with subprocess.Popen(
        [COMMAND, "demo", "--out", tmp_path], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as run:
        next(line for line in run.stderr if b"iteration  1" in line)
        run.send_signal(signal.SIGINT)
        assert b"Traceback" not in run.stderr.read()
    assert run.returncode == 130 and (tmp_path / "report.json").is_file()


def last_frame(simulator, drag):
    return simulator.rollout([drag])[0, -1]


def running(scene):
    cloth = yarnfit.Cloth(scene)
    cloth.step(0.002)
    return cloth.vertices


@pytest.mark.filterwarnings("ignore::yarnfit.YarnfitWarning", "ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_threads_and_processes_give_the_same_bits(method):
    simulator, large = yarnfit.Simulator(hung(), ["air.normal_drag"]), hung(cloth=dict(size=[1, 1], grid=[150, 150]))
    jobs = [(simulator, drag) for drag in (0.2, 0.4, 0.6, 0.8)]
    expected, vertices = [last_frame(*job) for job in jobs], running(large)
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(lambda job: last_frame(*job), jobs)), expected)
    with multiprocessing.get_context(method).Pool(2) as processes:
        assert np.array_equal(processes.starmap_async(last_frame, jobs).get(60), expected)
        assert np.array_equal(processes.apply_async(running, [large]).get(60), vertices)


def test_numpy_is_all_that_it_imports():
    code = "import sys, yarnfit; assert not {'torch', 'gymnasium'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_every_public_name_has_a_docstring():
    things = [getattr(module, name) for module in (yarnfit, yarnfit.lab) for name in module.__all__]
    members = [
        member
        for thing in filter(inspect.isclass, things)
        for name, member in inspect.getmembers(thing, lambda it: inspect.isroutine(it) or isinstance(it, property))
        if not name.startswith("_")
    ]
    assert len(members) > 50 and not [thing for thing in things + members if not thing.__doc__]
