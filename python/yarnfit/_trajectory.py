"""Whole runs of a scene, on any solver."""

from typing import Any

from . import _native
from ._arrays import Floats, PathLike
from ._errors import warn
from ._recording import Recording, as_recording
from ._scene import Scene, as_scene


class Trajectory:
    """What `simulate` returns: the cloth at the start and after each frame."""

    scene: Scene
    times: Floats
    """(frames + 1), in seconds."""
    positions: Floats
    """(frames + 1, nodes, 3), in metres."""
    grip_forces: Floats
    """(frames + 1, sensors, 3): what the cloth does to each grip that is a sensor (N). See `Scene.sensing`."""
    grip_torques: Floats
    """The same in N·m, about the centre of the nodes that the grip holds."""
    substeps: int
    """The time steps in a frame, on average."""
    prediction_error: float | None
    """The RMS distance (m) from the take that it ran along."""

    def __init__(self, scene: Scene, along: Recording | None) -> None:
        self.scene, self._along = scene, along
        self._inner: _native.Trajectory | None = None
        inner = self._run()
        self.times, self.substeps, self.prediction_error = inner.times(), inner.substeps(), inner.prediction_error()
        self.positions = inner.positions().reshape(len(self.times), -1, 3)
        loads = inner.loads().reshape(len(self.times), -1, 2, 3)
        self.grip_forces, self.grip_torques = loads[:, :, 0], loads[:, :, 1]
        warn(inner.warnings(), known=scene._inner.warnings())

    def _run(self) -> _native.Trajectory:
        """A pickle has only the arrays, so it runs again for what else is asked of it."""
        if self._inner is None:
            self._inner = _native.simulate(self.scene._inner, None if self._along is None else self._along._inner)
        return self._inner

    def recording(self) -> Recording:
        """A take with a marker on every node."""
        return Recording._of(self._run().recording())

    def save(self, path: PathLike) -> None:
        """Writes a `.csv`, `.npy`, `.png`, `.gif` or `.glb` file, or else a folder of OBJ frames."""
        self._run().save(path)

    def __repr__(self) -> str:
        return f"<Trajectory of {len(self.times) - 1} frames and {self.positions.shape[1]} nodes>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_inner": None}


def simulate(scene: Scene | PathLike, along: Recording | PathLike | None = None) -> Trajectory:
    """Runs a scene for `time.frames`. `along` a take, it starts as that does, and its grips follow their markers."""
    return Trajectory(as_scene(scene), None if along is None else as_recording(along))


def predict(scene: Scene | PathLike, take: Recording | PathLike) -> Recording:
    """The take's markers as the scene moves them, from the take's start and its grips' motion alone."""
    return Recording._read(_native.predict(as_scene(scene)._inner, as_recording(take)._inner))
