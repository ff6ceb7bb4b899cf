"""Exceptions and warnings. A file that cannot be read or written raises Python's own `OSError`."""

import inspect
import warnings
from collections.abc import Container, Iterable

from ._native import VERSION


class Error(Exception):
    """The base of yarnfit's exceptions."""


class InputError(Error, ValueError):
    """A file, a key or an argument cannot be used."""


class DivergedError(Error, ArithmeticError):
    """A time step has no solution that the solver can find, or the cloth finds no rest."""


class DeviceError(Error, RuntimeError):
    """A GPU is missing or has failed."""


class YarnfitWarning(UserWarning):
    """Something was repaired or assumed, or looks like a slip."""


def warn(messages: Iterable[str], known: Container[str] = ()) -> None:
    """Warns at the line that called into the package, of all that is not `known` already."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        if message not in known:
            warnings.warn(message, YarnfitWarning, stacklevel=level)


def check_version(version: str) -> None:
    """Refuses a pickle of the solver's own numbers, if another version made it."""
    if version != VERSION:
        raise InputError(f"pickle: it is from yarnfit {version} and this is {VERSION}; keep results as files instead")
