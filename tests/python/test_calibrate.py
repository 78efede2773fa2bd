"""gpnpu_sim.calibrate against the command line."""

import os
import pickle
import tempfile
from pathlib import Path
from unittest import mock

import gpnpu_sim
import pandas
from support import InAFolder, command, json_of

TABLE = "workload,batch,fps\nsmall_cnn,,9000\nsmall_cnn,4,12000\nresnet18,,700\n"
QUICK = {"fit": ["cost.hop", "cost.mac_drain"], "evaluations": 3, "members": 0, "quiet": True}
QUICK_LINE = "--fit cost.hop,cost.mac_drain --evaluations 3 --members 0"


class Calibrations(InAFolder):
    def setUp(self) -> None:
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        self.write("t.csv", TABLE)
        os.mkdir("sub")

    def test_a_fit_is_the_command_lines(self) -> None:
        fit = gpnpu_sim.calibrate("qc_u", "t.csv", output="mine.yaml", **QUICK)
        line = f"calibrate qc_u t.csv {QUICK_LINE}"
        self.assertEqual(fit.to_dict(), json_of(line))
        self.assertEqual(str(fit), command(line).stdout)
        self.assertEqual(fit.to_yaml(), command(f"{line} -o -").stdout)
        self.assertEqual(Path("mine.yaml").read_text(), fit.to_yaml())
        self.assertEqual(set(fit.to_pandas()["key"]), set(QUICK["fit"]))

    def test_a_report_follows_its_workload(self) -> None:
        report = gpnpu_sim.DATA_FOLDER / "reports/qc_u_yolo26n.txt"
        expected = json_of(f"calibrate qc_u yolo26n {report} {QUICK_LINE}")
        for data in (["yolo26n", report], [[(gpnpu_sim.load("yolo26n"), report)]]):
            self.assertEqual(gpnpu_sim.calibrate("qc_u", *data, **QUICK).to_dict(), expected)

    def test_a_data_frame_is_its_csv(self) -> None:
        table = pandas.read_csv("t.csv")
        fit = gpnpu_sim.calibrate("qc_u", table, **QUICK)
        self.assertEqual(fit.to_yaml(), command(f"calibrate qc_u t.csv {QUICK_LINE} -o -").stdout)
        with self.assertRaisesRegex(gpnpu_sim.InputError, "DataFrame 1:2"):
            gpnpu_sim.calibrate("qc_u", table.assign(fps=-1), **QUICK)

    def test_suggestions_are_the_command_lines(self) -> None:
        line = "calibrate qc_u --suggest small_cnn --batch 2 --candidates jet_mlp,small_cnn"
        line += " --sizes 8,16"
        options = {"candidates": [gpnpu_sim.load("jet_mlp"), "small_cnn"], "sizes": [8, 16]}
        asked = gpnpu_sim.calibrate("qc_u", suggest="small_cnn", batch=2, **options)
        self.assertEqual(asked.to_dict(), json_of(line))
        loaded = gpnpu_sim.load("small_cnn", batch=2)
        self.assertEqual(
            str(gpnpu_sim.calibrate("qc_u", suggest=loaded, **options)), command(line).stdout
        )
        self.assertEqual(len(asked.to_pandas()), 4)
        for use in (
            asked.to_yaml,
            lambda: asked.save("x.yaml"),
            lambda: gpnpu_sim.run(asked, loaded),
        ):
            with self.assertRaisesRegex(gpnpu_sim.InputError, "no fitted config"):
                use()

    def test_a_fit_runs_as_its_file_does_and_leaves_no_file(self) -> None:
        options = {**QUICK, "members": 10, "folds": 0, "output": "qc_u_calibrated.yaml"}
        fit = gpnpu_sim.calibrate("qc_u", "t.csv", **options)
        expected = json_of("qc_u_calibrated.yaml small_cnn --uncertainty")
        self.assertNotEqual(expected["cycles"], gpnpu_sim.run("qc_u", "small_cnn").cycles)
        copy = pickle.loads(pickle.dumps(fit))
        with mock.patch.object(tempfile, "tempdir", str(self.folder / "sub")):
            for one in (fit, copy):
                self.assertEqual(
                    gpnpu_sim.run(one, "small_cnn", uncertainty=True).to_dict(), expected
                )
            self.assertTrue(gpnpu_sim.check(fit, "small_cnn").passed)
            rows = gpnpu_sim.sweep([fit, copy], gpnpu_sim.load("small_cnn", batch=1)).rows
            asked = gpnpu_sim.calibrate(fit, suggest="jet_mlp", candidates="small_cnn", sizes=8)
        self.assertEqual(os.listdir("sub"), [])
        self.assertEqual(
            [(row.config, row.cycles) for row in rows],
            [(name, expected["cycles"]) for name in ("qc_u_calibrated", "qc_u_calibrated_2")],
        )
        line = "calibrate qc_u_calibrated.yaml --suggest jet_mlp --candidates small_cnn --sizes 8"
        self.assertEqual(asked.to_dict(), json_of(line))

    def test_a_saved_fit_finds_its_files_from_any_folder(self) -> None:
        self.write("chip.yaml", "base: qc_u\narray.rows: 16\n")
        self.write("dram.yaml", (gpnpu_sim.DATA_FOLDER / "configs/dram/ddr4_3200.yaml").read_text())
        fit = gpnpu_sim.calibrate("chip.yaml", "t.csv", set={"ddr.device": "dram.yaml"}, **QUICK)
        command(f"calibrate chip.yaml t.csv --set ddr.device=dram.yaml {QUICK_LINE} -o sub/a.yaml")
        os.chdir("sub")
        fit.save("b.yaml")
        pickle.loads(pickle.dumps(fit)).save(Path("c.yaml"))
        self.assertEqual(Path("b.yaml").read_text(), Path("a.yaml").read_text())
        self.assertIn("base: ../chip.yaml\n", Path("b.yaml").read_text())
        for config in (fit, "b.yaml", "c.yaml"):
            self.assertEqual(
                gpnpu_sim.run(config, "jet_mlp").cycles, json_of("a.yaml jet_mlp")["cycles"]
            )

    def test_a_fit_may_have_its_shipped_bases_name(self) -> None:
        fit = gpnpu_sim.calibrate("qc_u", "t.csv", **QUICK)
        for path in ("sub/qc_u.yaml", "sub/beside_it.yaml"):
            fit.save(path)
            self.assertEqual(
                gpnpu_sim.run(path, "jet_mlp").cycles, gpnpu_sim.run(fit, "jet_mlp").cycles
            )
            self.assertIn("configs/qc_u.yaml\n", Path(path).read_text())

    def test_no_input_is_replaced(self) -> None:
        chip = self.write("chip.yaml", "base: qc_u\n")
        fit = gpnpu_sim.calibrate("chip.yaml", "t.csv", **QUICK)
        os.chdir("sub")
        for path in ("../chip.yaml", "../t.csv"):
            for one in (fit, pickle.loads(pickle.dumps(fit))):
                with self.assertRaisesRegex(gpnpu_sim.InputError, "overwrite an input"):
                    one.save(path)
            with self.assertRaisesRegex(gpnpu_sim.InputError, "overwrite an input"):
                gpnpu_sim.calibrate(chip, "../t.csv", output=path, **QUICK)
        self.assertEqual((chip.read_text(), Path("../t.csv").read_text()), ("base: qc_u\n", TABLE))

    def test_refusals(self) -> None:
        fit = gpnpu_sim.calibrate("qc_u", "t.csv", **QUICK)
        batched = gpnpu_sim.load("jet_mlp", batch=2)
        for message, call in (
            ("measurements must follow", lambda: gpnpu_sim.calibrate("qc_u")),
            ("10 at least", lambda: gpnpu_sim.calibrate("qc_u", "t.csv", members=3)),
            ("give a file's name", lambda: gpnpu_sim.calibrate("qc_u", "t.csv", output="-")),
            ("a workload's options", lambda: gpnpu_sim.calibrate("qc_u", batched, "report.txt")),
            (r"save\(\) this one", lambda: gpnpu_sim.calibrate(fit, "t.csv")),
            ("give a file's name", lambda: fit.save("-")),
            ("cannot write", lambda: fit.save("nowhere/a.yaml")),
        ):
            with self.subTest(message), self.assertRaisesRegex(gpnpu_sim.InputError, message):
                call()
        with self.assertRaisesRegex(TypeError, "not dict"):
            gpnpu_sim.calibrate("qc_u", [{"workload": "jet_mlp", "fps": 3}])

    def test_ctrl_c_stops_a_fit_and_its_workers(self) -> None:
        self.write("long.csv", "workload,fps\nyolo26l,10\nvit_base,10\n")
        self.expect_ctrl_c_to_stop("calibrate('qc_u', 'long.csv', members=200, output='a.yaml')")
        self.assertEqual(sorted(os.listdir()), ["long.csv", "sub", "t.csv"])
