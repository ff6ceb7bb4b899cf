"""What was recorded of a cloth: markers or point clouds."""

import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, PathLike, count, shaped
from ._errors import InputError, check_version, warn


def _names(given: Iterable[str] | None, markers: int) -> list[str]:
    if isinstance(given, str):
        raise TypeError("names: must be a list with one name for each marker, not one text")
    names = [f"m{marker}" for marker in range(markers)] if given is None else [str(name) for name in given]
    if len(names) != markers:
        raise InputError(f"names: there are {len(names)}, but the positions have {markers} markers")
    if len(set(names)) != markers:
        raise InputError(f"names: `{max(names, key=names.count)}` is there twice")
    return names


class Recording:
    """The motion of some markers. It never changes.

    Args:
        times: (frames), in seconds.
        positions: (frames, markers, 3), in metres. A marker is NaN while it is hidden.
        names: One for each marker. A fit finds the markers on the cloth by itself, and grips follow them by name.
        name: What reports and errors call the take.
    """

    def __init__(
        self, times: ArrayLike, positions: ArrayLike, names: Iterable[str] | None = None, *, name: str = "recording"
    ) -> None:
        seconds = shaped("times", times, frames=None)
        places = shaped("positions", positions, frames=len(seconds), markers=None, xyz=3)
        self._inner = _native.Recording.of_markers(name, seconds.tolist(), places, _names(names, places.shape[1]))
        warn(self._inner.warnings())

    @classmethod
    def _of(cls, inner: _native.Recording) -> Self:
        recording = cls.__new__(cls)
        recording._inner = inner
        return recording

    @classmethod
    def _read(cls, inner: _native.Recording) -> Self:
        warn(inner.warnings())
        return cls._of(inner)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Reads any file or folder that the command does, such as CSV, C3D, NPY or a folder of PLY files."""
        return cls._read(_native.Recording.load(path))

    @classmethod
    def from_clouds(
        cls, times: ArrayLike, clouds: Iterable[ArrayLike], log: "Recording | None" = None, *, name: str = "clouds"
    ) -> Self:
        """A depth camera's take.

        Args:
            times: (frames), in seconds.
            clouds: For each frame, (points, 3) in metres. Points that are NaN are left out.
            log: The markers that grips follow, such as a robot's tool.
            name: What reports and errors call the take.
        """
        points = [shaped(f"clouds[{frame}]", cloud, points=None, xyz=3) for frame, cloud in enumerate(clouds)]
        seconds = shaped("times", times, frames=len(points)).tolist()
        return cls._read(_native.Recording.of_clouds(name, seconds, points, None if log is None else log._inner))

    def with_grip_forces(self, times: ArrayLike, forces: ArrayLike, grips: Sequence[int] | None = None) -> Self:
        """A copy with what the cloth did to the grips meanwhile, for a fit to match too.

        Args:
            times: (samples), in seconds on the take's clock.
            forces: (samples, grips, 3), in newtons with Z up. NaN is not measured.
            grips: Their numbers in the scene, unless they are its first ones.
        """
        seconds = shaped("times", times, samples=None)
        newtons = shaped("forces", forces, samples=len(seconds), grips=None if grips is None else len(grips), xyz=3)
        numbers = [count("grips", grip) for grip in (range(newtons.shape[1]) if grips is None else grips)]
        return self._of(self._inner.with_forces(seconds.tolist(), numbers, newtons))

    def with_grip_force_table(self, path: PathLike) -> Self:
        """The same from a file with the columns `time,grip,fx,fy,fz`."""
        return self._of(self._inner.with_force_table(path))

    def converted(self, *, unit: str | None = None, up: str | None = None, rate: float | None = None) -> Self:
        """A copy in metres, given what its file does not say: its `unit`, which axis is `up`, and its `rate` (Hz)."""
        return self._read(self._inner.converted(unit, up, rate))

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        samples = self._inner.samples().reshape(-1, 5)
        times, frames = np.unique(samples[:, 0], return_inverse=True)
        positions = np.full((len(times), len(self.names), 3), np.nan)
        positions[frames, samples[:, 1].astype(np.intp)] = samples[:, 2:]
        times.flags.writeable = positions.flags.writeable = False
        return times, positions

    @property
    def times(self) -> Floats:
        """When the markers were sampled (s). A file without times counts frames."""
        return self._arrays[0]

    @property
    def positions(self) -> Floats:
        """(frames, markers, 3) in the unit and axes of its source, and NaN where a marker is hidden."""
        return self._arrays[1]

    @property
    def names(self) -> list[str]:
        """Those of the markers."""
        return list(self.summary()["names"])

    @property
    def prediction_error(self) -> float | None:
        """Of a prediction, its RMS distance (m) from the take."""
        return self._inner.prediction_error()

    def summary(self) -> dict[str, Any]:
        """What `yarnfit inspect --json` prints."""
        return dict(json.loads(self._inner.summary()))

    def save(self, path: PathLike) -> None:
        """Writes the markers as an array if the name ends in `.npy`, and else as the tidy CSV."""
        self._inner.save(path)

    def __repr__(self) -> str:
        return "<Recording of {frames} frames and {markers} markers: {format}>".format(**self.summary())

    def __getstate__(self) -> tuple[str, bytes]:
        return _native.VERSION, self._inner.pack()

    def __setstate__(self, state: tuple[str, bytes]) -> None:
        check_version(state[0])
        self._inner = _native.Recording.unpack(state[1])


def as_recording(take: Recording | PathLike) -> Recording:
    """A recording as it is, or that of a file."""
    if not isinstance(take, Recording | str | os.PathLike):
        raise TypeError(f"take: must be a Recording or a file's path, not {type(take).__name__}")
    return take if isinstance(take, Recording) else Recording.load(take)
