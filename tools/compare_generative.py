#!/usr/bin/env python3
"""Sets public timings of generative models beside ours. Runs the gpnpu-sim on the PATH."""

import csv
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FIGURES = {
    "encoder_ms": ("Tower or encoder, ms", ["encoder", "ms"]),
    "prefill_ms": ("Prefill, ms", ["prefill", "ms"]),
    "first_token_ms": ("First token, ms", ["ttft_ms"]),
    "tokens_per_s": ("Tokens/s", ["tokens_per_s"]),
    "chunk_ms": ("Chunk of actions, ms", ["action", "ms"]),
}


def stand_in(rows: int, cols: int, bus_bits: int) -> list[str]:
    """A GPNPU at 1 GHz with a chip's advertised MACs, and its bus at the peak of LPDDR4X-4266."""
    rate = f"{4.266 * bus_bits / 8}GB/s"
    values = [f"array.rows={rows}", f"array.cols={cols}", "clock=1GHz", "ocm.size=2MiB"]
    values += [f"ddr.{way}_bandwidth={rate}" for way in ("read", "write", "shared")]
    return ["qc_u", *(word for value in values for word in ("--set", value))]


CHIPS = {
    "Ascend 310P": ["ascend310p"],
    "RK3588": stand_in(12, 16, 64),
    "RK3576": stand_in(12, 16, 32),
    "RK3562": stand_in(4, 8, 32),
    "RV1126B": stand_in(8, 12, 32),
    "AX630C": stand_in(10, 10, 32),
    "Hailo-10H": stand_in(25, 25, 32),
}


def whisper(width: int, layers: int) -> dict[str, Any]:
    sizes = {"layers": layers, "attention_heads": width // 64, "ffn_dim": 4 * width}
    both = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()}
    return {"d_model": width, **both}


# Each is a shipped model with other keys.
RELATIVES: dict[str, tuple[str, dict[str, Any]]] = {
    "whisper_tiny": ("whisper_base", whisper(384, 4)),
    "whisper_small": ("whisper_base", whisper(768, 12)),
    "whisper_base_10s": ("whisper_base", {"max_source_positions": 500}),
    "smolvlm_500m": (
        "smolvlm_256m",
        {
            "text_config": {
                "vocab_size": 49280,
                "hidden_size": 960,
                "intermediate_size": 2560,
                "num_hidden_layers": 32,
                "num_attention_heads": 15,
                "num_key_value_heads": 5,
            }
        },
    ),
}


def model_file(name: str, folder: Path) -> str:
    if name not in RELATIVES:
        return name
    shipped, changes = RELATIVES[name]
    keys = json.loads((ROOT / f"workloads/models/{shipped}.json").read_text())
    path = folder / f"{name}.json"
    path.write_text(json.dumps({**keys, **changes}))
    return str(path)


def span(values: list[float]) -> str:
    ends = [
        f"{value:,.0f}" if value >= 100 else f"{value:.2g}" for value in (min(values), max(values))
    ]
    return ends[0] if ends[0] == ends[1] else " to ".join(ends)


def main() -> None:
    lines = (ROOT / "reports/generative_timings.csv").read_text().splitlines()
    pairs: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for row in csv.DictReader(line for line in lines if not line.startswith("#")):
            command = ["gpnpu-sim", *CHIPS[row["chip"]], model_file(row["model"], Path(folder))]
            command += [*row["options"].split(), "--json", "-", "--quiet"]
            if row["tokens_per_s"]:
                command += ["--generate", "64"]
            result = json.loads(subprocess.check_output(command))["llm"]
            for column, (_, path) in FIGURES.items():
                if row[column]:
                    ours = result[path[0]] if len(path) == 1 else result[path[0]][path[1]]
                    pairs[row["chip"], column].append((float(row[column]), ours))
    print("| Chip | Figure | Runs | Public | Ours | Ours, times as fast |")
    print("| --- | --- | --: | --: | --: | --: |")
    for chip in CHIPS:
        for column, (title, _) in FIGURES.items():
            if both := pairs[chip, column]:
                gains = [b / a if column == "tokens_per_s" else a / b for a, b in both]
                spans = [span([a for a, _ in both]), span([b for _, b in both]), span(gains)]
                print(f"| {chip} | {title} | {len(both)} | {' | '.join(spans)} |")


if __name__ == "__main__":
    main()
