"""The Python package against the command line, whose path is in GPNPU_PROGRAM."""

import csv
import html
import pickle
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpnpu_sim
import numpy
from support import InAFolder, command, json_of

ROOT = Path(__file__).resolve().parents[2]
TRACE = "gpnpu-trace 1\ninput x f32[1,4,12,12]\ny = Conv(x, f32[8,4,3,3])\noutput y\n"


def python(*arguments, cwd=None):
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=False, cwd=cwd
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Commands(InAFolder):
    def test_a_run_is_the_command_lines(self):
        for config in ("qc_u", "hailo8", "ascend310"):
            with self.subTest(config):
                result = gpnpu_sim.run(config, "resnet18", batch=2, set={"clock": "500MHz"})
                line = f"{config} resnet18 --batch 2 --set clock=500MHz"
                self.assertEqual(result.to_dict(), json_of(line))
                self.assertEqual(str(result), command(line).stdout)

    def test_every_attribute_is_its_json_field(self):
        for workload in ("resnet18", "four_cameras", "llama3_2_1b"):
            result = gpnpu_sim.run("qc_u", workload)
            for key, value in json_of(f"qc_u {workload}").items():
                self.assertEqual(getattr(result, key), value, f"{workload}: {key}")
        with self.assertRaisesRegex(AttributeError, "no 'speed', only: .*fps"):
            _ = result.speed

    def test_check_and_info(self):
        checked = gpnpu_sim.check("hailo8", "yolo26n")
        self.assertEqual(checked.to_dict(), json_of("check hailo8 yolo26n"))
        self.assertFalse(checked.passed)
        self.assertTrue(gpnpu_sim.check("hailo8", "resnet18").passed)
        self.assertEqual(gpnpu_sim.info("resnet18").to_dict(), json_of("info resnet18"))
        self.assertEqual(set(checked.to_pandas()["rule"]), {one.rule for one in checked.findings})
        self.assertEqual(gpnpu_sim.info("resnet18").to_pandas()["macs"].sum(), 1_814_073_344)

    def test_a_sweep_has_the_csvs_rows(self):
        vary = {("array.rows", "array.cols"): [8, 16], "ocm.size": "1MiB..4MiB:x2"}
        swept = gpnpu_sim.sweep("qc_u", ["resnet18"], vary=vary)
        line = "sweep qc_u resnet18 --vary array.rows+array.cols=8,16"
        printed = command(f"{line} --vary ocm.size=1MiB..4MiB:x2 --csv -").stdout
        self.assertEqual(
            [(row["array.rows"], row["ocm.size"], row.cycles) for row in swept.rows],
            [
                (int(row["array.rows"]), row["ocm.size"], int(row["cycles"]))
                for row in csv.DictReader(printed.splitlines())
            ],
        )
        self.assertEqual(list(swept.to_pandas()["array.cols"]), [8, 8, 8, 16, 16, 16])

    def test_a_sweep_searches_within_a_budget_and_varies_streams(self):
        vary = {"array.rows": "8..32", "streams.detect.cores": [[0], [0, 1]]}
        options = {"vary": vary, "set": {"cores": 2}, "budget": 3}
        found = gpnpu_sim.sweep("qc_u", "four_cameras", seed=4, **options)
        self.assertEqual((found.simulated, found.designs, len(found.rows)), (3, 50, 3))
        self.assertLessEqual({row["streams.detect.cores"] for row in found.rows}, {"[0]", "[0,1]"})
        self.assertNotEqual(gpnpu_sim.sweep("qc_u", "four_cameras", **options).rows, found.rows)

    def test_a_sweep_takes_a_loaded_workload_on_several_chips(self):
        workload = gpnpu_sim.load("resnet18", batch=4)
        chips = ["qc_u", "hailo8"]
        self.assertEqual(
            [row.cycles for row in gpnpu_sim.sweep(chips, workload).rows],
            [gpnpu_sim.run(chip, workload).cycles for chip in chips],
        )
        with self.assertRaisesRegex(gpnpu_sim.InputError, "alike"):
            gpnpu_sim.sweep("qc_u", [workload, "resnet50"])

    def test_a_point_that_fails_is_a_row_that_says_why(self):
        swept = gpnpu_sim.sweep("qc_u", "resnet18", vary={"ocm.size": ["1KiB"]})
        self.assertIsNone(swept.rows[0].fps)
        self.assertIn("Status", str(swept))
        self.assertIn("ocm.size", swept.rows[0].status)

    def test_overrides_take_pythons_and_numpys_values(self):
        values = {"array.rows": numpy.int64(16), "array.cols": 16.0, "io.overlap": numpy.True_}
        line = "qc_u resnet18 --set array.rows=16 --set array.cols=16 --set io.overlap=true"
        self.assertEqual(gpnpu_sim.run("qc_u", "resnet18", set=values).to_dict(), json_of(line))

    def test_a_loaded_workload_needs_its_file_no_more(self):
        path = self.write("n.trace", TRACE)
        expected = json_of(f"qc_u {path} --batch 3")["cycles"]
        workload = gpnpu_sim.load(path, batch=3)
        path.unlink()
        self.assertEqual(gpnpu_sim.run("qc_u", workload).cycles, expected)
        with self.assertRaisesRegex(gpnpu_sim.InputError, "give it to load"):
            gpnpu_sim.run("qc_u", workload, batch=2)

    def test_tables_pages_and_pickles(self):
        result = gpnpu_sim.run("qc_u", "resnet18", html=self.folder / "page.html")
        self.assertEqual(result.to_pandas()["macs"].sum(), result.workload.macs)
        self.assertEqual(result.to_pandas("operators")["cycles"].sum(), result.cycles)
        self.assertEqual(result.to_html(), (self.folder / "page.html").read_text())
        self.assertIn(html.escape(result.to_html()), result._repr_html_())
        self.assertEqual(pickle.loads(pickle.dumps(result)).to_dict(), result.to_dict())

    def test_a_list_that_a_result_gives_is_the_callers_own(self):
        result, swept = gpnpu_sim.run("qc_u", "jet_mlp"), gpnpu_sim.sweep("qc_u", "jet_mlp")
        result.layers.clear()
        swept.rows.clear()
        self.assertEqual(result.layers, json_of("qc_u jet_mlp")["layers"])
        self.assertEqual(len(swept.rows), 1)

    def test_a_workload_that_release_0_2_0_pickled_opens(self):
        stored = b"cgpnpu_sim\n_load_again\np0\n(Vjet_mlp\np1\n(dp2\nVbatch\np3\nI4\nstp4\nRp5\n."
        self.assertEqual(
            gpnpu_sim.info(pickle.loads(stored)).to_dict(),
            gpnpu_sim.info("jet_mlp", batch=4).to_dict(),
        )


class Notices(InAFolder):
    def test_every_result_has_its_workloads(self):
        kernels = self.write("k.yaml", "kernels:\n  Rleu: {per_output: {alu: 5}}\n")
        with self.assertWarnsRegex(gpnpu_sim.SimulationWarning, "Rleu"):
            workload = gpnpu_sim.load("jet_mlp", kernels=kernels)
        swept = gpnpu_sim.sweep("qc_u", workload, quiet=True)
        ran = gpnpu_sim.run("qc_u", workload)
        for result in (ran, swept, gpnpu_sim.check("qc_u", workload), gpnpu_sim.info(workload)):
            self.assertEqual([one.kind for one in result.diagnostics], ["kernel-unused"])
        self.assertIn("Rleu", ran.to_html())
        self.assertIn("Rleu", swept.rows[0].warning)

    def test_a_sweep_names_a_design_that_it_cannot_compare(self):
        swept = gpnpu_sim.sweep("qc_u", "ascend310p", "small_cnn", minimize="energy")
        self.assertEqual(list(swept.to_pandas("not_compared")["config"]), ["ascend310p"])


class EditedFiles(InAFolder):
    def test_a_page_shows_its_run_and_the_next_call_sees_the_edit(self):
        device = (gpnpu_sim.DATA_FOLDER / "configs/dram/ddr4_3200.yaml").read_text()
        for config, key, before, after in (
            ("qc_u", "ddr.device", device, device.replace("625ps", "5ns")),
            ("ascend310", "fusion.switch_file", "ALL:on", "ALL:off"),
            ("hls4ml", "hls.config_file", "Model: {ReuseFactor: 2}", "Model: {ReuseFactor: 8}"),
        ):
            with self.subTest(key):
                options = {"set": {key: self.write("named.yaml", before)}, "quiet": True}
                page = gpnpu_sim.run(config, "small_cnn", **options).to_html()
                first = gpnpu_sim.run(config, "small_cnn", **options)
                gpnpu_sim.sweep(config, "small_cnn", **options)
                self.write("named.yaml", after)
                self.assertEqual(first.to_html(), page)
                second = gpnpu_sim.run(config, "small_cnn", **options)
                self.assertNotEqual(second.cycles, first.cycles)
                swept = gpnpu_sim.sweep(config, "small_cnn", **options)
                self.assertEqual(swept.rows[0].cycles, second.cycles)

    def test_a_loaded_workload_is_never_swapped_for_another(self):
        trace = self.folder / "n.trace"
        scenario = self.write("s.yaml", "streams:\n- {name: a, workload: n.trace, rate: 100}\n")
        for path in (trace, scenario):
            trace.write_text(TRACE)
            workload = gpnpu_sim.load(path)
            pickled = pickle.dumps(workload)
            cycles = gpnpu_sim.run("qc_u", workload).cycles
            self.assertEqual(gpnpu_sim.run("qc_u", pickle.loads(pickled)).cycles, cycles)
            self.assertEqual(gpnpu_sim.sweep("qc_u", workload).rows[0].cycles, cycles)
            trace.write_text(TRACE.replace("f32[8,", "f32[64,"))
            with self.assertRaisesRegex(gpnpu_sim.InputError, "changed after it was loaded"):
                pickle.loads(pickled)
            with self.assertRaisesRegex(gpnpu_sim.InputError, "changed after it was loaded"):
                gpnpu_sim.sweep("qc_u", workload)


class Failures(InAFolder):
    def test_only_a_flag_takes_a_bool(self):
        for name in ("generate", "batch", "html", "weights", "set", "jobs"):
            for value in (False, True, numpy.False_, [True]):
                with self.assertRaisesRegex(gpnpu_sim.InputError, f"{name}: expected a value"):
                    gpnpu_sim.run("qc_u", "llama3_2_1b", **{name: value}, layers=True)
        with self.assertRaisesRegex(gpnpu_sim.InputError, "generate: expected a value"):
            gpnpu_sim.load("llama3_2_1b", generate=False)
        with self.assertRaisesRegex(gpnpu_sim.InputError, "no such option"):
            gpnpu_sim.run("qc_u", "jet_mlp", layer=False)
        plain = gpnpu_sim.run("qc_u", "jet_mlp", layers=False, verbose=False, batch=None)
        self.assertEqual(str(plain), command("qc_u jet_mlp").stdout)

    def test_weights_and_frames_reach_the_reader(self):
        for key, value, text in (("weights", ["a*", "b"], "[a*, b]"), ("frames", 1, "1")):
            file = self.write("s.yaml", f"configs: qc_u\nworkloads: llama3_2_1b\n{key}: {text}\n")
            for files, options in (([file], {}), (["qc_u", "llama3_2_1b"], {key: value})):
                with self.assertRaisesRegex(gpnpu_sim.InputError, f"--{key}"):
                    gpnpu_sim.sweep(*files, **options)

    def test_an_error_has_the_command_lines_message_and_its_place(self):
        path = self.write("bad.trace", TRACE.replace("Conv(x", "Conv(z"))
        with self.assertRaises(gpnpu_sim.InputError) as caught:
            gpnpu_sim.run("qc_u", path)
        self.assertIn(str(caught.exception), command(f"qc_u {path}").stderr)
        self.assertIn("bad.trace:3", caught.exception.place)

    def test_each_kind_of_refusal_has_its_type(self):
        for error, options in (
            (gpnpu_sim.InputError, {"set": {"array.rowz": 4}}),
            (gpnpu_sim.InputError, {"no_such_option": 1}),
            (gpnpu_sim.CannotRun, {"fps": 1e6}),
            (TypeError, {"set": {"array.rows": None}}),
        ):
            with self.subTest(options), self.assertRaises(error):
                gpnpu_sim.run("qc_u", "resnet18", **options)

    def test_a_warning_points_at_the_caller(self):
        with self.assertWarns(gpnpu_sim.SimulationWarning) as caught:
            gpnpu_sim.run("hailo8", "yolo11n", end_nodes="auto")
        self.assertEqual(caught.filename, __file__)

    def test_ctrl_c_stops_a_sweep_and_its_workers(self):
        axes = "{'array.rows': '1..100', 'array.cols': '1..100'}"
        self.expect_ctrl_c_to_stop(f"sweep('qc_u', 'yolo26l', vary={axes})")

    def test_ctrl_c_stops_a_run(self):
        self.expect_ctrl_c_to_stop("run('hailo8', 'resnet50', batch=4096, full=True)")


class Neighbours(unittest.TestCase):
    def test_threads_get_what_one_thread_gets(self):
        workload = gpnpu_sim.load("resnet18")

        def work(i):
            if i % 4 == 3:
                swept = gpnpu_sim.sweep("qc_u", workload, vary={"array.rows": [i, 32]})
                return [row.cycles for row in swept.rows]
            config = ("qc_u", "hailo8", "ascend310")[i % 4]
            return gpnpu_sim.run(config, workload, set={"clock": f"{400 + i}MHz"}).to_dict()

        with ThreadPoolExecutor(6) as threads:
            self.assertEqual(list(threads.map(work, range(24))), [work(i) for i in range(24)])

    def test_a_pool_may_fork_while_a_thread_simulates(self):
        script = """
import gpnpu_sim, multiprocessing, threading, time
options = {"batch": 2048, "full": True}
threading.Thread(target=gpnpu_sim.run, args=("hailo8", "resnet50"), kwargs=options).start()
time.sleep(0.3)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(gpnpu_sim.run, ("qc_u", "resnet18")).get(60).cycles)
"""
        self.assertEqual(int(python("-c", script)), json_of("qc_u resnet18")["cycles"])

    def test_the_onnx_package_may_come_before_or_after(self):
        script = """
import tempfile
from onnx import helper, save
x, y = (helper.make_tensor_value_info(name, 1, [8, 8]) for name in "xy")
graph = helper.make_graph([helper.make_node("MatMul", ["x", "x"], ["y"])], "g", [x], [y])
with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
    save(helper.make_model(graph), file.name)
    print(gpnpu_sim.run("qc_u", file.name).workload.macs)
"""
        for imports in ("import onnx, gpnpu_sim", "import gpnpu_sim, onnx"):
            self.assertEqual(python("-c", imports + script), "512\n")

    def test_the_search_finds_a_design_that_is_fast_enough_and_smaller(self):
        words = python(ROOT / "examples/search.py").split()
        self.assertGreaterEqual(float(words[words.index("FPS") - 1]), 400)
        area = float(words[words.index("mm²,") - 1])
        self.assertLess(area, gpnpu_sim.run("qc_u", "yolo26n").area.total_mm2 / 2)

    def test_the_manuals_examples_run(self):
        page = (ROOT / "docs/python.md").read_text()
        blocks = [block.split("```")[0] for block in page.split("```python\n")[1:]]
        self.assertGreater(len(blocks), 2)
        with tempfile.TemporaryDirectory() as folder:
            python("-c", "\n".join(blocks), cwd=folder)
