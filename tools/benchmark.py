#!/usr/bin/python3
"""Times whole commands, and measures their peak memory. Needs: tools/packages benchmark."""

import argparse
import csv
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = str(ROOT / "build/gpnpu-sim")
LLAMA = "qc_u llama3_1_8b --precision w4a16"
RUNS = [
    "qc_u yolo26n",
    "qc_u sdxl_unet",
    "qc_u yolo26l --set cores=4 --set multicore.mode=split",
    f"{LLAMA} --batch 256",
    f"{LLAMA} --prompt 2048 --set ddr.device=lpddr5_6400 --set ddr.channels=8",
    "camera_lpddr4x four_cameras",
    "examples/robot_chip.yaml robot",
    "npu_dsp yolo26n",
    "hailo8 yolo11n --end-nodes auto --batch 8",
    "ascend310p sdxl_unet",
    "hls4ml svhn_cnn --set hls.io_type=io_stream",
]
COMPARED = [
    "qc_u resnet50",
    *(command for command in RUNS if "robot" not in command and "npu_dsp" not in command),
    f"camera_lpddr4x four_cameras --html {os.devnull}",
    "sweep qc_u yolo26n -j 1 --vary array.rows+array.cols=12..48:4"
    " --vary ddr.read_bandwidth=1GB/s..100GB/s:1GB/s",
]


@dataclass
class Timing:
    seconds: float
    processor_seconds: float
    megabytes: float
    log: str


def run_once(arguments: list[str], program: str = PROGRAM) -> Timing:
    with tempfile.TemporaryFile("w+") as log:
        files = [
            (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            (os.POSIX_SPAWN_DUP2, log.fileno(), 2),
        ]
        start = time.perf_counter()
        child = os.posix_spawn(program, [program, *arguments], os.environ, file_actions=files)
        _, status, usage = os.wait4(child, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        if status != 0:
            sys.exit(f"gpnpu-sim {' '.join(arguments)} failed: {log.read()}")
        return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, log.read())


def median_run(runs: list[Timing]) -> Timing:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def measure(title: str, arguments: list[str]) -> None:
    first = run_once(arguments).seconds
    runs = [run_once(arguments) for _ in range(21 if first < 0.2 else 3)]
    median = median_run(runs)
    shares = ["", "", ""]
    for i, part in enumerate(("reading", "compiling", "simulating")):
        if found := [re.search(part + r" ([\d.]+) ms", run.log) for run in runs if part in run.log]:
            spent = statistics.median(float(match[1]) for match in found if match)
            shares[i] = f"{spent / 1000 / median.seconds:.0%}"
    cells = [title, f"{median.seconds * 1000:,.0f} ms", f"{median.megabytes:.0f} MB", *shares]
    print(f"| {' | '.join(cells)} |", flush=True)


def compare(command: str, other: str) -> None:
    """Runs the two programs in turns, so that other load on the computer slows both alike."""
    pairs: list[tuple[float, float]] = []
    while len(pairs) < 3 or (len(pairs) < 201 and sum(a + b for a, b in pairs) < 20):
        pairs.append((run_once(command.split(), other).seconds, run_once(command.split()).seconds))
    theirs, ours = (1000 * statistics.median(times) for times in zip(*pairs))
    gain = statistics.median(before / after for before, after in pairs)
    print(f"| `{command}` | {theirs:,.0f} ms | {ours:,.0f} ms | {gain:.2f} |", flush=True)


def write_heavy_model(path: Path) -> None:
    """Eight matrix products with 512 MB of inline weights."""
    from onnx import TensorProto, helper, save

    side, layers = 4096, 8
    data = bytes(4 * side * side)
    weights = [
        helper.make_tensor(f"w{i}", TensorProto.FLOAT, [side, side], data, raw=True)
        for i in range(layers)
    ]
    nodes = [helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(layers)]
    ends = [
        [helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, side])] for i in (0, layers)
    ]
    save(helper.make_model(helper.make_graph(nodes, "heavy", *ends, weights)), str(path))


def write_residual_chain(path: Path, blocks: int) -> None:
    lines = ["gpnpu-trace 1", "input s0 f32[1,64,56,56]"]
    for i in range(blocks):
        lines += [f"c{i} = Conv(s{i}, f32[64,64,3,3]) pads=1", f"s{i + 1} = Add(c{i}, s{i})"]
    path.write_text("\n".join([*lines, f"output s{blocks}", ""]))


def measure_large_files(folder: Path) -> None:
    trace = folder / "chain.trace"
    for config, blocks in (("qc_u", 1000), ("ascend310p", 1000), ("hailo8", 100)):
        for count in (blocks, 10 * blocks):
            write_residual_chain(trace, count)
            measure(f"{count:,} residual blocks on {config}", [config, str(trace), "--profile"])
    for option, tokens in (("--prompt", 2048), ("--generate", 256)):
        for count in (tokens, 10 * tokens):
            command = f"qc_u llama3_1_8b --precision w4a16 {option} {count}"
            measure(f"`{command}`", [*command.split(), "--profile"])
    scenario = folder / "streams.yaml"
    for count in (6, 60):
        streams = [{"name": f"s{i}", "workload": "resnet18", "rate": 30} for i in range(count)]
        scenario.write_text(json.dumps({"version": 1, "streams": streams}))
        measure(f"{count} streams of resnet18 on qc_u", ["qc_u", str(scenario), "--profile"])
    # In a process of its own, as a child's peak memory starts from its parent's.
    model = folder / "heavy.onnx"
    writer = multiprocessing.Process(target=write_heavy_model, args=(model,))
    writer.start()
    writer.join()
    measure("`info` on 512 MB of inline weights", ["info", str(model)])


def run_sweep(folder: Path, points: int, workers: int, options: str = "") -> Timing:
    command = f"sweep qc_u yolo26n --restart -j {workers} --vary array.rows+array.cols=12..48:4"
    command += f" --vary ddr.read_bandwidth=1GB/s..{points // 10}GB/s:1GB/s {options}"

    return run_once([*command.split(), "--csv", str(folder / "sweep.csv")])


def measure_sweeps(folder: Path) -> None:
    print("\n| Sweep of yolo26n on qc_u | Time | Cores busy | Peak memory |")
    print("| --- | --: | --: | --: |")
    pairs = [(run_sweep(folder, 1000, 1), run_sweep(folder, 1000, 2)) for _ in range(3)]
    for title, run in (
        ("1,000 points, `-j 1`", median_run([one for one, _ in pairs])),
        ("1,000 points, `-j 2`", median_run([two for _, two in pairs])),
        ("10,000 points, `-j 2`", run_sweep(folder, 10_000, 2)),
    ):
        busy = run.processor_seconds / run.seconds
        print(f"| {title} | {run.seconds:.1f} s | {busy:.2f} | {run.megabytes:.0f} MB |")
    gains = sorted(one.seconds / two.seconds for one, two in pairs)
    spread = f"{gains[0]:.2f} to {gains[-1]:.2f}"
    print(f"\nTwo workers are {statistics.median(gains):.2f} times as fast as one ({spread}).")


def measure_calibration(folder: Path) -> None:
    """Fits qc_u to the reports that another chip gives for eight networks."""
    networks = "resnet18 resnet50 mobilenet_v2 yolov8n yolov8s yolo26n vit_base minilm_l6"
    chip = "--set tile_dma.word=2 --set cost.hop=1.5 --set broadcast.width=3 --set cost.gather=3"
    rows = []
    for network in networks.split():
        run = json.loads(
            subprocess.check_output([PROGRAM, "qc_u", network, *chip.split(), "--json", "-"])
        )
        figures = {f"breakdown.{name}": cycles for name, cycles in run["breakdown"].items()}
        figures["power.average_mw"] = run["power"]["average_mw"]
        rows.append({"workload": network, **figures})
    table = folder / "eight.csv"
    with table.open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    print("\n| Whole command | Time |\n| --- | --: |")
    for command in (
        "qc_u yolo26n --uncertainty",
        "calibrate qc_u yolo26n reports/qc_u_yolo26n.txt",
        f"camera_lpddr4x four_cameras --html {os.devnull}",
        "calibrate qc_u eight.csv",
        "calibrate qc_u --suggest resnet50",
    ):
        arguments = [str(table) if word == table.name else word for word in command.split()]
        seconds = median_run([run_once(arguments) for _ in range(3)]).seconds
        print(f"| `{command}` | {seconds:.2g} s |")


def measure_generative_models() -> None:
    """Every shipped model, with an image where it has a tower."""
    print("\n| Model, on qc_u | Time | Peak memory |\n| --- | --: | --: |")
    for file in sorted(ROOT.glob("workloads/models/*.json")):
        request = [file.stem, "--images", "1"]
        if subprocess.run([PROGRAM, "info", *request], capture_output=True, check=False).returncode:
            request = [file.stem]
        run = median_run([run_once(["qc_u", *request]) for _ in range(3)])
        print(f"| `{' '.join(request)}` | {run.seconds * 1000:,.0f} ms | {run.megabytes:.0f} MB |")


def measure_all(models: list[Path]) -> None:
    print("| Whole command | Time | Peak memory | Reading | Compiling | Simulating |")
    print("| --- | --: | --: | --: | --: | --: |")
    for model in models:
        measure(f"`qc_u {model.name}`", ["qc_u", str(model), "--profile"])
    for command in RUNS:
        measure(f"`{command}`", [*command.split(), "--profile"])
    measure_generative_models()
    with tempfile.TemporaryDirectory() as folder:
        measure_sweeps(Path(folder))
        measure_calibration(Path(folder))
        print("\n| Growing work | Time | Peak memory | Reading | Compiling | Simulating |")
        print("| --- | --: | --: | --: | --: | --: |")
        measure_large_files(Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="further workloads to time on qc_u")
    parser.add_argument("--against", metavar="PROGRAM", help="only compare with another build")
    options = parser.parse_args()
    options.files = [file.resolve() for file in options.files]
    other = options.against and os.path.abspath(options.against)
    os.chdir(ROOT)
    if other is None:
        return measure_all(options.files)
    print("| Whole command | The other build | This one | Times as fast |")
    print("| --- | --: | --: | --: |")
    for command in [*COMPARED, *(f"qc_u {file}" for file in options.files)]:
        compare(command, other)


if __name__ == "__main__":
    main()
