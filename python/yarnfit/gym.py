"""Gymnasium environments for a scene's task. Install them as `yarnfit[gym]`.

To import this registers `yarnfit/Fold-v0` and `yarnfit/Toss-v0`.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Floats, PathLike, count, shaped
from ._errors import InputError
from ._fit import Fit
from ._scene import Material, Scene, as_scene
from ._simulator import Simulator
from ._state import State

try:
    import gymnasium
except ModuleNotFoundError as error:
    error.add_note("yarnfit.gym needs Gymnasium: pip install gymnasium")
    raise

__all__ = ["ClothEnv"]

# Observations are cut off here (m, m/s), since a space has to have bounds.
_FARTHEST = 100.0
# For a scene without `time.substeps`, whose own motion says nothing of what the actions will do.
_SUBSTEPS = 2


def _scene_of(task: Scene | PathLike) -> Scene:
    if task not in ("fold", "toss"):
        return as_scene(task)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in _native.task_files().items():
            Path(folder, name).write_text(text, encoding="utf-8")
        return Scene.load(Path(folder, f"{task}.toml"))


def _with_fit(scene: Scene, fit: Fit | PathLike) -> tuple[Scene, dict[str, tuple[float, float]]]:
    """The scene with the fit's material and air, and the intervals of their values."""
    if isinstance(fit, Fit):
        material, report = fit.material, fit.report
    else:
        material, report = Material.load(Path(fit, "material.toml")), json.loads(Path(fit, "report.json").read_bytes())
    # The wind was that of the room in which the take was made.
    own = ("material.", "air.normal_drag", "air.tangent_drag", "air.added_mass")
    found = {key: estimate for key, estimate in report["parameters"].items() if key.startswith(own)}
    of_air = {key: estimate["value"] for key, estimate in found.items() if key.startswith("air.")}
    ends = {key: (estimate["low"], estimate["high"]) for key, estimate in found.items() if estimate["determined"]}
    return scene.replace(of_air, material=material), {key: pair for key, pair in ends.items() if None not in pair}


class ClothEnv(gymnasium.Env[NDArray[np.float32], NDArray[np.float32]]):
    """The task in a scene's `control` table.

    An action has X, Y and Z for each of `control.nodes` and then for each of `control.grips`: a force as a share of
    `max_force`, or a velocity as a share of `max_speed`. One that is longer than 1 is shortened. An observation
    has the nodes' positions, then their velocities, and last the share of `control.until` that has passed.

    At `control.until` the forces end, and the grips stop or let go. The cloth then runs on to `time.frames`, which
    ends the episode. A reward is how much nearer (m) the step has brought the cloth to its goal.

    Args:
        task: `fold`, `toss`, or a scene of your own.
        fit: A `Fit`, or the folder that it was saved to. The cloth is then of its material, and each `reset` draws
            the determined values from their intervals. Otherwise it draws those of `control.spread`.
        frames_per_step: How long each action lasts.
    """

    metadata = {"render_modes": []}

    state: State[Floats]
    """The cloth now, as a batch of one."""
    intervals: dict[str, tuple[float, float]]
    """The values that `reset` draws, by their keys."""

    def __init__(self, task: Scene | PathLike, *, fit: Fit | PathLike | None = None, frames_per_step: int = 1) -> None:
        scene = _scene_of(task)
        keys = scene.to_dict()
        if "control" not in keys or "frames" not in keys.get("time", {}):
            raise InputError("task: the scene needs a `control` table, and time.frames")
        self._task, self._frames = keys["control"], keys["time"]["frames"]
        self.intervals = {key: (low, high) for key, (low, high) in self._task.get("spread", {}).items()}
        if fit is not None:
            scene, self.intervals = _with_fit(scene, fit)
        self._nodes = [row * scene.grid[0] + column for row, column in self._task.get("nodes", [])]
        self._grips = self._task.get("grips", [])
        changes = {f"grip.{grip}.until": self._task["until"] for grip in self._grips if self._task.get("release")}
        scene = scene.replace(changes | {"time.substeps": keys["time"].get("substeps", _SUBSTEPS)})
        self.simulator = Simulator(scene, self.intervals)
        self._frames_per_step = count("frames_per_step", frames_per_step, least=1)
        self._acting_frames = min(self._frames, max(1, round(self._task["until"] / self.simulator.frame)))
        self.action_space = gymnasium.spaces.Box(-1, 1, (3 * (len(self._nodes) + len(self._grips)),))
        self.observation_space = gymnasium.spaces.Box(-_FARTHEST, _FARTHEST, (6 * self.simulator.nodes + 1,))

    def _draw(self, key: str) -> float:
        """Evenly in the logarithm, where the interval has one. The parts of a pair share their key's interval."""
        low, high = self.intervals.get(key) or self.intervals[key.rpartition(".")[0]]
        share = self.np_random.random()
        return float(low * (high / low) ** share if low > 0 else low + (high - low) * share)

    def _miss(self) -> float:
        positions = self.state.positions[0]
        if "shape" in self._task:
            return float(np.linalg.norm(positions - self._task["shape"]) / np.sqrt(len(positions)))
        return float(np.linalg.norm(positions.mean(axis=0) - self._task["target"]))

    def _observe(self) -> tuple[NDArray[np.float32], dict[str, Any]]:
        passed = min(1.0, self.state.frames / self._acting_frames)
        seen = np.concatenate([self.state.positions.ravel(), self.state.velocities.ravel(), [passed]])
        values = dict(zip(self.simulator.keys, self.state.values[0].tolist(), strict=True))
        return seen.clip(-_FARTHEST, _FARTHEST).astype(np.float32), {"miss": self._miss(), "values": values}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Starts an episode. Its info, like a step's, has the `miss` (m) and the `values` that were drawn."""
        super().reset(seed=seed)
        self.state = self.simulator.reset([self._draw(key) for key in self.simulator.keys])
        return self._observe()

    def step(self, action: NDArray[np.float32]) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        """Acts for `frames_per_step`. If the cloth diverges, the episode is truncated at the state before."""
        shares = shaped("action", action, numbers=3 * (len(self._nodes) + len(self._grips))).reshape(-1, 3)
        if not np.isfinite(shares).all():
            raise InputError("action: must be finite")
        shares = shares / np.maximum(1, np.linalg.norm(shares, axis=1, keepdims=True))
        simulator, before, miss = self.simulator, self.state, self._miss()
        frames = max(0, min(self._frames_per_step, self._acting_frames - before.frames))
        forces, grips = np.zeros((frames, simulator.nodes, 3)), np.repeat(before.grips, frames, axis=0)
        forces[:, self._nodes] = self._task.get("max_force", 0) * shares[: len(self._nodes)]
        seconds = simulator.frame * np.arange(1, frames + 1).reshape(-1, 1, 1)
        grips[:, self._grips] += seconds * self._task.get("max_speed", 0) * shares[len(self._nodes) :]
        state = simulator.run(state=before, forces=forces, grips=grips).state
        if state.frames >= self._acting_frames:
            state = simulator.run(frames=self._frames - state.frames, state=state).state
        has_diverged = not np.isnan(state.diverged[0])
        self.state = before if has_diverged else state
        observation, info = self._observe()
        return observation, miss - info["miss"], self.state.frames >= self._frames, has_diverged, info


gymnasium.register("yarnfit/Fold-v0", "yarnfit.gym:ClothEnv", kwargs={"task": "fold", "frames_per_step": 5})
gymnasium.register("yarnfit/Toss-v0", "yarnfit.gym:ClothEnv", kwargs={"task": "toss"})
