#!/usr/bin/env python3
"""Usage: doc_commands.py PROGRAM [PAGE...]. Holds the README and the manual to the program.

A PAGE is a name such as `power` or `README`; without any, all are checked.

- Each link must lead to a file, and each `#anchor` to one of its headings.
- Each indented `gpnpu-sim` command, and each example or comparison in tools/, must succeed.
- Each line of a ```text block must be printed by a command above it on its page. So must each
  line of a table below a `tools/compare_*.py`, since those print Markdown.
- Any other table with a right-aligned column (`--:`) is a table of results. The numbers in a
  row's right-aligned cells must be printed, in that order, by the commands above the table in its
  section. The page may round them. A table that holds no results is aligned left.

One of these comments, on the line above a table of results, says that it is held otherwise:

    <!-- checked against FILE -->   each row's numbers stand in one line of this generated file
    <!-- checked by FILE -->        this test reads the page
    <!-- measured by FILE -->       this benchmark gives them; no test asserts a time
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PARTS = re.compile(
    r"^    (?P<command>(?:build/)?gpnpu-sim .*|tools/(?:sweep_example|compare_\w+)\.py)$"
    r"|^```text\n(?P<excerpt>(?s:.*?))^```"
    r"|^(?:<!-- (?P<how>checked against|checked by|measured by) (?P<file>\S+) -->\n+)?"
    r"(?P<table>(?:\|.*\n)+)"
    r"|^(?P<heading>#+ )",
    re.M,
)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page: Path, text: str) -> Iterator[str]:
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", text):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"there is no file {path}"
        elif anchor and anchor not in anchors_of(target):
            yield f"there is no heading {path}#{anchor}"


def unprinted_lines(shown: str, printed: str) -> Iterator[str]:
    lines = {tuple(line.split()) for line in printed.splitlines()}
    for line in shown.splitlines():
        if tuple(line.split()) not in lines:
            yield f"no command prints the line: {line}"


def numbers_in(text: str) -> list[str]:
    """Leaves out the digits in names such as `resnet50`."""
    found = re.findall(r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?", text)
    return [number.replace(",", "") for number in found]


def rounds_to(exact: str, shown: str) -> bool:
    half_a_digit = 0.5 * 10.0 ** -len(shown.partition(".")[2])
    return abs(float(exact) - float(shown)) <= half_a_digit * (1 + 1e-9)


def holds_in_order(source: list[str], shown: list[str]) -> bool:
    rest = iter(source)
    return all(any(rounds_to(exact, number) for exact in rest) for number in shown)


def unprinted_results(table: str, sources: list[str]) -> Iterator[str]:
    _, rules, *rows = (re.split(r"(?<!\\)\|", line) for line in table.splitlines())
    columns = [place for place, rule in enumerate(rules) if rule.strip().endswith("-:")]
    numbers = [numbers_in(source) for source in sources]
    for row in rows:
        shown = numbers_in(" ".join(row[place] for place in columns))
        if not any(holds_in_order(source, shown) for source in numbers):
            yield f"nothing gives the results in the row: {'|'.join(row)}"


def faults_of(page: Path, folder: Path) -> Iterator[str]:
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    yield from broken_links(page, text)
    environment = {**os.environ, "PATH": f"{folder / 'build'}:{os.environ['PATH']}"}
    on_page = in_section = ""
    is_below_comparison = False
    for part in PARTS.finditer(text):
        if command := part["command"]:
            done = subprocess.run(
                command, shell=True, cwd=folder, env=environment, capture_output=True, check=False
            )
            if done.returncode != 0:
                yield f"{command}\n{done.stderr.decode()}"
            on_page += done.stdout.decode()
            in_section += done.stdout.decode()
            is_below_comparison |= command.startswith("tools/compare_")
        elif part["heading"]:
            in_section = ""
        elif part["excerpt"] or is_below_comparison:
            yield from unprinted_lines(part["excerpt"] or part["table"], on_page)
        elif part["file"]:
            holder = (ROOT / part["file"]).read_text(encoding="utf-8")
            if part["how"] == "checked against":
                yield from unprinted_results(part["table"], holder.splitlines())
            elif part["how"] == "checked by" and page.name not in holder:
                yield f"{part['file']} does not read this page"
        else:
            yield from unprinted_results(part["table"], [in_section])


def main(program: Path, names: list[str]) -> int:
    pages = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
    for name, kind in (("README", "command"), ("tutorial", "excerpt"), ("comparison", "table")):
        parts = PARTS.finditer(pages[name].read_text(encoding="utf-8"))
        assert any(part[kind] for part in parts), f"no {kind} is recognized in {name}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for part in ("configs", "workloads", "reports", "tools", "examples"):
            shutil.copytree(ROOT / part, folder / part)
        (folder / "build").symlink_to(program.parent)
        chosen = [pages[Path(name).stem] for name in names or pages]
        faults = [f"{page.name}: {fault}" for page in chosen for fault in faults_of(page, folder)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
