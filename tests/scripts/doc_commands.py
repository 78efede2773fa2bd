#!/usr/bin/env python3
"""Usage: doc_commands.py PROGRAM. Runs the commands that the README and the manual show.

The tutorial's excerpts and the tables of both comparisons must be lines that they print.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
program = Path(sys.argv[1])
commands = []
for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
    text = page.read_text().replace("\\\n", "")
    commands += re.findall(r"^    ((?:build/)?gpnpu-sim .*)$", text, re.M)
    commands += re.findall(r"^    (tools/(?:sweep_example|compare_\w+).py)$", text, re.M)
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / link).exists(), f"{page.name} links to {link}"
assert len(commands) > 10
printed = set()

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    for part in ("configs", "workloads", "reports", "tools", "examples"):
        shutil.copytree(ROOT / part, folder / part)
    (folder / "build").symlink_to(program.parent)
    environment = {**os.environ, "PATH": f"{program.parent}:{os.environ['PATH']}"}
    for command in commands:
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, check=False
        )
        assert done.returncode == 0, f"{command}\n{done.stderr.decode()}"
        printed |= {tuple(line.split()) for line in done.stdout.decode().splitlines()}

excerpts = re.findall(r"```text\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
compared = re.findall(r"^\|.*", (ROOT / "docs/comparison.md").read_text(), re.M)
after_script = (ROOT / "docs/language-models.md").read_text().split("compare_generative.py")[1]
timings = re.findall(r"^\|.*", after_script, re.M)
assert excerpts and compared and timings
for line in [*"".join(excerpts).splitlines(), *compared, *timings]:
    assert tuple(line.split()) in printed, f"no command prints the manual's line: {line}"
