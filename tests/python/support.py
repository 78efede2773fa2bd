"""What the tests share. The command line's path is in GPNPU_PROGRAM."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path


def command(line):
    words = [os.environ["GPNPU_PROGRAM"], *line.split()]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def json_of(line):
    return json.loads(command(line + " --json -").stdout)


class InAFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def expect_ctrl_c_to_stop(self, call):
        script = (
            "import gpnpu_sim, os\n"
            "try:\n"
            "    print(flush=True)\n"
            f"    gpnpu_sim.{call}\n"
            "except KeyboardInterrupt:\n"
            "    workers = open(f'/proc/self/task/{os.getpid()}/children').read().split()\n"
            "    print(workers, gpnpu_sim.run('qc_u', 'resnet18').cycles)\n"
        )
        with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
            self.addCleanup(child.kill)
            child.stdout.readline()
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            printed = child.stdout.read().decode()
        self.assertEqual(printed, f"[] {json_of('qc_u resnet18')['cycles']}\n")
