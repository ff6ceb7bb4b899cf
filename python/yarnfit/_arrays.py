"""Checks the arrays that users give."""

import operator
import os
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError

Floats: TypeAlias = NDArray[np.float64]
PathLike: TypeAlias = str | os.PathLike[str]
# Each axis by its name, with its length unless any will do.
Axes: TypeAlias = dict[str, int | None]


def floats(name: str, given: ArrayLike) -> Floats:
    """The numbers in double precision. What a masked array hides is NaN."""
    try:
        array = np.asanyarray(given)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name}: must hold real numbers, but its dtype is {array.dtype}")
    return np.require(np.ma.filled(array.astype(np.float64, copy=False), np.nan), requirements=["A", "E"])


def check_shape(name: str, shape: tuple[int, ...], axes: Axes) -> None:
    """Says which shape was wanted, if this is not it."""
    if len(shape) != len(axes) or any(want not in (None, got) for got, want in zip(shape, axes.values(), strict=True)):
        wanted = ", ".join(axis if length is None else f"{axis}={length}" for axis, length in axes.items())
        raise InputError(f"{name}: must have the shape ({wanted}), not {shape}")


def shaped(name: str, given: ArrayLike, **axes: int | None) -> Floats:
    """The numbers in double precision, which must have these axes."""
    array = floats(name, given)
    check_shape(name, array.shape, axes)
    return array


def vector(name: str, given: ArrayLike) -> list[float]:
    """X, Y and Z."""
    numbers: list[float] = shaped(name, given, xyz=3).tolist()
    return numbers


def count(name: str, given: int, least: int = 0) -> int:
    """A whole number that the library can take."""
    try:
        number = operator.index(given)
    except TypeError:
        raise TypeError(f"{name}: must be a whole number, not {given!r}") from None
    if not least <= number < 2**32:
        raise InputError(f"{name}: must be from {least} to {2**32 - 1}, not {number}")
    return number
