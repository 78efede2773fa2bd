"""The result of `calibrate`, and how its fitted config reaches the other commands."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from . import _engine
from ._messages import InputError, decoded
from ._options import Name, encoded
from ._results import Report


class Calibration(Report):
    """A fit, or what to measure next, or both. A fit serves as a config in the other functions.

    `to_pandas()` gives the fitted parameters, or without a fit the suggestions.
    """

    def __init__(self, results: _engine.Results, config_name: str) -> None:
        super().__init__(results)
        self._config_name = config_name
        self._config = results.config_at(b"-")
        self._inputs = results.inputs()

    def __getstate__(self) -> dict[str, Any]:
        kept = {key: vars(self)[key] for key in ("_config_name", "_config", "_inputs")}
        return {**super().__getstate__(), **kept}

    def _table(self, name: str) -> list[dict[str, Any]]:
        return super()._table(name or ("parameters" if self._config else "suggestions"))

    def _fitted_config(self) -> bytes:
        if self._config is None:
            raise InputError("this calibration had no measurements, so it has no fitted config")
        return self._config

    def to_yaml(self) -> str:
        """The fitted config with its ensemble, as `--output -` prints it."""
        return decoded(self._fitted_config())

    def save(self, path: Name) -> None:
        """Writes the fitted config, as `--output` does. Refuses to replace an input of the fit."""
        target = encoded(path)
        if target in (b"", b"-"):
            raise InputError("save: give a file's name; to_yaml() gives the text")
        # A copy from a pickle names the files that it rests on by their absolute paths.
        text = self._results.config_at(target) if self._results else None
        _engine.save(target, text or self._fitted_config(), self._inputs)


@contextmanager
def as_files(operands: Iterable[Name | Calibration]) -> Iterator[list[Name]]:
    """Commands read configs from files, so each fit has one for as long as a command takes."""
    given = list(operands)
    names = [one for one in given if not isinstance(one, Calibration)]
    if len(names) == len(given):
        yield names
        return
    import tempfile  # It is slow to import, and seldom needed.

    with tempfile.TemporaryDirectory(prefix="gpnpu-sim-") as folder:
        yield [_written(one, folder) if isinstance(one, Calibration) else one for one in given]


def _written(fit: Calibration, folder: str) -> str:
    """The file's name becomes the config's, so several fits of one config are numbered."""
    stem = os.path.join(folder, f"{fit._config_name}_calibrated")
    path, number = f"{stem}.yaml", 1
    while os.path.exists(path):
        number += 1
        path = f"{stem}_{number}.yaml"
    _engine.save(os.fsencode(path), fit._fitted_config(), [])
    return path
