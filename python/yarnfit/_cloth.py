"""The real-time solver as a game loop uses it."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import PathLike, count, vector
from ._errors import check_version, warn
from ._scene import Scene, as_scene


class Cloth:
    """A cloth that runs in real time: create it, change anything, `step`, and read its `vertices`.

    It runs on the solver `realtime`, unless the scene names `hybrid` or `springs`. It has no gradients, and
    serves one thread at a time. A `copy.copy` goes on exactly as it would. A pickle goes on as after `change`.
    """

    def __init__(self, scene: Scene | PathLike) -> None:
        self._scene = as_scene(scene)
        self._inner = _native.Cloth.of(self._scene._inner)
        warn(self._inner.warnings(), known=self._scene._inner.warnings())

    def step(self, seconds: float) -> None:
        """Goes on by `seconds`, which may differ from call to call."""
        self._inner.step(seconds)

    @property
    def vertices(self) -> NDArray[np.float32]:
        """A copy of the nodes' positions: (nodes, 3), in metres."""
        return self._inner.vertices()

    @property
    def triangles(self) -> NDArray[np.uint32]:
        """The numbers of each triangle's vertices: (triangles, 3)."""
        return self._inner.triangles()

    @property
    def shown(self) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
        """The vertices and triangles to draw: the hybrid solver's finer mesh, or else the cloth's own."""
        return self._inner.shown()

    @property
    def time(self) -> float:
        """Seconds since the start."""
        return self._inner.time()

    @property
    def scene(self) -> Scene:
        """As it was last given."""
        return self._scene

    def change(self, scene: Scene) -> None:
        """Goes on with another material, solver, air, grips or obstacles. The memory of friction starts afresh."""
        known = self._inner.warnings() + scene._inner.warnings()
        self._inner.change(scene._inner)
        self._scene = scene
        warn(self._inner.warnings(), known)

    def set_wind(self, wind: ArrayLike) -> None:
        """In m/s. The scene's gusts and field are added to it."""
        self._inner.set_wind(vector("wind", wind))

    def set_gravity(self, gravity: ArrayLike) -> None:
        """In m/s²."""
        self._inner.set_gravity(vector("gravity", gravity))

    def set_frame_budget(self, seconds: float) -> None:
        """Takes fewer steps where `step` would last longer than this. The cloth then stretches more."""
        self._inner.set_frame_budget(seconds)

    def move_grip(self, grip: int, displacement: ArrayLike) -> None:
        """Takes a grip off its path, and has it this far (m) from its start by the end of the next step."""
        self._inner.move_grip(count("grip", grip), vector("displacement", displacement))

    def move_obstacle(self, obstacle: int, displacement: ArrayLike, second_end: ArrayLike | None = None) -> None:
        """The same for an obstacle. A capsule's `second_end` may have a displacement of its own."""
        first = vector("displacement", displacement)
        second = first if second_end is None else vector("second_end", second_end)
        self._inner.move_obstacle(count("obstacle", obstacle), [first, second])

    def grab(self, vertex: int, position: ArrayLike) -> None:
        """Holds one vertex, and has it at `position` (m) by the end of the next step."""
        self._inner.grab(count("vertex", vertex), vector("position", position))

    def release(self) -> None:
        """Lets go of what `grab` holds."""
        self._inner.release()

    def __repr__(self) -> str:
        return f"<Cloth of {len(self.vertices)} nodes at {self.time:g} s>"

    def __copy__(self) -> Self:
        cloth = type(self).__new__(type(self))
        cloth.__dict__.update(self.__dict__, _inner=self._inner.copy())
        return cloth

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __getstate__(self) -> tuple[str, Scene, bytes]:
        return _native.VERSION, self._scene, self._inner.pack()

    def __setstate__(self, state: tuple[str, Scene, bytes]) -> None:
        version, self._scene, packed = state
        check_version(version)
        self._inner = _native.Cloth.unpack(self._scene._inner, packed)
