#!/usr/bin/env python3
"""Holds `sweep --budget` against whole grids: how near does it come with 5% of the simulations?"""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).resolve().parent.parent / "build/gpnpu-sim"
BANDWIDTH = "ddr.read_bandwidth+ddr.write_bandwidth"
# Each has 4,320 designs. The search was not tuned on any of them.
GRIDS = {
    "qc_u mobilenet_v2": [
        "array.rows=12..52:8",
        "array.cols=12..52:8",
        "array.lrm=2KiB,4KiB",
        "ocm.size=512KiB..8MiB:x2",
        f"{BANDWIDTH}=8GB/s..64GB/s:x2",
        "clock=0.8GHz,1.3GHz,1.8GHz",
    ],
    "qc_u minilm_l6 --fps 300": [
        "array.rows+array.cols=8..40:4",
        "array.macs_per_pe=4..32:x2",
        "ocm.size=1MiB..16MiB:x2",
        f"{BANDWIDTH}=6GB/s..48GB/s:x2",
        "clock=0.5GHz..2GHz:300MHz",
    ],
    "qc_u yolov8n": [
        "array.rows+array.cols=10..45:5",
        "array.macs_per_pe=8,16,32",
        "cores=1,2",
        "ocm.size=1MiB..16MiB:x2",
        f"{BANDWIDTH}=16GB/s..64GB/s:x2",
        "clock=0.9GHz,1.3GHz,1.7GHz",
        "io.overlap=false,true",
    ],
    "nv_large nv_medium_512 resnet50": [
        "array.channels=8..128:x2",
        "array.kernels=8..64:x2",
        "buffer.banks=8,16,32",
        f"{BANDWIDTH}=1GB/s..32GB/s:x2",
        "clock=0.3GHz..1.3GHz:200MHz",
    ],
}
GOALS = ["total_area_mm2", "total_power_mw"]
# A question requires the speed that this share of a grid's designs falls short of.
SLOWER_SHARES = [0.2, 0.45, 0.7, 0.85, 0.97]
BUDGET_SHARE = 0.05
NEAR = 0.02


def report_of(*words: str) -> Any:
    return json.loads(subprocess.check_output([PROGRAM, *words, "-q", "--json", "-"]))


def gaps_on(sweep: list[str], grid: Path, seed: str) -> dict[str, list[float]]:
    """For each goal and question, by what share the search's best is worse than the grid's."""
    budget = str(int(BUDGET_SHARE * report_of(*sweep, "--csv", str(grid))["designs"]))
    with grid.open() as rows:
        speeds = sorted(float(row["fps"]) for row in csv.DictReader(rows) if row["status"] == "ok")
    gaps: dict[str, list[float]] = {goal: [] for goal in GOALS}
    for goal in GOALS:
        for share in SLOWER_SHARES:
            speed = speeds[int(share * len(speeds))]
            question = ["--require", f"fps>={speed:.4g}", "--minimize", goal]
            best = report_of("merge", str(grid), *question)["best"][0][goal]
            found = report_of(*sweep, *question, "--budget", budget, "--seed", seed)["best"]
            gaps[goal].append(found[0][goal] / best - 1 if found else float("inf"))
    return gaps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--jobs", default="2", help="worker processes")
    parser.add_argument("--grids", type=Path, help="a folder that keeps the grids between runs")
    arguments = parser.parse_args()
    all_gaps: dict[str, list[float]] = {goal: [] for goal in GOALS}
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.grids or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for number, (name, axes) in enumerate(GRIDS.items()):
            sweep = ["sweep", *name.split(), "-j", arguments.jobs, *(f"--vary={a}" for a in axes)]
            for goal, gaps in gaps_on(sweep, folder / f"{number}.csv", arguments.seed).items():
                print(f"{name:32} {goal}", *(f"{gap:6.1%}" for gap in gaps), flush=True)
                all_gaps[goal] += gaps
    for goal, gaps in all_gaps.items():
        near = sum(gap <= NEAR for gap in gaps)
        print(f"{goal}: within {NEAR:.0%} on {near} of {len(gaps)}, and at worst {max(gaps):.1%}")


if __name__ == "__main__":
    main()
