#!/usr/bin/env python3
"""Usage: promises.py PROGRAM. Opens the files that each release wrote or read."""

import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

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

    def expect_the_config_of(self, stored, result):
        for key, entry in json.loads(self.text(stored))["config"].items():
            self.assertEqual(result["config"][key]["value"], entry["value"], key)

    def expect_the_fitted_values(self, workload):
        config = self.json_of(f"calibrated.yaml {workload}")["config"]
        fitted = re.findall(r"^(\w+\.\w+): ([\d.]+)", self.text("calibrated.yaml"), re.M)
        self.assertEqual(len(fitted), 5)
        for key, value in fitted:
            self.assertEqual(config[key], {"value": float(value), "origin": "fitted"})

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

    def test_a_trace_is_the_same_network(self):
        stored = json.loads(self.text("result.json"))["workload"]
        self.assertEqual(self.json_of("resolved.yaml network.trace")["workload"], stored)

    def test_a_resolved_config_has_the_same_values(self):
        self.expect_the_config_of("result.json", self.json_of("resolved.yaml network.trace"))

    def test_a_calibrated_config_has_its_fitted_values(self):
        self.expect_the_fitted_values("network.trace")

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
    # Each machine has a resolved config, and the result of this workload on it.
    runs = (
        ("gpnpu", "kernels.trace"),
        ("dataflow", "small.trace"),
        ("cube", "small.trace"),
        ("hls", "small.trace"),
    )

    def statements_of(self, trace):
        return [line for line in self.text(trace).splitlines() if not line.startswith("#")]

    def test_traces_keep_their_blocks_state_and_kernels(self):
        for trace in ("blocks.trace", "kernels.trace", "decoder.trace"):
            self.call(f"import {trace} -o again.trace")
            self.assertEqual(self.statements_of("again.trace"), self.statements_of(trace))
            self.call(f"qb1 {trace}")

    def test_a_kernel_file_describes_the_same_kernels(self):
        self.call("import camera.trace --kernels kernels.yaml -o again.trace")
        self.assertEqual(self.statements_of("again.trace"), self.statements_of("kernels.trace"))

    def test_resolved_configs_have_the_same_values_and_traces_are_the_same_networks(self):
        for machine, trace in self.runs:
            result = self.json_of(f"resolved_{machine}.yaml {trace}")
            self.expect_the_config_of(f"result_{machine}.json", result)
            stored = json.loads(self.text(f"result_{machine}.json"))
            self.assertEqual(result["workload"], stored["workload"])

    def test_a_calibrated_config_has_its_fitted_values(self):
        self.expect_the_fitted_values("small.trace")

    def test_diff_reads_the_figures_of_each_result(self):
        for machine, trace in self.runs:
            self.call(f"resolved_{machine}.yaml {trace} --json new.json")
            stored = json.loads(self.text(f"result_{machine}.json"))
            diff = self.json_of(f"diff result_{machine}.json new.json")
            read = {row["figure"]: row["a"] for row in diff["figures"]}
            for figure in ("cycles", "latency_ms", "fps"):
                self.assertEqual(read[figure], stored[figure])
            for category, cycles in stored["breakdown"].items():
                self.assertEqual(read.get(f"breakdown.{category}", 0), cycles)

    def test_a_dram_device_replays_requests_in_the_same_time(self):
        stored = json.loads(self.text("replay.json"))
        replay = self.json_of("dram resolved_gpnpu.yaml requests.txt")
        for figure in ("clocks", "bursts", "activates", "peak_bytes_per_second"):
            self.assertEqual(replay[figure], stored[figure], figure)

    def test_a_scenario_has_every_stream_and_job(self):
        result = self.json_of("qb4 scenario.yaml")
        fields = ("name", "workload", "after", "jobs_per_second", "deadline_ms", "jobs")
        self.assertEqual(
            [tuple(stream[field] for field in fields) for stream in result["streams"]],
            [
                ("look", "camera", None, 400, 4, 8),
                ("sort", "jet_mlp", "look", 400, 5, 8),
                ("talk", "model", None, 50, 20, 1),
                ("moved", "tddfa_mobilenet_v1", None, 50, 20, 1),
            ],
        )
        self.assertEqual(result["workload"]["macs"], 180_871_040)
        looks = [job for job in result["schedule"] if job["stream"] == "look"]
        self.assertEqual((looks[0]["ready_ms"], {job["core"] for job in looks}), (1, {0}))

    def test_a_sweep_file_gives_the_points_of_its_csv(self):
        def points_of(name):
            rows = csv.DictReader(self.text(name).splitlines())
            return [(row["config"], row["prompt"], row["workload"], row["status"]) for row in rows]

        self.call("sweep models.yaml --csv new.csv")
        self.assertEqual(points_of("new.csv"), points_of("models.csv"))
        self.call("merge models.csv --csv again.csv")
        self.expect_rows_of("models.csv", "again.csv")

    def test_suites_and_a_measurement_table_give_every_figure(self):
        rows = self.json_of("validate suites.yaml")["rows"]
        self.assertEqual([row["measured"] for row in rows], [1500, "one", 2.5, 250_000])

    def test_a_validation_network_is_found_by_its_old_place_among_the_shipped_files(self):
        shipped = re.search(r"They are in (.*)/validation", self.call("list").stdout)[1]
        old = self.text("models.yaml").replace("workloads/tddfa", f"{shipped}/tddfa")
        (self.folder / "models.yaml").write_text(old)
        self.assertEqual(self.json_of("sweep models.yaml")["points"], 4)
        (self.folder / "models.yaml").write_text(old.replace(shipped, "elsewhere"))
        self.assertIn("neither a file nor shipped", self.call("sweep models.yaml", 2).stderr)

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
