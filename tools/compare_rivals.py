#!/usr/bin/env python3
"""Prints the tables of docs/comparison.md. It runs the gpnpu-sim that is on the PATH."""

import json
import subprocess
from pathlib import Path
from typing import Any

NETWORKS = {
    "ResNet-50": "resnet50",
    "YOLO26n": "yolo26n",
    "ConvNeXt-T": "convnext_tiny",
    "Swin-T": "swin_tiny",
    "Whisper-tiny's encoder": "whisper_tiny_10s_encoder",
}
GPNPU = ["qc_u", "--set", "io.bits=8"]
RIVAL = [str(Path(__file__).resolve().parent.parent / "examples/npu_equal_area.yaml")]
BUDGET = "total_power<=3W"
CLOCKS = "clock=200MHz..2800MHz:100MHz"


def simulate(*arguments: str) -> Any:
    return json.loads(subprocess.check_output(["gpnpu-sim", *arguments, "--json", "-", "--quiet"]))


def within_budget(chip: list[str], network: str) -> list[str]:
    """The chip at its fastest clock that keeps to the budget."""
    goal = ["--vary", CLOCKS, "--require", BUDGET, "--maximize", "fps"]
    best = simulate("sweep", *chip, network, *goal)["best"][0]
    return [*chip, "--set", f"clock={best['values']['clock']}"]


def speed_of(chip: list[str], network: str) -> str:
    if chip[0] != GPNPU[0]:
        return f"{simulate(*chip, network)['fps']:,.0f}"
    run = simulate(*chip, network, "--uncertainty")
    low, high = run["fps_interval"]["low"], run["fps_interval"]["high"]
    return f"{run['fps']:,.0f} ({low:,.0f} to {high:,.0f})"


def print_table(title: str, chips: dict[str, list[str]], at_equal_power: bool = False) -> None:
    print(f"| {title} | {' | '.join(NETWORKS)} |\n| --- |{' --: |' * len(NETWORKS)}")
    for name, chip in chips.items():
        cells = [
            speed_of(within_budget(chip, network) if at_equal_power else chip, network)
            for network in NETWORKS.values()
        ]
        print(f"| {name} | {' | '.join(cells)} |")
    print()


def rival_with(*values: str) -> list[str]:
    return [*RIVAL, *(word for value in values for word in ("--set", value))]


def main() -> None:
    quick = rival_with("hand_off.launch=2us")
    print_table(
        "FPS at equal area",
        {
            "GPNPU": GPNPU,
            "NPU": RIVAL,
            "NPU, hand-offs of 2 µs": quick,
            "NPU, hand-offs as on a QRB5165": rival_with(
                "hand_off.launch=370us", "hand_off.layout=185MB/s"
            ),
            "NPU with softmax and norms": rival_with(
                "npu.more_operators=Softmax LayerNormalization"
            ),
            "NPU without tables": rival_with("npu.tables=false"),
            "NPU without its OCM": rival_with("ocm.size=0"),
        },
    )
    print_table(
        "FPS at 3 W",
        {
            "GPNPU": GPNPU,
            "NPU": RIVAL,
            "NPU, hand-offs of 2 µs": quick,
            "NPU with the GPNPU's clock energy": rival_with("energy.clock_at_7nm=2.31"),
        },
        at_equal_power=True,
    )


if __name__ == "__main__":
    main()
