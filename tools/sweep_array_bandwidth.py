#!/usr/bin/env python3
"""Prints FPS and MAC utilization over array size and DDR bandwidth."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CANNOT_RUN = 3


def cell(arguments: argparse.Namespace, side: str, bandwidth: str) -> str:
    command = [arguments.program, arguments.config, arguments.workload, "--json", "-"]
    for key in ("array.rows", "array.cols"):
        command += ["--set", f"{key}={side}"]
    for key in ("ddr.read_bandwidth", "ddr.write_bandwidth"):
        command += ["--set", f"{key}={bandwidth}GB/s"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode == CANNOT_RUN:
        return "cannot run"
    if run.returncode != 0:
        sys.stderr.write(run.stderr)
        sys.exit(run.returncode)
    result = json.loads(run.stdout)
    return f"{result['fps']:.1f} ({result['mac_utilization']:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", default=str(ROOT / "configs/qc_u.yaml"))
    parser.add_argument("workload", nargs="?", default=str(ROOT / "workloads/yolo26n.trace"))
    parser.add_argument("--sides", default="8,16,32,64", help="PEs along each side")
    parser.add_argument("--bandwidths", default="4,16,64,128,256", help="GB/s")
    parser.add_argument("--program", default=str(ROOT / "build/gpnpu-sim"))
    arguments = parser.parse_args()
    if not Path(arguments.program).is_file():
        parser.error(f"{arguments.program} does not exist; build it with tools/run")

    bandwidths = arguments.bandwidths.split(",")
    rows = [["FPS (utilization)"] + [f"{bandwidth} GB/s" for bandwidth in bandwidths]]
    for side in arguments.sides.split(","):
        rows.append([f"{side}x{side}"] + [cell(arguments, side, rate) for rate in bandwidths])
    for row in rows:
        print("".join(f"{text:>18}" for text in row))


if __name__ == "__main__":
    main()
