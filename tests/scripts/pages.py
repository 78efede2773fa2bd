#!/usr/bin/env python3
"""Usage: pages.py PROGRAM. Opens each kind of page in headless Chromium, with hostile names too."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = sys.argv.pop(1)
HOSTILE = "</script><img src=x onerror=document.title='owned'>'&amp;<!--"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --dump-dom"
)
WATCH = "<head><script>var errors = []; onerror = (message) => errors.push(message);</script>"
PROBE = """<script>
const painted = (c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some((x) => x);
const heading = [...document.querySelectorAll("th")].find((h) => h.textContent === %s);
heading.click();
const cells = [...heading.closest("table").tBodies[0].rows].map((r) => r.cells[heading.cellIndex]);
document.body.dataset.found = JSON.stringify({
  errors, charts: [...document.querySelectorAll("canvas")].map(painted),
  sorted: cells.map((cell) => Number(cell.dataset.value)), images: document.images.length,
  text: document.querySelector("main").textContent,
  fetched: performance.getEntriesByType("resource").length});
</script></body>"""


class Pages(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        name = json.dumps(HOSTILE)
        self.trace = self.folder / "hostile.trace"
        self.trace.write_text(
            f"gpnpu-trace 1\nname {name}\ninput x f32[1,4,12,12]\n"
            f"{name} = Conv(x, f32[8,4,3,3])\np = MaxPool({name}) kernel_shape=2\n"
            "y = Conv(p, f32[16,8,3,3])\noutput y\n"
        )

    def open_page(self, arguments, sort_by, charts):
        page = self.folder / "page.html"
        command = [PROGRAM, *arguments, "--html", page]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder)
        body, end = page.read_text().replace("<head>", WATCH, 1).rsplit("</body>", 1)
        page.write_text(body + PROBE % json.dumps(sort_by) + end)
        browser = ["chromium", *FLAGS.split(), f"--user-data-dir={self.folder}/profile"]
        if os.geteuid() == 0:
            browser.append("--no-sandbox")
        dom = subprocess.run([*browser, page.as_uri()], capture_output=True, text=True, check=True)
        found = json.loads(html.unescape(re.search('data-found="(.*?)"', dom.stdout).group(1)))
        self.assertEqual((found["errors"], found["images"], found["fetched"]), ([], 0, 0))
        self.assertEqual(found["charts"], [True] * charts)
        self.assertEqual(found["sorted"], sorted(found["sorted"], reverse=True))
        return found["text"]

    def test_a_run_on_each_machine(self):
        cases = [("qc_u", "Cycles", 10), ("hailo8", "MACs", 4), ("ascend310p", "Cycles", 7)]
        for config, column, charts in [*cases, ("hls4ml", "II", 2)]:
            with self.subTest(config):
                self.assertIn(HOSTILE, self.open_page([config, self.trace], column, charts))

    def test_a_run_opens_with_the_three_best_changes(self):
        command = [PROGRAM, "qc_u", "yolo26n", "--sensitivity", "--json", "-"]
        changes = json.loads(subprocess.check_output(command))["sensitivity"]
        changes.sort(key=lambda change: -change["gain_for_cost"])
        gains = [change["fps_change"] for change in changes if change["fps_change"] >= 0.005]
        cards = self.open_page(["qc_u", "yolo26n"], "Cycles", 10).split("Then:")[0]
        self.assertEqual(re.findall(r"(\+[\d.]+%) speed", cards), [f"{g:+.1%}" for g in gains[:3]])

    def test_a_full_read_channel_is_drawn_at_its_limit(self):
        command = [PROGRAM, "qc_u", "resnet18", "--set", "ddr.read_bandwidth=8GB/s", "--html", "-"]
        page = subprocess.check_output(command, text=True)
        charts = [json.loads(html.unescape(c)) for c in re.findall('data-chart="(.*?)"', page)]
        used, limit = next(c for c in charts if c["y"]["title"] == "GB/s read")["series"]
        self.assertEqual({point["y"] for point in limit["points"]}, {8})
        self.assertAlmostEqual(max(point["y"] for point in used["points"]), 8, delta=0.4)

    def test_a_diff(self):
        for side, rows in (("a", 4), ("b", 8)):
            options = ["--set", f"array.rows={rows}", "--json", self.folder / f"{side}.json"]
            subprocess.run([PROGRAM, "qc_u", self.trace, *options], check=True, capture_output=True)
        self.assertIn(HOSTILE, self.open_page(["diff", "a.json", "b.json"], "Change, us", 2))

    def test_a_language_model(self):
        arguments = ["qc_u", "llama3_2_1b", "--prompt", "512", "--generate", "8"]
        self.assertIn("Decoding as the cache grows", self.open_page(arguments, "Cycles", 11))

    def test_a_sweep_as_curves_and_as_a_heat_map(self):
        for rows, charts in (("4,8", 3), ("1..9", 3)):
            axes = ["--vary", "array.cols=1..10", "--vary", f"array.rows={rows}"]
            text = self.open_page(["sweep", "qc_u", self.trace, *axes], "FPS", charts)
            self.assertIn(HOSTILE, text)

    def test_a_search(self):
        axes = ["--vary", "array.cols=1..10", "--vary", "array.rows=1..10", "--budget", "20"]
        text = self.open_page(["sweep", "qc_u", self.trace, *axes], "FPS", 5)
        self.assertIn("Best found in 20 of 100 designs", text)

    def test_a_scenario_and_its_sweep(self):
        stream = {"name": HOSTILE, "workload": str(self.trace), "rate": 1000, "count": 3}
        (self.folder / "s.yaml").write_text(json.dumps({"version": 1, "streams": [stream]}))
        self.assertIn(HOSTILE, self.open_page(["qc_u", "s.yaml", "--set", "cores=2"], "Start", 5))
        self.open_page(["sweep", "qc_u", "s.yaml", "--vary", "cores=1..3"], "Load", 3)

    def test_validation(self):
        (self.folder / "t.csv").write_text(
            f"config,workload,label,fps\nqc_u,jet_mlp,{HOSTILE},9\nqc_u,resnet18,,99\n"
        )
        (self.folder / "s.yaml").write_text("suites: [{title: T, use: tested, table: t.csv}]")
        self.assertIn(HOSTILE, self.open_page(["validate", "s.yaml"], "Measured", 1))


unittest.main()
