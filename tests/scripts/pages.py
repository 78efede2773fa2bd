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
    " --disable-component-update --disable-sync --dump-dom --window-size=1280,800"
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
  cut: [...document.querySelectorAll("section div")].filter((d) => d.scrollWidth > d.clientWidth)
    .map((d) => d.previousSibling.textContent),
  fetched: performance.getEntriesByType("resource").length});
</script></body>"""


def page_of(*arguments):
    command = [PROGRAM, *arguments, "--html", "-"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def chart_of(page, title):
    """The data of the first chart whose title begins so."""
    data = re.search(f'aria-label="{title}[^"]*" data-chart="(.*?)"', page).group(1)
    return json.loads(html.unescape(data))


def highest(series):
    return max(point["y"] for point in series["points"])


def json_of(*arguments):
    return json.loads(subprocess.check_output([PROGRAM, *arguments, "--json", "-"]))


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
        self.assertEqual([title for title in found["cut"] if title.startswith("Layers")], [])
        self.assertEqual(found["charts"], [True] * charts)
        self.assertEqual(found["sorted"], sorted(found["sorted"], reverse=True))
        return found["text"]

    def test_a_run_on_each_machine(self):
        cases = [("qc_u", "Cycles", 10), ("hailo8", "MACs", 5), ("ascend310p", "Cycles", 7)]
        for config, column, charts in [*cases, ("hls4ml", "II", 2)]:
            with self.subTest(config):
                self.assertIn(HOSTILE, self.open_page([config, self.trace], column, charts))

    def test_a_run_opens_with_the_three_best_changes(self):
        changes = json_of("qc_u", "yolo26n", "--sensitivity")["sensitivity"]
        changes.sort(key=lambda change: -change["gain_for_cost"])
        gains = [change["fps_change"] for change in changes if change["fps_change"] >= 0.005]
        cards = self.open_page(["qc_u", "yolo26n"], "Cycles", 10).split("Then:")[0]
        self.assertEqual(re.findall(r"(\+[\d.]+%) speed", cards), [f"{g:+.1%}" for g in gains[:3]])
        self.assertIn("would buy most for their cost", cards)
        self.assertIn("tile_dma.word from 4 to 1", cards)

    def test_a_full_read_channel_is_drawn_at_its_limit(self):
        page = page_of("qc_u", "resnet18", "--set", "ddr.read_bandwidth=8GB/s")
        chart = chart_of(page, "Bandwidth")
        self.assertEqual(chart["y"]["title"], "GB/s read")
        used, limit = chart["series"]
        self.assertEqual({point["y"] for point in limit["points"]}, {8})
        self.assertAlmostEqual(highest(used), 8, delta=0.4)

    def test_a_pipeline_is_drawn_at_its_steady_rate(self):
        page = page_of("hailo8", "resnet18")
        used, limit = chart_of(page, "Bandwidth")["series"]
        result = json_of("hailo8", "resnet18")
        self.assertAlmostEqual(highest(used) / highest(limit) / result["link_load"], 1, delta=0.03)
        self.assertAlmostEqual(used["points"][-1]["x"] * result["fps"], 1000, delta=1)

    def test_a_request_is_summed_over_its_steps_and_reaches_its_peak_power(self):
        page = page_of("qc_u", "llama3_2_1b", "--prompt", "512", "--generate", "256")
        chart = chart_of(page, "The costliest operators")
        share = {
            name: sum(series["points"][row]["x"] for series in chart["series"])
            for row, name in enumerate(chart["y"]["categories"])
        }
        # Decoding is bound by reading weights: 16 layers of 2048 x 8192, against 2048 x 128,256.
        ratio = share["layers.mlp.up_proj"] / share["lm_head"]
        self.assertAlmostEqual(ratio, 16 * 8192 / 128_256, delta=0.03)
        total, _, peak = chart_of(page, "Power over time")["series"]
        self.assertAlmostEqual(highest(total) / highest(peak), 1, delta=0.005)

    def test_the_first_warning_of_a_kind_stands_above_the_charts(self):
        top, rest = page_of("hls4ml", "resnet18").split("<figure", 1)
        self.assertEqual(top.count("synthesis may fail"), 1)
        self.assertIn(f"ends with {rest.count('synthesis may fail')} more of this kind", top)

    def test_a_schedule_and_its_power_end_at_one_time(self):
        page = page_of("qc_u", "detect_and_classify")
        for title in ("Schedule", "Power over time"):
            self.assertAlmostEqual(chart_of(page, title)["x"]["end"], 1000 / 30, delta=0.01)

    def test_a_diff(self):
        for side, rows in (("a", 4), ("b", 8)):
            options = ["--set", f"array.rows={rows}", "--json", self.folder / f"{side}.json"]
            subprocess.run([PROGRAM, "qc_u", self.trace, *options], check=True, capture_output=True)
        self.assertIn(HOSTILE, self.open_page(["diff", "a.json", "b.json"], "Change, us", 2))

    def test_a_diff_names_its_figures_and_gives_a_large_rise_as_a_factor(self):
        for side, clock in (("a", "10MHz"), ("b", "200MHz")):
            options = ["--set", f"clock={clock}", "--json", self.folder / f"{side}.json"]
            subprocess.run(
                [PROGRAM, "hls4ml", "jet_mlp", *options], check=True, capture_output=True
            )
        page = page_of("diff", self.folder / "a.json", self.folder / "b.json")
        self.assertRegex(page, "<td>FPS</td>.*>20 times</td>")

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
