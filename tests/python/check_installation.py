"""Usage: check_installation.py PROGRAM HOME. Holds an installation to the built program.

The package's sources and the shipped data must lie under HOME.
"""

import importlib.metadata
import importlib.util
import json
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

import gpnpu_sim

PROGRAM, HOME = sys.argv[1], Path(sys.argv[2])


def outcome(program: str, line: str) -> tuple[int, str, str]:
    done = subprocess.run([program, *line.split()], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


def interrupted(program: str) -> tuple[int, bytes]:
    """The end of a long sweep that gets Ctrl-C once it has a row."""
    line = "sweep qc_u yolo26l --vary array.rows=8..99 --vary array.cols=8..99 --csv rows.csv"
    journal = Path("rows.csv.partial")
    with subprocess.Popen([program, *line.split()], stderr=subprocess.PIPE) as child:
        while child.poll() is None and not (journal.exists() and b",ok," in journal.read_bytes()):
            time.sleep(0.02)
        child.send_signal(signal.SIGINT)
        last_line = child.communicate()[1].splitlines()[-1]
    journal.unlink()
    return child.returncode, last_line


class Package(unittest.TestCase):
    def test_its_files_are_at_home(self) -> None:
        package = Path(gpnpu_sim.__file__).parent
        for file in (
            package / "py.typed",
            package / "_engine.pyi",
            gpnpu_sim.DATA_FOLDER / "configs",
        ):
            self.assertTrue(file.resolve(strict=True).is_relative_to(HOME), file)
        self.assertEqual(importlib.metadata.version("gpnpu-sim"), gpnpu_sim.__version__)
        self.assertIsNone(importlib.util.find_spec("build_backend"))

    def test_it_runs_and_sweeps_without_pandas(self) -> None:
        cycles = json.loads(outcome(PROGRAM, "qc_u yolo26n --json -")[1])["cycles"]
        result = gpnpu_sim.run("qc_u", "yolo26n")
        self.assertEqual(result.cycles, cycles)
        self.assertEqual(gpnpu_sim.sweep("qc_u", "yolo26n").rows[0].cycles, cycles)
        with self.assertRaisesRegex(ImportError, "pip install pandas"):
            result.to_pandas()


class Command(unittest.TestCase):
    def test_it_is_on_the_path_and_finds_its_data(self) -> None:
        self.assertEqual(shutil.which("gpnpu-sim"), f"{sys.prefix}/bin/gpnpu-sim")
        self.assertIn(f"in {HOME}/", outcome("gpnpu-sim", "list")[1])

    def test_it_answers_as_the_built_program(self) -> None:
        for status, line in (
            (0, "qc_u yolo26n"),
            (0, "sweep qc_u resnet18 --vary array.rows=8,16,32 -j 2"),
            (1, "check hailo8 yolo26n"),
            (2, "qc_u nonesuch"),
            (3, "qc_u resnet18 --fps 1e6"),
        ):
            self.assertEqual(outcome("gpnpu-sim", line), (status, *outcome(PROGRAM, line)[1:]))

    def test_ctrl_c_ends_it_as_the_built_program(self) -> None:
        self.assertEqual(interrupted("gpnpu-sim"), (130, interrupted(PROGRAM)[1]))


unittest.main(argv=sys.argv[:1])
