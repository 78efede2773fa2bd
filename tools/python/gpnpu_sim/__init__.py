"""Simulates neural networks on NPUs.

    gpnpu_sim.run("qc_u", "yolo26n", set={"ocm.size": "8MiB"}).cycles

Each function takes its command's options as keywords: `--end-nodes auto` is `end_nodes="auto"`, a
flag is True, and an option that repeats takes a list, or a dict for KEY=VALUE.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _engine
from ._calibration import Calibration, as_files
from ._messages import CannotRun, Error, InputError, SimulationError, SimulationWarning
from ._options import Name, command_line
from ._results import Check, Diff, Info, Record, Result, Sweep

if TYPE_CHECKING:
    import pandas

__all__ = [
    "DATA_FOLDER",
    "Calibration",
    "CannotRun",
    "Check",
    "Diff",
    "Error",
    "Info",
    "InputError",
    "Record",
    "Result",
    "SimulationError",
    "SimulationWarning",
    "Sweep",
    "Workload",
    "calibrate",
    "check",
    "diff",
    "info",
    "load",
    "run",
    "sweep",
]
__version__ = _engine.version

DATA_FOLDER = Path(os.fsdecode(_engine.data_folder))
"""Holds the shipped configs, workloads and reports."""


class Workload:
    """A workload or a scenario that is read once, for many runs on any machine."""

    def __init__(self, name: Name, **reading: Any) -> None:
        """`reading` takes the options that shape a workload, such as `batch` and `end_nodes`."""
        if others := [key for key in reading if key not in _engine.workload_options]:
            raise TypeError(f"{others[0]!r} is no option for reading a workload")
        self.name = os.fspath(name)
        self._reading = reading
        self._loaded = _engine.load(command_line("info", [name], reading))

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self._reading.items())
        return f"Workload({self.name!r}{options})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_again, (self.name, self._reading, self._loaded.fingerprint())

    def _check_files(self) -> None:
        """Refuses files that no longer give this workload."""
        again = _engine.load(command_line("info", [self.name], {**self._reading, "quiet": True}))
        _check_is_unchanged(self.name, again, self._loaded.fingerprint())


def _check_is_unchanged(name: str, again: _engine.Loaded, fingerprint: str) -> None:
    if again.fingerprint() != fingerprint:
        error = InputError(
            f"{name}: this file, or one that it uses, changed after it was loaded; load it again"
        )
        error.kind, error.place = "changed-file", name
        raise error


def _load_again(name: str, reading: dict[str, Any], fingerprint: str | None = None) -> Workload:
    """Pickles of release 0.2.0 hold no fingerprint."""
    workload = Workload(name, **reading)
    if fingerprint is not None:
        _check_is_unchanged(name, workload._loaded, fingerprint)
    return workload


def load(name: Name, **reading: Any) -> Workload:
    """Reads a workload once, for many runs."""
    return Workload(name, **reading)


def _refuse_reading(options: Mapping[str, Any]) -> None:
    if given := [name for name in _engine.workload_options if options.get(name) is not None]:
        raise InputError(f"{given[0]}: this workload is already read, so give it to load()")


def _command(
    command: str,
    operands: Iterable[Name | Calibration],
    options: Mapping[str, Any],
    loaded: _engine.Loaded | None = None,
    held_files: dict[int, bytes] | None = None,
) -> _engine.Results:
    with as_files(operands) as names:
        return _engine.call(command_line(command, names, options), loaded, held_files or {})


def _call(
    command: str,
    configs: list[Name | Calibration],
    workload: Name | Workload,
    options: Mapping[str, Any],
) -> _engine.Results:
    if not isinstance(workload, Workload):
        return _command(command, [*configs, workload], options)
    _refuse_reading(options)
    options = {**options, **workload._reading}
    return _command(command, [*configs, workload.name], options, workload._loaded)


def _flattened(operands: Iterable[Any]) -> Iterator[Any]:
    for one in operands:
        is_single = isinstance(one, (str, bytes, Mapping)) or hasattr(one, "to_csv")
        yield from [one] if is_single or not isinstance(one, Iterable) else _flattened(one)


def run(
    config: Name | Calibration,
    workload: Name | Workload,
    *,
    set: Mapping[str, Any] | Iterable[str] | None = None,
    **options: Any,
) -> Result:
    """Simulates a network, a language model or a scenario. `set` overrides config keys."""
    return Result(_call("run", [config], workload, {"set": set, **options}))


def check(
    config: Name | Calibration,
    workload: Name | Workload,
    *,
    set: Mapping[str, Any] | Iterable[str] | None = None,
    **options: Any,
) -> Check:
    """Finds what the machine's compiler refuses or gets wrong. Findings raise nothing."""
    return Check(_call("check", [config], workload, {"set": set, **options}))


def info(workload: Name | Workload, **options: Any) -> Info:
    """Tells a workload's operators, shapes, MACs and parameters."""
    return Info(_call("info", [], workload, options))


def sweep(
    *files: Name | Calibration | Workload | Iterable[Name | Calibration | Workload],
    vary: Mapping[Any, Any] | Iterable[str] | None = None,
    set: Mapping[str, Any] | Iterable[str] | None = None,
    require: str | Iterable[str] | None = None,
    **options: Any,
) -> Sweep:
    """Runs every combination of configs, workloads and values, in worker processes.

    `files` are configs and workloads, after a sweep file if there is one. `vary` maps a key, or a
    tuple of keys that move together, to a list of values or to a range such as "8..64:x2".
    """
    flat = list(_flattened(files))
    # A sweep reads each workload once by itself, and all with the same options.
    loaded = [one for one in flat if isinstance(one, Workload)]
    if any(one._reading for one in loaded):
        _refuse_reading(options)
        named = [os.fsencode(one) for one in flat if not isinstance(one, (Workload, Calibration))]
        are_alike = all(one._reading == loaded[0]._reading for one in loaded)
        if not are_alike or not all(map(_engine.names_a_chip, named)):
            raise InputError("a sweep reads all its workloads alike, so give it names and options")
        options = {**options, **loaded[0]._reading}
    for one in loaded:
        one._check_files()
    names = [one.name if isinstance(one, Workload) else one for one in flat]
    options = {"vary": vary, "set": set, "require": require, **options}
    return Sweep(_command("sweep", names, options))


def diff(a: Name | Result, b: Name | Result, *, all: bool = False, **options: Any) -> Diff:
    """Sets two runs side by side. Each is a `Result`, or a file that a run's `json` wrote."""
    names: list[Name] = []
    held = {}
    for index, (one, label) in enumerate([(a, "first result"), (b, "second result")]):
        if isinstance(one, Result):
            held[index] = one._render("json").encode()
        names.append(label if isinstance(one, Result) else one)
    return Diff(_command("diff", names, {"all": all, **options}, held_files=held))


def _file_of(one: Any) -> Any:
    """For the places of `calibrate` that read a workload from its file, and take no options."""
    if not isinstance(one, Workload):
        return one
    if any(value is not None for value in one._reading.values()):
        raise InputError(f"{one!r}: only suggest and a table's rows take a workload's options")
    one._check_files()
    return one.name


def _whole_as_count(number: float) -> str:
    """pandas makes floats of a column of counts that has a gap."""
    return str(float(number)).removesuffix(".0")


def calibrate(
    config: Name | Calibration,
    *data: Name | Workload | pandas.DataFrame | Iterable[Any],
    fit: str | Iterable[str] | None = None,
    suggest: Name | Workload | None = None,
    set: Mapping[str, Any] | Iterable[str] | None = None,
    **options: Any,
) -> Calibration:
    """Fits a config to measurements, and with `suggest` ranks what to measure next.

    `data` are tables of measurements, as files or DataFrames, and pairs of a workload and its
    post-ISS report. `fit` names the keys that may change.
    """
    files = list(map(_file_of, _flattened(data)))
    if files and isinstance(config, Calibration):
        raise InputError("a fitted config inherits from a file, so save() this one and give that")
    held = {}
    for index, one in enumerate(files):
        if hasattr(one, "to_csv"):
            held[index] = one.to_csv(index=False, float_format=_whole_as_count).encode()
            files[index] = f"DataFrame {len(held)}"
    if isinstance(suggest, Workload):
        _refuse_reading(options)
        suggest._check_files()
        options, suggest = {**options, **suggest._reading}, suggest.name
    for key in ("candidates", "central_for"):
        if options.get(key) is not None:
            options[key] = list(map(_file_of, _flattened([options[key]])))
    options = {"fit": fit, "suggest": suggest, "set": set, **options}
    results = _command("calibrate", [config, *files], options, held_files=held)
    name = config._config_name if isinstance(config, Calibration) else Path(config).stem
    return Calibration(results, name)
