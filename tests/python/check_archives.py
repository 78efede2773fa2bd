"""Usage: check_archives.py FOLDER BUILD. Holds FOLDER's wheel and source archive to the specs."""

import base64
import csv
import email
import hashlib
import subprocess
import sys
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER, BUILD = map(Path, sys.argv[1:])
[WHEEL], [SOURCES] = FOLDER.glob("*.whl"), FOLDER.glob("*.tar.gz")
VERSION = subprocess.check_output([BUILD / "gpnpu-sim", "--version"], text=True).split()[1]
STEM = f"gpnpu_sim-{VERSION}"
ABOUT = f"{STEM}.dist-info"

with zipfile.ZipFile(WHEEL) as wheel:
    IN_WHEEL = {name: wheel.read(name) for name in wheel.namelist()}


class Wheel(unittest.TestCase):
    def test_the_record_has_every_file(self) -> None:
        expected = [[f"{ABOUT}/RECORD", "", ""]]
        for name in IN_WHEEL.keys() - {f"{ABOUT}/RECORD"}:
            digest = base64.urlsafe_b64encode(hashlib.sha256(IN_WHEEL[name]).digest()).decode()
            expected.append([name, f"sha256={digest[:43]}", str(len(IN_WHEEL[name]))])
        rows = csv.reader(IN_WHEEL[f"{ABOUT}/RECORD"].decode().splitlines())
        self.assertEqual(sorted(rows), sorted(expected))

    def test_its_name_is_its_metadatas(self) -> None:
        metadata = email.message_from_bytes(IN_WHEEL[f"{ABOUT}/METADATA"])
        self.assertEqual((metadata["Name"], metadata["Version"]), ("gpnpu-sim", VERSION))
        tag = email.message_from_bytes(IN_WHEEL[f"{ABOUT}/WHEEL"])["Tag"]
        self.assertEqual(WHEEL.name, f"{STEM}-{tag}.whl")

    def test_the_command_is_the_program_itself(self) -> None:
        self.assertEqual(IN_WHEEL[f"{STEM}.data/scripts/gpnpu-sim"][:4], b"\x7fELF")

    def test_it_has_the_licences(self) -> None:
        self.assertEqual(IN_WHEEL[f"{ABOUT}/licenses/LICENSE"], (ROOT / "LICENSE").read_bytes())
        notices = b"".join(data for name, data in IN_WHEEL.items() if "/licenses/" in name)
        for package in ("libjs-chart.js", "libcli11-dev", "nlohmann-json3-dev", "pybind11-dev"):
            self.assertIn(Path("/usr/share/doc", package, "copyright").read_bytes(), notices)


class SourceArchive(unittest.TestCase):
    def test_its_layout_and_metadata(self) -> None:
        self.assertEqual(SOURCES.name, f"{STEM}.tar.gz")
        with tarfile.open(SOURCES) as archive:
            for entry in archive:
                self.assertEqual(Path(entry.name).parts[0], STEM)
                self.assertTrue(entry.isfile() or entry.isdir(), entry.name)
                self.assertNotIn("__pycache__", entry.name)
            about = archive.extractfile(f"{STEM}/PKG-INFO").read()
        self.assertEqual(about, IN_WHEEL[f"{ABOUT}/METADATA"])
        version = email.message_from_bytes(about)["Metadata-Version"]
        self.assertGreaterEqual([int(part) for part in version.split(".")], [2, 2])

    def test_it_configures_alone_and_has_every_source_and_all_data(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["tar", "-xf", SOURCES, "-C", scratch], check=True)
            unpacked, build = Path(scratch, STEM), Path(scratch, "build")
            options = ["-GNinja", "-DGPNPU_PYTHON_REQUIRED=ON", "-DGPNPU_TESTS=OFF"]
            subprocess.check_output(["cmake", "-S", unpacked, "-B", build, *options])
            needed = [
                path.relative_to(ROOT)
                for part in ("include", "model", "tools")
                for path in (ROOT / part).rglob("*.[ch]pp")
            ]
            data = "gpnpu_sim/share/gpnpu-sim/"
            needed += [name.removeprefix(data) for name in IN_WHEEL if name.startswith(data)]
            self.assertEqual([name for name in needed if not (unpacked / name).is_file()], [])
            script = "import build_backend as b; print(b.prepare_metadata_for_build_wheel('.'))"
            backend = unpacked / "tools/python/build-backend"
            printed = subprocess.check_output(
                [sys.executable, "-c", script], cwd=backend, text=True
            )
            self.assertEqual(printed, f"{ABOUT}\n")


unittest.main(argv=sys.argv[:1])
