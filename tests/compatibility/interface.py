#!/usr/bin/env python3
"""Usage: interface.py PROGRAM. Prints the flags, keys, JSON fields and CSV columns of a program.

Run it on a release to make that release's interface.txt.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = [
    "run",
    "list",
    "info",
    "import",
    "check",
    "sweep",
    "merge",
    "compare",
    "validate",
    "calibrate",
]
CONFIGS = ["qc_u", "hailo8", "ascend310p", "hls4ml"]
REPORT = ROOT / "reports/qc_u_yolo26n.txt"
SUITES = Path(__file__).resolve().parent / "0.1.0/suites.yaml"
CALLS = {
    "gpnpu": "qc_u jet_mlp --sensitivity --uncertainty",
    "dataflow": "hailo8 yolo11n --end-nodes auto --rewrite",
    "cube": "ascend310p sdxl_chains",
    "hls": "hls4ml small_cnn",
    "info": "info vit_tiny",
    "check": "check hailo8 yolov8s-seg --end-nodes auto",
    "rewrite": "check hailo8 yolov8s-seg --end-nodes auto --rewrite",
    "sweep": "sweep qc_u jet_mlp small_cnn --vary cores=1,2 --require fps>1 --sensitivity",
    "compare": "compare qc_u yolo26n {report}",
    "validate": "validate {suites} -o report.md",
    "calibrate": "calibrate qc_u yolo26n {report} --evaluations 2",
}


def fields_of(value, path=""):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from fields_of(member, f"{path}/{key}")
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for item in value:
            yield from fields_of(item, f"{path}[]")
    elif not path.startswith("/config/"):
        yield path


def interface_of(program):
    names = set()
    with tempfile.TemporaryDirectory() as scratch:

        def call(*words):
            done = subprocess.run(
                [program, *words], cwd=scratch, capture_output=True, text=True, check=False
            )
            assert done.returncode in (0, 1), f"{words}\n{done.stderr}"
            return done.stdout

        for command in COMMANDS:
            options = call(command, "--help").split("Options:")[1].split("\n\n")[0]
            for spellings in re.findall(r"^  (-\S+)", options, re.M):
                names |= {f"flag {command} {flag}" for flag in spellings.split(",")}
        for config in CONFIGS:
            keys = json.loads(call(config, "jet_mlp", "--json", "-"))["config"]
            names |= {f"key {config} {key} {part}" for key in keys for part in keys[key]}
        for label, line in CALLS.items():
            words = [word.format(report=REPORT, suites=SUITES) for word in line.split()]
            result = json.loads(call(*words, "--json", "-", "--csv", "out.csv"))
            names |= {f"json {label} {field}" for field in fields_of(result)}
            with (Path(scratch) / "out.csv").open() as table:
                names |= {f"csv {label} {column}" for column in next(csv.reader(table))}
    return names


if __name__ == "__main__":
    print("\n".join(sorted(interface_of(Path(sys.argv[1]).resolve()))))
