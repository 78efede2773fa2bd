"""Builds the wheel, the editable wheel and the source archive, for pip (PEP 517 and 660).

It needs no Python package, so that `pip install .` works where no index can be reached. The
setting `build-dir` names a build folder to reuse. An editable installation puts tools/python on
the path, and the hyphen in this folder's name keeps the backend from being imported there.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SOURCES = "CHANGELOG.md CMakeLists.txt LICENSE README.md pyproject.toml cmake configs docs"
SOURCES += " examples include model reports tests tools workloads"
VERSION = re.findall(r"project\(gpnpu-sim VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
STEM = f"gpnpu_sim-{VERSION}"
ABOUT = f"{STEM}.dist-info"
COMMAND = f"{STEM}.data/scripts/gpnpu-sim"
PYTHON = f"cp{sys.version_info.major}{sys.version_info.minor}"
TAG = f"{PYTHON}-{PYTHON}{sys.abiflags}-{re.sub('[-.]', '_', sysconfig.get_platform())}"
ENGINE = f"gpnpu_sim/_engine{sysconfig.get_config_var('EXT_SUFFIX')}"

# A source archive needs version 2.2 at least, and Debian 12's tools read no later one.
METADATA = (
    f"""\
Metadata-Version: 2.2
Name: gpnpu-sim
Version: {VERSION}
Summary: Cycle-approximate simulator of neural networks on NPUs
Author: The gpnpu-sim authors
License: MIT
Classifier: License :: OSI Approved :: MIT License
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
Description-Content-Type: text/markdown

""".encode()
    + (ROOT / "README.md").read_bytes()
)

WHEEL = f"Wheel-Version: 1.0\nGenerator: gpnpu-sim\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode()


def _cmake(*words: str | Path) -> None:
    if shutil.which("cmake") is None:
        sys.exit("The build needs CMake and Debian's libraries: run tools/packages build")
    if status := subprocess.run(["cmake", *words], check=False).returncode:
        sys.exit(f"CMake ended with status {status}. Has tools/packages build been run?")


def _build(settings: dict[str, str] | None, own_folder: Path) -> Path:
    """Builds the module and the program, and gives their folder."""
    build = Path((settings or {}).get("build-dir", own_folder)).resolve()
    options = ["-DGPNPU_PYTHON_REQUIRED=ON"]
    is_new = not (build / "CMakeCache.txt").exists()
    if is_new and shutil.which("ninja") and "CMAKE_GENERATOR" not in os.environ:
        options += ["-GNinja"]
    if is_new or build == own_folder:
        # The folder may outlive a virtual environment, so it names the Python behind that.
        options += ["-DGPNPU_TESTS=OFF", f"-DPython3_EXECUTABLE={os.path.realpath(sys.executable)}"]
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    _cmake("-S", ROOT, "-B", build, *options)
    _cmake("--build", build, "--target", "gpnpu_sim_python", "gpnpu-sim", "-j", jobs)
    if not (build / "python" / ENGINE).exists():
        sys.exit(f"{build} is configured for another Python than {sys.executable}")
    return build


def _about() -> dict[str, bytes]:
    return {
        f"{ABOUT}/licenses/LICENSE": (ROOT / "LICENSE").read_bytes(),
        f"{ABOUT}/METADATA": METADATA,
        f"{ABOUT}/WHEEL": WHEEL,
    }


def _record(files: dict[str, bytes]) -> bytes:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        table.writerow([name, f"sha256={digest}", len(data)])
    table.writerow([f"{ABOUT}/RECORD", "", ""])
    return text.getvalue().encode()


def _write_wheel(folder: str, contents: dict[str, bytes]) -> str:
    files = {**contents, **_about()}
    files[f"{ABOUT}/RECORD"] = _record(files)
    name = f"{STEM}-{TAG}.whl"
    Path(folder).mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(Path(folder, name), "w") as wheel:
        for path in sorted(files, key=lambda path: path.startswith(ABOUT)):
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if path == COMMAND else 0o100644) << 16
            wheel.writestr(entry, files[path], zipfile.ZIP_DEFLATED)
    return name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: dict[str, str] | None = None
) -> str:
    for name, data in _about().items():
        Path(metadata_directory, name).parent.mkdir(parents=True, exist_ok=True)
        Path(metadata_directory, name).write_bytes(data)
    return ABOUT


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        build, staged = _build(config_settings, Path(scratch, "build")), Path(scratch, "staged")
        _cmake("--install", build, "--component", "wheel", "--prefix", staged, "--strip")
        paths = sorted(path for path in staged.rglob("*") if path.is_file())
        files = {str(path.relative_to(staged)): path.read_bytes() for path in paths}
    return _write_wheel(wheel_directory, files)


def build_editable(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """Points to the sources and to the build folder, whose data are links to the checkout's."""
    build = _build(config_settings, ROOT / f"build-{PYTHON}")
    finder = Path(__file__).with_name("editable_finder.py").read_text()
    finder += f"\n\nsys.meta_path.append(EngineFinder({str(build / 'python' / ENGINE)!r}))\n"
    files = {
        "_gpnpu_sim_editable.pth": f"{ROOT / 'tools/python'}\nimport _gpnpu_sim_editable\n",
        "_gpnpu_sim_editable.py": finder,
        # A copy of the program would miss the next build, and edits to the data.
        COMMAND: f'#!/bin/sh\nexec {shlex.quote(str(build / "gpnpu-sim"))} "$@"\n',
    }
    return _write_wheel(wheel_directory, {name: text.encode() for name, text in files.items()})


def _as_shipped(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Without caches and hidden files, and without the owner and the umask of this checkout."""
    name = Path(entry.name).name
    if name == "__pycache__" or name.startswith("."):
        return None
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    entry.mtime = int(entry.mtime)
    return entry


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    name = f"{STEM}.tar.gz"
    Path(sdist_directory).mkdir(parents=True, exist_ok=True)
    with tarfile.open(Path(sdist_directory, name), "w:gz", dereference=True) as archive:
        about = tarfile.TarInfo(f"{STEM}/PKG-INFO")
        about.size, about.mtime = len(METADATA), int((ROOT / "README.md").stat().st_mtime)
        archive.addfile(about, io.BytesIO(METADATA))
        for part in SOURCES.split():
            archive.add(ROOT / part, f"{STEM}/{part}", filter=_as_shipped)
    return name
