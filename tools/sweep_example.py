#!/usr/bin/env python3
"""Drives a sweep and reads its rows: the bandwidth that each array needs to near its best speed."""

import csv
import subprocess
from pathlib import Path

PROGRAM = Path(__file__).resolve().parent.parent / "build/gpnpu-sim"


def main() -> None:
    command = [str(PROGRAM), "sweep", "qc_u", "yolo26n", "--csv", "-"]
    command += ["--vary", "array.rows+array.cols=8..64:x2"]
    command += ["--vary", "ddr.read_bandwidth=1GB/s..128GB/s:x2"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    rows = [row for row in csv.DictReader(output.splitlines()) if row["status"] == "ok"]

    for side in dict.fromkeys(row["array.rows"] for row in rows):
        points = [row for row in rows if row["array.rows"] == side]
        best = max(float(row["fps"]) for row in points)
        enough = next(row for row in points if float(row["fps"]) >= 0.9 * best)
        print(f"{side}x{side}: {enough['ddr.read_bandwidth']} gives 90% of {best:.0f} FPS")


if __name__ == "__main__":
    main()
