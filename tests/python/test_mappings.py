"""The keywords dump_program and mapping."""

import tempfile
import unittest
from pathlib import Path

import gpnpu_sim


class Mappings(unittest.TestCase):
    def test_a_dump_holds_a_forced_mapping(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            mapping, dump = Path(folder, "mapping.yaml"), Path(folder, "program.json")
            mapping.write_text("regions: [{operators: [/conv1/Conv], mapping: {passes: 16}}]")
            forced = gpnpu_sim.run("qc_u", "resnet18", mapping=mapping, dump_program=dump)
            self.assertGreater(forced.cycles, gpnpu_sim.run("qc_u", "resnet18").cycles)
            self.assertEqual(gpnpu_sim.run("qc_u", "resnet18", mapping=dump).cycles, forced.cycles)

    def test_a_dump_needs_a_file(self) -> None:
        with self.assertRaisesRegex(gpnpu_sim.InputError, "give a file's name"):
            gpnpu_sim.run("qc_u", "resnet18", dump_program="-")
