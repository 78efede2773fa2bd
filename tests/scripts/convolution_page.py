#!/usr/bin/env python3
"""Usage: convolution_page.py PROGRAM. Holds docs/convolution.md to what the program prints."""

import json
import math
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(sys.argv.pop(1)).resolve()
PAGE = (ROOT / "docs/convolution.md").read_text(encoding="utf-8").replace("\\\n", "")
NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
TERM = rf"\(?{NUMBER}\)?"
COMMAND = r"^    gpnpu-sim (.*)$"


def run(arguments: str) -> str:
    """Runs the program in a scratch folder, since the page's command writes a timeline."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "examples", Path(scratch) / "examples")
        command = [str(PROGRAM), *shlex.split(arguments)]
        return subprocess.check_output(command, cwd=scratch, encoding="utf-8")


def value_of(arithmetic: str) -> float:
    """Works out numbers and operators as the page writes them."""
    expression = arithmetic.strip("*").replace(",", "").replace("×", "*")
    assert re.fullmatch(r"[\d.+*/() ]+", expression), arithmetic
    return float(eval(expression))


def table(*titles: str) -> list[list[str]]:
    """The rows of the table whose first columns have these titles, without backticks."""
    lines = PAGE[PAGE.index("| " + " | ".join(titles) + " |") :].split("\n\n")[0].splitlines()
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines[2:]]


def lines_of(text: str) -> list[str]:
    """The lines that hold anything, without regard to the width of their columns."""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


RESULT = json.loads(run(re.findall(COMMAND, PAGE, re.M)[0] + " --json -"))


class ConvolutionPage(unittest.TestCase):
    def test_the_trace_is_the_file(self) -> None:
        shown = PAGE[PAGE.index("    input x") :].split("\n\n")[0]
        trace = (ROOT / "examples/convolution.trace").read_text(encoding="utf-8")
        self.assertEqual(lines_of(shown), lines_of(trace[trace.index("input x") :]))

    def test_each_excerpt_is_printed_by_the_command_before_it(self) -> None:
        parts = re.split(COMMAND, PAGE, flags=re.M)
        for command, text in zip(parts[1::2], parts[2::2], strict=True):
            excerpts = re.findall(r"```text\n(.*?)```", text, re.S)
            self.assertTrue(excerpts, command)
            printed = lines_of(run(command))
            for line in lines_of("".join(excerpts)):
                self.assertIn(line, printed)

    def test_the_costs_are_the_configs(self) -> None:
        for key, value, origin, _ in table("Key", "Value"):
            setting = RESULT["config"][key]
            self.assertEqual((value_of(value), origin), (setting["value"], setting["origin"]), key)

    def test_every_equation_holds_to_its_last_digit(self) -> None:
        equations = re.findall(rf"({TERM}(?: [+×/] {TERM})+) = ({NUMBER})", PAGE)
        self.assertEqual(len(equations), len(re.findall(r" = \d", PAGE)))
        for left, right in equations:
            digits = len(right.partition(".")[2])
            self.assertEqual(round(value_of(left), digits), value_of(right), left)

    def test_the_buffers_add_up_to_the_peak_of_the_lrm(self) -> None:
        *buffers, total = (value_of(size) for _, size in table("In each PE"))
        self.assertEqual(sum(buffers), total)
        self.assertEqual(total, RESULT["memory"]["lrm_peak_bytes"])

    def test_the_sum_gives_the_simulated_cycles(self) -> None:
        simulated = RESULT["breakdown"] | RESULT["data_ocm"]
        *rows, total = table("Category", "Arithmetic")
        for category, arithmetic, cycles in rows:
            self.assertEqual(math.ceil(value_of(arithmetic)), value_of(cycles), category)
            self.assertEqual(value_of(cycles), simulated[category], category)
        self.assertEqual(sum(value_of(row[2]) for row in rows), value_of(total[2]))
        self.assertEqual(value_of(total[2]), RESULT["cycles"])


unittest.main()
