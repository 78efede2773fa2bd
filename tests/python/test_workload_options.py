"""Every workload option has the same effect in each of the six places that take one."""

import contextlib
import csv
import json
import os
import subprocess
import tempfile
import unittest
import warnings
from pathlib import Path

import gpnpu_sim
import onnx.parser
from gpnpu_sim import _engine

CHIP = "chip.yaml"
NETWORK = """gpnpu-trace 1
input x f32[1,16,12,12]
a = Conv(x, f32[32,16,3,3])
b = Relu(a)
y = Conv(b, f32[32,32,3,3])
output y
"""
KERNELS = "version: 1\nkernels:\n  Relu: {outputs: same, per_output: {alu: 500}}\n"
MODEL = {
    "model_type": "llama",
    "hidden_size": 256,
    "intermediate_size": 256,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "vocab_size": 256,
}
GRAPHS = {
    "open.onnx": "g (float[1, n, 64] x) => (float[1, n, 64] y) { y = Softmax(x) }",
    "branch.onnx": """g (float[1, 8, 64] x, bool c) => (float[1, 8, 64] y) {
        y = If(c) <then_branch = t () => (float[1, 8, 64] a) { a = Softmax(x) },
                   else_branch = e () => (float[1, 8, 64] b) { b = Relu(x) }> }""",
    "product.onnx": """g (float[1, 64, 64] x, float[1, 64, 64] w) => (float[1, 64, 64] y) {
        y = MatMul(x, w) }""",
    "search.onnx": "g (float[1, 4096] x) => (int64[2, n] y) { y = NonZero(x) }",
}
# A workload on which the option matters, and a value.
CASES = {
    "batch": ("network.trace", "3"),
    "input": ("network.trace", "x=1x16x24x24"),
    "dim": ("open.onnx", "n=40"),
    "value": ("branch.onnx", "c=false"),
    "weights": ("product.onnx", "w"),
    "frames": ("pair.trace", "1"),
    "start_nodes": ("network.trace", "y"),
    "end_nodes": ("network.trace", "b"),
    "precision": ("network.trace", "int16"),
    "kernels": ("network.trace", "kernels.yaml"),
    "max_selected": ("search.onnx", "16"),
    "group_size": ("network.trace", "16"),
    "sparsity": ("network.trace", "2:4"),
    "compression": ("network.trace", "0.5"),
    "cache_precision": ("model.json", "fp16"),
    "prompt": ("model.json", "16"),
    "generate": ("model.json", "2"),
    "prefill_chunk": ("model.json", "64"),
    "family": ("unknown.json", "llama"),
    "image": ("smolvlm_256m", "96x64"),
    "images": ("smolvlm_256m", "2"),
}


def call(*words, program="GPNPU_PROGRAM"):
    return subprocess.run(
        [os.environ[program], *words], capture_output=True, text=True, check=False
    )


class Options(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        self.enterContext(warnings.catch_warnings(action="ignore"))
        # The DDR is slow, so that the weights' bytes matter.
        Path(CHIP).write_text("base: qb1\nddr: {decompression: true, read_bandwidth: 1GB/s}\n")
        Path("network.trace").write_text(NETWORK)
        Path("pair.trace").write_text(NETWORK.replace("[1,16,", "[2,16,"))
        Path("kernels.yaml").write_text(KERNELS)
        Path("model.json").write_text(json.dumps(MODEL))
        Path("unknown.json").write_text(json.dumps({**MODEL, "model_type": "unknown"}))
        for name, graph in GRAPHS.items():
            header = '<ir_version: 8, opset_import: ["" : 17]>'
            onnx.save(onnx.parser.parse_model(header + graph), name)

    def json_of(self, *words):
        done = call(*words, "--json", "-")
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def in_a_sweep_file(self, workload, key, value):
        sweep = {"version": 1, "configs": CHIP, "workloads": workload, key: value}
        Path("sweep.yaml").write_text(json.dumps(sweep))
        self.json_of("sweep", "sweep.yaml", "--csv", "rows.csv", "--restart")
        (row,) = csv.DictReader(Path("rows.csv").read_text().splitlines())
        return float(row["fps"])

    def in_a_table(self, workload, column, value):
        Path("table.csv").write_text(f"config,workload,{column},fps\n{CHIP},{workload},{value},1\n")
        Path("suites.yaml").write_text("suites: [{title: T, use: tested, table: table.csv}]")
        (row,) = self.json_of("validate", "suites.yaml")["rows"]
        return row["simulated"]

    def as_a_stream(self, workload, **option):
        """The hash of a scenario holds that of each stream's workload."""
        stream = {"name": "s", "workload": workload, "rate": 1, **option}
        Path("scenario.yaml").write_text(json.dumps({"version": 1, "streams": [stream]}))
        done = call(CHIP, "scenario.yaml", "--json", "-")
        return json.loads(done.stdout)["workload"] if done.returncode == 0 else None

    def test_every_option_has_a_case(self):
        self.assertEqual(list(CASES), _engine.workload_options)

    def test_every_option_has_the_same_effect_in_all_six_places(self):
        for key, (workload, value) in CASES.items():
            with self.subTest(key):
                flag = "--" + key.replace("_", "-")
                typed = self.json_of(CHIP, workload, flag, value)
                plain = call(CHIP, workload, "--json", "-")
                if plain.returncode == 0:
                    self.assertNotEqual(json.loads(plain.stdout)["fps"], typed["fps"])

                library = call(CHIP, workload, key, value, program="GPNPU_LIBRARY_PROGRAM")
                self.assertEqual(json.loads(library.stdout), typed)
                self.assertEqual(gpnpu_sim.run(CHIP, workload, **{key: value}).fps, typed["fps"])
                loaded = gpnpu_sim.load(workload, **{key: value})
                self.assertEqual(gpnpu_sim.run(CHIP, loaded).fps, typed["fps"])
                self.assertEqual(self.in_a_sweep_file(workload, key, value), typed["fps"])
                column = "model_family" if key == "family" else key
                self.assertEqual(self.in_a_table(workload, column, value), typed["fps"])
                stream = self.as_a_stream(workload, **{key: value})
                self.assertEqual(stream["macs"], typed["workload"]["macs"])
                self.assertNotEqual(stream, self.as_a_stream(workload))

    def test_a_tables_column_family_is_no_option(self):
        fps = self.json_of(CHIP, "network.trace")["fps"]
        self.assertEqual(self.in_a_table("network.trace", "family", "resnet"), fps)

    def test_a_table_names_a_shipped_language_model_from_any_folder(self):
        Path("far").mkdir()
        Path("far/t.csv").write_text(
            f"config,workload,prompt,generate,fps\n../{CHIP},qwen3_0_6b,4.0,0,1\n"
        )
        Path("suites.yaml").write_text("suites: [{title: T, use: tested, table: far/t.csv}]")
        (row,) = self.json_of("validate", "suites.yaml")["rows"]
        typed = self.json_of(CHIP, "qwen3_0_6b", "--prompt", "4", "--generate", "0")
        self.assertEqual(row["simulated"], typed["fps"])
        self.assertIn("qwen3_0_6b, prompt 4, generate 0", row.values())

    def test_a_run_and_a_sweep_hold_a_number_to_one_range(self):
        for words in (
            [CHIP, "network.trace", "--batch", "65537"],
            ["sweep", CHIP, "network.trace", "--vary", "batch=1,65537"],
        ):
            done = call(*words)
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, "batch.*65,?536")

    def test_a_varied_option_reaches_every_workload_that_it_is_for(self):
        axes = {"precision": ["int8", "w4a8"], "group_size": [16, 64], "batch": [1, 4]}
        for workloads in (["pair.trace"], ["pair.trace", "model.json"]):
            rows = gpnpu_sim.sweep(CHIP, workloads, vary=axes, precision="int16").rows
            graphs = [row for row in rows if row["workload"] == "pair"]
            self.assertEqual(len({row.ext_read_bytes for row in graphs}), 8)
            for row in graphs:
                alone = gpnpu_sim.run(CHIP, "pair.trace", **{key: row[key] for key in axes})
                self.assertEqual(row.cycles, alone.cycles)
                self.assertEqual(row.ext_read_bytes, alone.traffic.ext_read_bytes)

    def test_a_sweep_does_not_vary_a_scenarios_options(self):
        done = call("sweep", CHIP, "model.json", "four_cameras", "--vary", "group_size=32,64")
        self.assertEqual(done.returncode, 2)
        self.assertIn("each stream of a scenario has its own group_size", done.stderr)

    def test_a_sweep_says_which_option_it_cannot_vary(self):
        done = call("sweep", CHIP, "network.trace", "--vary", "frames=1,2")
        self.assertEqual(done.returncode, 2)
        self.assertIn("'frames' cannot be varied", done.stderr)
