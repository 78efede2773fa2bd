"""What the simulator refuses or remarks on, as Python's exceptions and warnings."""

import os
import sys
import warnings


class Error(Exception):
    """The base of this package's exceptions. Its text is the command line's message."""

    kind: str = ""
    """A stable name for scripts."""
    place: str = ""
    """The file and line, or the option, that it is about."""
    operator: str = ""


class InputError(Error, ValueError):
    """Bad usage or bad input: the command line's status 2."""


class CannotRun(Error):
    """A sound workload that this machine cannot run: status 3."""


class SimulationError(Error):
    """A fault of the simulator itself: status 70."""


class SimulationWarning(UserWarning):
    """A warning of a run, or something that reading a workload assumed or left out."""


def decoded(text: bytes) -> str:
    return text.decode(errors="replace")


def error_of(name: str, text: bytes, kind: str, place: bytes, operator: bytes) -> Error:
    types = {one.__name__: one for one in (InputError, CannotRun, SimulationError)}
    error = types[name](decoded(text))
    error.kind, error.place, error.operator = kind, decoded(place), decoded(operator)
    return error


def report(label: str, text: bytes) -> None:
    """Takes a line that the command line would write to standard error."""
    if label not in ("warning", "note"):
        print(f"{label}: {decoded(text)}", file=sys.stderr)
        return
    # The warning names the caller's line, however deep in this package it arose.
    level, frame, package = 1, sys._getframe(), os.path.dirname(__file__)
    while frame.f_back is not None and os.path.dirname(frame.f_code.co_filename) == package:
        level, frame = level + 1, frame.f_back
    warnings.warn(decoded(text), SimulationWarning, stacklevel=level)
