"""Spells keyword arguments as the command line's options."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Union

from . import _engine
from ._messages import InputError

Name = Union[str, "os.PathLike[str]"]
"""A file, or the name of a shipped one."""

_FILES = ("json", "csv", "output", "html", "timeline", "dram_trace", "dump_program")


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes))


def _scalar(value: object) -> str:
    if isinstance(value, (bytes, os.PathLike)):
        return os.fsdecode(value)
    if value is None or _is_list(value):
        raise TypeError(f"expected a number or a string, not {value!r}")
    # NumPy's scalars print as Python's do. A whole float is a count, as optimizers give them.
    text = str(value)
    if isinstance(value, str):
        return text
    return {"True": "true", "False": "false"}.get(text, text.removesuffix(".0"))


def _joined(value: Any, separator: str) -> str:
    return separator.join(map(_scalar, value)) if _is_list(value) else _scalar(value)


def _assignment(option: str, key: Any, value: Any) -> str:
    """A list is a shape for `input`, and the steps for `vary`, where a tuple moves together."""
    if option == "vary" and _is_list(value):
        text = ",".join(_joined(step, "+") for step in value)
    elif option == "set":
        text = _scalar(value)
    else:
        text = _joined(value, "x" if option == "input" else ",")
    return f"{_joined(key, '+')}={text}"


def _is_bool(value: object) -> bool:
    return isinstance(value, bool) or getattr(value, "dtype", None) == "bool"


def _check_is_flag(command: str, name: str, value: object) -> None:
    takes_a_value = _engine.options_of(command).get(name.replace("_", "-"))
    if takes_a_value is None:
        raise InputError(f"{name}: {command} has no such option")
    if takes_a_value:
        raise InputError(f"{name}: expected a value, not {value}; None leaves the option out")


def _words_of(command: str, name: str, value: Any) -> list[str]:
    option = "--" + name.replace("_", "-")
    if name in ("help", "version"):
        raise TypeError(f"unexpected keyword argument {name!r}")
    if _is_bool(value):
        _check_is_flag(command, name, value)
    if value is None or value is False:
        return []
    if name == "verbose":
        return [option] * int(value)
    if value is True:
        return [option]
    if isinstance(value, Mapping):
        values = [_assignment(name, key, one) for key, one in value.items()]
    else:
        items = list(value) if _is_list(value) else [value]
        for item in filter(_is_bool, items):
            _check_is_flag(command, name, item)
        values = list(map(_scalar, items))
    if "" in values:
        raise InputError(f"{name}: the value is empty")
    if name in _FILES and "-" in values:
        raise InputError(f"{name}: give a file's name; the result holds what '-' would print")
    return [f"{option}={one}" for one in values]


def encoded(word: Name) -> bytes:
    if "\0" in os.fsdecode(word):
        raise InputError("an argument holds a null character")
    return os.fsencode(word)


def command_line(command: str, operands: Iterable[Any], options: Mapping[str, Any]) -> list[bytes]:
    words = [word for name, value in options.items() for word in _words_of(command, name, value)]
    names = list(map(os.fsdecode, operands))
    looks_like_an_option = any(name.startswith("-") for name in names)
    line = [command, *words, "--", *names] if looks_like_an_option else [command, *names, *words]
    return list(map(encoded, line))
