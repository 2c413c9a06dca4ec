"""Results of nvlsim for the tests with real clients."""

import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path


def nvlsim(arguments: str) -> str:
    done = subprocess.run(
        [os.environ["NVLSIM"], *shlex.split(arguments)], capture_output=True, text=True, check=False
    )
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    return done.stdout


def fault(kind: str, target: str, keys: str = "") -> str:
    return f" --fault 'kind={kind} target={target} {keys}'"


class ResultTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def simulate(self, arguments: str) -> Path:
        result = self.folder / "result.json"
        nvlsim(f"{arguments} --out {shlex.quote(str(result))}")
        return result
