#!/usr/bin/env python3
"""Usage: promises.py PROGRAM. Holds a program to what each release offered and wrote."""

import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from interface import interface_of

PROGRAM = Path(sys.argv.pop(1)).resolve()
RELEASES = Path(__file__).resolve().parent


class Release(unittest.TestCase):
    """Works in a copy of the files that one release wrote."""

    version = ""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(RELEASES / self.version, self.folder, dirs_exist_ok=True)

    def call(self, line, status=0):
        done = subprocess.run(
            [PROGRAM, *line.split()], cwd=self.folder, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def json_of(self, line):
        return json.loads(self.call(line + " --json -").stdout)

    def text(self, name):
        return (self.folder / name).read_text()

    def expect_rows_of(self, old, new):
        """`new` has every cell of `old`, in the same columns."""
        before = list(csv.reader(self.text(old).splitlines()))
        after = list(csv.reader(self.text(new).splitlines()))
        self.assertEqual([row[: len(before[0])] for row in after], before)

    def expect_merges_to_keep_every_cell(self, points):
        for line in (
            "merge sweep.csv",
            "merge shard2.csv shard1.csv",
            "sweep sweep.yaml --merge shard1.csv shard2.csv",
        ):
            merged = self.json_of(line + " --csv again.csv")
            self.assertEqual(merged["points"], points)
            self.assertNotIn("edited-row", [one["kind"] for one in merged["diagnostics"]])
            self.expect_rows_of("sweep.csv", "again.csv")

    def expect_the_partial_sweep_to_be_refused_and_kept(self, points):
        before = self.text("cut.csv.partial")
        self.assertIn("another version", self.call("sweep sweep.yaml --csv cut.csv", 2).stderr)
        self.assertEqual(self.text("cut.csv.partial"), before)
        self.assertIn(f"2 of {points} points", self.call("merge cut.csv.partial", 2).stderr)


class First(Release):
    version = "0.1.0"

    def test_every_flag_key_field_and_column_is_still_there(self):
        released = set(self.text("interface.txt").splitlines())
        self.assertGreater(len(released), 900)
        self.assertEqual(released - interface_of(PROGRAM), set())

    def test_a_trace_is_the_same_network(self):
        stored = json.loads(self.text("result.json"))["workload"]
        self.assertEqual(self.json_of("resolved.yaml network.trace")["workload"], stored)

    def test_a_resolved_config_has_the_same_values(self):
        stored = json.loads(self.text("result.json"))["config"]
        config = self.json_of("resolved.yaml network.trace")["config"]
        for key, entry in stored.items():
            self.assertEqual(config[key]["value"], entry["value"], key)

    def test_a_calibrated_config_has_its_fitted_values(self):
        config = self.json_of("calibrated.yaml network.trace")["config"]
        fitted = re.findall(r"^(\w+\.\w+): ([\d.]+)", self.text("calibrated.yaml"), re.M)
        self.assertEqual(len(fitted), 5)
        for key, value in fitted:
            self.assertEqual(config[key], {"value": float(value), "origin": "fitted"})

    def test_a_sweeps_csv_and_its_shards_keep_every_cell(self):
        self.expect_merges_to_keep_every_cell(6)
        self.call("sweep sweep.yaml --vary cores=1,2 --merge shard1.csv shard2.csv", 2)

    def test_a_partial_sweep_is_refused_with_the_reason_and_kept(self):
        self.expect_the_partial_sweep_to_be_refused_and_kept(6)

    def test_a_measurement_table_gives_every_figure(self):
        rows = self.json_of("validate suites.yaml")["rows"]
        self.assertEqual([row["measured"] for row in rows], [1500, "one", 2.5])


class Second(Release):
    version = "0.2.0"

    def test_a_sweeps_csv_and_its_shards_keep_every_cell(self):
        self.expect_merges_to_keep_every_cell(4)

    def test_a_partial_sweep_is_refused_with_the_reason_and_kept(self):
        self.expect_the_partial_sweep_to_be_refused_and_kept(4)

    def test_rows_that_timed_a_part_are_not_compared(self):
        self.call("merge sweep.csv --csv again.csv")
        for name in ("sweep.csv", "again.csv"):
            merged = self.json_of(f"merge {name}")
            self.assertEqual(merged["best"][0]["config"], "qb1")
            self.assertEqual([one["config"] for one in merged["not_compared"]], ["hailo8"] * 2)


unittest.main()
