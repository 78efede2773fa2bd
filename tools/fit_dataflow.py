#!/usr/bin/env python3
"""Finds the fitted values of configs/hailo8.yaml. Runs the gpnpu-sim on the PATH, for two minutes.

The compiler's cuts make the figures jump, so there are many minima that `calibrate` cannot tell
apart. This seeded search also asks for a known count of contexts, and for bounds on each table.
"""

import csv
import json
import math
import os
import random
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REPORTS = Path(__file__).resolve().parent.parent / "reports"
STEPS = 50
# Each key's start, which is near a good minimum, its unit, and its first step as a share of it.
KEYS = {
    "stream.efficiency": (0.825, "", 0.01),
    "rate.tile_start": (120, "", 0.06),
    "rate.depthwise": (1.44, "", 0.03),
    "context.switch_time": (310, "us", 0.1),
    "context.configuration": (1900, "B", 0.3),
    "context.compression": (0.69, "", 0.04),
    "compiler.single_cap": (0.915, "", 0.01),
    "link.reads_ahead": (2100, "B", 0.02),
}
# The tables, and the most that their median and their 90th percentile should be.
BOUNDS = [
    (["hailo_zoo"], 0.12, 0.32),
    (["hailo_zoo_families"], 0.108, 0.41),
    (["hailo_pi5", "hailo_one_lane"], 0.12, 0.35),
]
# The most error of YOLOv8n on one lane, the one binary that is known to fill it both ways.
FULL_LANE_BOUND = 0.19
Row = dict[str, str]


def rows_of(tables: list[str]) -> list[Row]:
    rows: list[Row] = []
    for table in tables:
        lines = (REPORTS / f"{table}.csv").read_text().splitlines()
        rows += csv.DictReader(line for line in lines if not line.startswith("#"))
    return rows


def settings_of(values: dict[str, float]) -> list[str]:
    return [f"{key}={float(f'{value:.3g}'):g}{KEYS[key][1]}" for key, value in values.items()]


def simulate(row: Row, settings: list[str]) -> tuple[float, int]:
    """Gives the FPS and the contexts."""
    command = ["gpnpu-sim", row["config"], row["workload"], "--json", "-", "--quiet"]
    for option in ("batch", "end_nodes", "precision", "set"):
        for word in row.get(option, "").replace(";", ",").split():
            command += [f"--{option.replace('_', '-')}", word]
    for setting in [*settings, "compiler.cliff=0"]:
        command += ["--set", setting]
    result = json.loads(subprocess.check_output(command))
    return result["fps"], result["allocation"]["contexts"]


def cost_of(settings: list[str], pool: ThreadPoolExecutor, to_beat: float) -> float:
    """Stops as soon as the cost passes `to_beat`."""
    known = rows_of(["hailo_contexts"])
    cost = float(sum(simulate(row, settings)[1] != int(row["contexts"]) for row in known))
    full_lane = next(row for row in rows_of(["hailo_pi5"]) if row["workload"] == "yolov8n")
    cost += abs(simulate(full_lane, settings)[0] / float(full_lane["fps"]) - 1) > FULL_LANE_BOUND
    for tables, median, tail in reversed(BOUNDS):
        if cost > to_beat:
            break
        rows = rows_of(tables)
        runs = pool.map(lambda row: simulate(row, settings), rows)
        ratios = [fps / float(row["fps"]) for row, (fps, _) in zip(rows, runs)]
        errors = [abs(ratio - 1) for ratio in ratios]
        cost += statistics.mean(abs(math.log(ratio)) for ratio in ratios) / 2
        cost += 5 * max(statistics.median(errors) - median, 0)
        cost += max(statistics.quantiles(errors, n=10, method="inclusive")[-1] - tail, 0)
    return cost


def main() -> None:
    dice = random.Random(1)
    best = {key: float(start) for key, (start, _, _) in KEYS.items()}
    least = math.inf
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for step in range(STEPS):
            tried = dict(best)
            for key in dice.sample(list(KEYS), 3 if step > 0 else 0):
                tried[key] *= math.exp(dice.gauss(0, KEYS[key][2] * (1 - 0.6 * step / STEPS)))
            cost = cost_of(settings_of(tried), pool, least)
            if cost < least:
                best, least = tried, cost
                print(f"step {step}, cost {cost:.4f}:", *settings_of(best), flush=True)


if __name__ == "__main__":
    main()
