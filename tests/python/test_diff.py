"""gpnpu_sim.diff against the command line."""

import html
import pickle

import gpnpu_sim
from support import InAFolder, command, json_of


class Diffs(InAFolder):
    def setUp(self) -> None:
        super().setUp()
        self.a, self.b = self.folder / "a.json", self.folder / "b.json"
        self.before = gpnpu_sim.run("qc_u", "resnet18", json=self.a)
        self.after = gpnpu_sim.run("qc_u", "resnet18", set={"array.rows": 16}, json=self.b)
        self.line = f"diff {self.a} {self.b}"

    def test_files_give_the_command_lines_answers(self) -> None:
        found = gpnpu_sim.diff(self.a, str(self.b), csv=self.folder / "d.csv")
        self.assertEqual(found.to_dict(), json_of(self.line))
        self.assertEqual(str(found), command(self.line).stdout)
        self.assertEqual(found.to_html(), command(f"{self.line} --html -").stdout)
        self.assertIn(html.escape(found.to_html()), found._repr_html_())
        self.assertEqual(
            (self.folder / "d.csv").read_text(), command(f"{self.line} --csv -").stdout
        )
        whole = gpnpu_sim.diff(self.a, self.b, all=True)
        self.assertEqual(str(whole), command(f"{self.line} --all").stdout)
        self.assertNotEqual(str(whole), str(found))

    def test_results_give_what_their_files_give(self) -> None:
        expected = {**json_of(self.line), "b": "resnet18 on qc_u (second result)"}
        self.assertEqual(gpnpu_sim.diff(self.a, self.after).to_dict(), expected)
        expected["a"] = "resnet18 on qc_u (first result)"
        found = gpnpu_sim.diff(self.before, pickle.loads(pickle.dumps(self.after)))
        self.assertEqual(pickle.loads(pickle.dumps(found)).to_dict(), expected)

    def test_its_tables(self) -> None:
        found = gpnpu_sim.diff(self.before, self.after)
        self.assertEqual(found.to_pandas()["cycles_b"].sum(), self.after.cycles)
        self.assertEqual(found.config, [{"key": "array.rows", "a": "32", "b": "16"}])
        by_layer = gpnpu_sim.diff(self.before, gpnpu_sim.run("hailo8", "resnet18"))
        self.assertIn("layer_counts", by_layer.to_pandas())

    def test_refusals(self) -> None:
        stored = self.a.read_text()
        with self.assertRaisesRegex(gpnpu_sim.InputError, "overwrite an input"):
            gpnpu_sim.diff(self.a, self.after, json=self.a)
        self.assertEqual(self.a.read_text(), stored)
        with self.assertRaisesRegex(gpnpu_sim.InputError, "second result: .*scenario"):
            gpnpu_sim.diff(self.before, gpnpu_sim.run("qc_u", "four_cameras", quiet=True))
        with self.assertRaises(gpnpu_sim.InputError) as caught:
            gpnpu_sim.diff(self.write("bad.json", "{}"), self.b)
        self.assertIn(
            str(caught.exception), command(f"diff {self.folder}/bad.json {self.b}").stderr
        )
        with self.assertRaisesRegex(TypeError, "not Info"):
            gpnpu_sim.diff(self.before, gpnpu_sim.info("resnet18"))
