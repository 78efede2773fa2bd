"""What the commands give. Each result reads like its JSON, with attributes for its keys."""

from __future__ import annotations

import copy
import html
import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _engine
from ._messages import decoded

if TYPE_CHECKING:
    import pandas


class Record(Mapping[str, Any]):
    """One of the JSON's objects: `record.key` is `record["key"]`."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    def __getitem__(self, key: str) -> Any:
        value = self._fields[key]
        if not isinstance(value, list):
            return _as_records(value)
        if key not in self._lists:
            self._lists[key] = _as_records(value)
        return list(self._lists[key])

    @cached_property
    def _lists(self) -> dict[str, list[Any]]:
        """Kept, since a loop may index a long table once for each row."""
        return {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no {name!r}, only: {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return repr(self._fields)

    def to_dict(self) -> dict[str, Any]:
        """Plain dicts and lists. For a whole result, that is the command's JSON."""
        return copy.deepcopy(dict(self._fields))


def _as_records(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_records(one) for one in value]
    return Record(value) if isinstance(value, dict) else value


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


class Report(Record):
    """A command's whole result. `print` shows its text. It can be pickled."""

    _main_table = ""

    def __init__(self, results: _engine.Results) -> None:
        self._results: _engine.Results | None = results
        self._rendered: dict[str, str] = {}

    def _render(self, form: str) -> str:
        if form not in self._rendered:
            if self._results is None:
                raise RuntimeError("call to_html() before pickling, for the copy to have a page")
            self._rendered[form] = decoded(self._results.render(form))
        return self._rendered[form]

    def _cheap_forms(self) -> list[str]:
        return ["text", "json"]

    def __getstate__(self) -> dict[str, Any]:
        for form in self._cheap_forms():
            self._render(form)
        return {"_results": None, "_rendered": self._rendered}

    def __deepcopy__(self, memo: dict[int, Any]) -> Report:
        # Nothing in a result can be changed.
        return self

    @cached_property
    def _fields(self) -> dict[str, Any]:  # type: ignore[override]
        return dict(json.loads(self._render("json")))

    def __str__(self) -> str:
        return self._render("text")

    __repr__ = __str__

    def to_pandas(self, table: str | None = None) -> pandas.DataFrame:
        """One of the result's lists, by its key. Nested keys become columns such as "a.b"."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas needs pandas: pip install pandas") from error
        return pandas.json_normalize(self._table(table or self._main_table))

    def _table(self, name: str) -> list[dict[str, Any]]:
        tables = {key: rows for key, rows in self._fields.items() if _is_table(rows)}
        if name not in tables:
            raise KeyError(f"there is no table {name!r}, only: {', '.join(tables)}")
        return list(tables[name])


class ReportWithPage(Report):
    def to_html(self) -> str:
        """The page that `--html` writes."""
        return self._render("html")

    def _repr_html_(self) -> str | None:
        if self._results is None and "html" not in self._rendered:
            return None
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe srcdoc="{html.escape(self.to_html())}" sandbox="allow-scripts"'
            ' style="width: 100%; height: 720px; border: 0"></iframe>'
        )


class Result(ReportWithPage):
    """One run. `to_pandas()` gives its layers, or a scenario's streams."""

    def _cheap_forms(self) -> list[str]:
        return [*super()._cheap_forms(), "figures"]

    @cached_property
    def _figures(self) -> dict[str, Any]:
        return dict(json.loads(self._render("figures")))

    def __getitem__(self, key: str) -> Any:
        # A search reads a figure or two, and need not wait for every layer's JSON.
        if key in self._figures:
            return _as_records(self._figures[key])
        return super().__getitem__(key)

    def _table(self, name: str) -> list[dict[str, Any]]:
        return super()._table(name or ("streams" if "streams" in self._fields else "layers"))

    @property
    def cycles(self) -> int:
        return int(self["cycles"])

    @property
    def latency_ms(self) -> float:
        return float(self["latency_ms"])

    @property
    def fps(self) -> float:
        return float(self["fps"])

    @property
    def mac_utilization(self) -> float:
        return float(self["mac_utilization"])


def _plain(value: Any) -> Any:
    """A whole float as an int."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _typed(text: str) -> int | float | str:
    """A varied value as a number, where it has no unit."""
    try:
        number = json.loads(text)
    except ValueError:
        return text
    return number if isinstance(number, (int, float)) else text


class Sweep(ReportWithPage):
    """A finished sweep. `to_pandas()` gives its rows, without the columns that are empty."""

    _main_table = "rows"

    def _cheap_forms(self) -> list[str]:
        return [*super()._cheap_forms(), "rows"]

    @cached_property
    def _rows(self) -> list[Record]:
        keys, *lines = json.loads(self._render("rows"))
        varied = keys.index("config")
        cells = [[*map(_typed, line[:varied]), *map(_plain, line[varied:])] for line in lines]
        return [Record(dict(zip(keys, line))) for line in cells]

    @property
    def rows(self) -> list[Record]:
        """One for each point, with the CSV's columns. A figure that it lacks is None."""
        return list(self._rows)

    def _table(self, name: str) -> list[dict[str, Any]]:
        if name != "rows":
            return super()._table(name)
        rows = [row._fields for row in self._rows]
        used = [key for key in rows[0] if any(row[key] is not None for row in rows)]
        return [{key: row[key] for key in used} for row in rows]


class Check(Report):
    """What a machine's compiler makes of a workload. `to_pandas()` gives the findings."""

    _main_table = "findings"

    @property
    def passed(self) -> bool:
        """No finding is an error, so the command would end with status 0."""
        return all(finding.severity != "error" for finding in self["findings"])


class Info(Report):
    """A workload's operators, shapes and counts. `to_pandas()` gives the operators."""

    _main_table = "operators"


class Diff(ReportWithPage):
    """Two runs side by side. `to_pandas()` gives the operators or layers, largest change first."""

    def _table(self, name: str) -> list[dict[str, Any]]:
        return super()._table(name or f"{self['by']}s")
