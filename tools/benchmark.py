#!/usr/bin/python3
"""Times whole commands, and measures their peak memory. Needs: tools/packages benchmark."""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = str(ROOT / "build/gpnpu-sim")


def run_once(arguments: list[str]) -> tuple[float, float]:
    """Gives seconds and megabytes."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    child = os.posix_spawn(PROGRAM, [PROGRAM, *arguments], os.environ, file_actions=quiet)
    _, status, usage = os.wait4(child, 0)
    if status != 0:
        sys.exit(f"gpnpu-sim {' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure(title: str, arguments: list[str]) -> None:
    first, _ = run_once(arguments)
    runs = [run_once(arguments) for _ in range(21 if first < 0.2 else 3)]
    seconds = statistics.median(run[0] for run in runs)
    print(f"| {title} | {seconds * 1000:,.0f} ms | {max(run[1] for run in runs):.0f} MB |")


def shipped(config: str, workload: str) -> list[str]:
    return [str(ROOT / f"configs/{config}.yaml"), str(ROOT / f"workloads/{workload}.trace")]


def write_residual_chain(path: Path, blocks: int) -> None:
    lines = ["gpnpu-trace 1", "input s0 f32[1,64,56,56]"]
    for i in range(blocks):
        lines.append(f"c{i} = Conv(s{i}, f32[64,64,3,3]) pads=1")
        lines.append(f"s{i + 1} = Add(c{i}, s{i})")
    path.write_text("\n".join([*lines, f"output s{blocks}", ""]))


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


def main() -> None:
    print("| Whole command | Time | Peak memory |\n| --- | --: | --: |")
    for workload in ("yolo26n", "yolo26l", "resnet50", "vit_base", "sdxl_convs", "sdxl_unet"):
        measure(f"{workload} on qc_u", shipped("qc_u", workload))
    with tempfile.TemporaryDirectory() as folder:
        for blocks in (100, 1000, 10000):
            trace = Path(folder) / "chain.trace"
            write_residual_chain(trace, blocks)
            measure(f"{blocks:,} residual blocks on qc_u", [shipped("qc_u", "")[0], str(trace)])
        # In a process of its own, as a child's peak memory starts from its parent's.
        model = Path(folder) / "heavy.onnx"
        writer = multiprocessing.Process(target=write_heavy_model, args=(model,))
        writer.start()
        writer.join()
        measure("`info` on an ONNX file with 512 MB of inline weights", ["info", str(model)])


if __name__ == "__main__":
    main()
