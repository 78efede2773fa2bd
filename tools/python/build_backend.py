"""Builds the wheel with CMake, for pip (PEP 517).

It needs no Python package, so that `pip install .` works where no index can be reached. The
setting `build-dir` names a build folder to reuse.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = "CHANGELOG.md CMakeLists.txt LICENSE README.md pyproject.toml cmake configs docs"
SOURCES += " examples include model reports tools workloads"


def _version() -> str:
    declared = re.findall(
        r"project\(gpnpu-sim VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text()
    )
    return str(declared[0])


def _metadata() -> str:
    return (
        f"Metadata-Version: 2.1\nName: gpnpu-sim\nVersion: {_version()}\n"
        "Summary: Cycle-approximate simulator of neural networks on NPUs\n"
        "License: MIT\nRequires-Python: >=3.9\n"
    )


def _stage(build: Path, staged: Path) -> None:
    configure = ["cmake", "-S", ROOT, "-B", build, "-DGPNPU_PYTHON_REQUIRED=ON"]
    if not (build / "CMakeCache.txt").exists():
        configure += ["-DGPNPU_TESTS=OFF", f"-DPython3_EXECUTABLE={sys.executable}"]
    cores = str(len(os.sched_getaffinity(0)))
    for command in (
        configure,
        ["cmake", "--build", build, "--target", "gpnpu_sim_python", "-j", cores],
        ["cmake", "--install", build, "--component", "wheel", "--prefix", staged, "--strip"],
    ):
        subprocess.run([str(word) for word in command], check=True)
    if not (staged / f"gpnpu_sim/_engine{sysconfig.get_config_var('EXT_SUFFIX')}").exists():
        sys.exit(f"{build} is configured for another Python than {sys.executable}")


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: dict[str, str] | None = None
) -> str:
    about = Path(metadata_directory, f"gpnpu_sim-{_version()}.dist-info")
    about.mkdir()
    (about / "METADATA").write_text(_metadata())
    return about.name


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    tag = f"{python}-{python}-{re.sub('[-.]', '_', sysconfig.get_platform())}"
    about = f"gpnpu_sim-{_version()}.dist-info"
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, "staged")
        _stage(Path((config_settings or {}).get("build-dir", f"{scratch}/build")).resolve(), staged)
        paths = sorted(path for path in staged.rglob("*") if path.is_file())
        files = {str(path.relative_to(staged)): path.read_bytes() for path in paths}
    files[f"{about}/METADATA"] = _metadata().encode()
    files[f"{about}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: gpnpu-sim\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = "".join(_record_line(*file) for file in files.items()) + f"{about}/RECORD,,\n"
    name = f"gpnpu_sim-{_version()}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, data in {**files, f"{about}/RECORD": record.encode()}.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    stem = f"gpnpu_sim-{_version()}"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "PKG-INFO").write_text(_metadata())
        with tarfile.open(Path(sdist_directory, f"{stem}.tar.gz"), "w:gz") as archive:
            archive.add(Path(scratch, "PKG-INFO"), f"{stem}/PKG-INFO")
            for part in SOURCES.split():
                archive.add(ROOT / part, f"{stem}/{part}")
    return f"{stem}.tar.gz"
