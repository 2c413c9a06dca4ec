#!/usr/bin/env python3
"""Walks the parameter table: no setting is ignored in silence, and no note on one is false.

Usage: settings_test.py NVLSIM [TEST...]
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from functools import cache
from pathlib import Path
from typing import Any

PROGRAM = str(Path(sys.argv.pop(1)).resolve())
BAD_INPUT = 2

SYSTEMS = {
    "three.toml": """link.generation = 4
devices = { gpus = 3, switches = 1 }
wire = [{ from = "gpu*", to = "switch0", links = 2 }]""",
    "tiers.toml": """link.generation = 5
devices = { gpus = 4, cpus = 1, switches = 2 }
wire = [{ from = "gpu0-1", to = "switch0", repeat = 2 }, { from = "switch0", to = "switch1" },
        { from = "gpu0", to = "cpu0", kind = "c2c" }]""",
}
NOISE = "--fault 'kind=ber target=gpu0.link0 ber=6e-4 burst=0.5'"
FLAP = "--fault 'kind=link_down target=gpu0.link0 at=1us duration=1ms'"
RUNS = [
    "bench all_reduce -b 256K --system three.toml --algorithm ring --protocol simple",
    "bench all_reduce -b 16M --system three.toml --algorithm ring --protocol simple --fidelity flow",
    "bench all_reduce -b 1K -e 256M -f 8 --system hgx-h100 --fidelity flow",
    "bench all_reduce -b 512K --system three.toml --algorithm nvls --set nccl.kernel_limits=false",
    "bench all_reduce -b 64K --system three.toml --protocol ll128",
    "bench alltoall -b 256K --system tiers.toml",
    "bench broadcast -b 64K --system pcie-gen4 --set topology.gpus=3",
    "bench p2p -b 256K --system pair",
    "traffic uniform --load 1 --reads 0.5 --duration 3us --system crossbar",
    "traffic uniform --load 1 --duration 2us --system tiers.toml",
    f"traffic stream --load 1 --duration 30us --system pair {NOISE}",
    f"bench all_reduce -b 64K --system three.toml {NOISE}",
    f"bench all_reduce -b 4M --system three.toml {FLAP} --fidelity flow",
    f"traffic idle --duration 20s --system three.toml {FLAP}",
    f"traffic idle --duration 1ms --system three.toml {NOISE} --set link.monitor.errors=3"
    " --set link.monitor.window=100us",
    "traffic idle --duration 1ms --system pair --fault 'kind=lane_down target=gpu0.link0.rx.lane0'"
    " --fault 'kind=skew target=gpu0.link0.rx.lane1 ui=40'",
    "traffic idle --duration 1ms --system pair --set topology.links=2"
    " --fault 'kind=rate_limit target=gpu0.link0 gbps=30' --fault 'kind=no_lock target=gpu0.link1'",
    "traffic idle --duration 1s --system pair --fault 'kind=ber target=gpu0.link0 ber=1e-2'",
    "traffic idle --duration 1ms --system pair --fault 'kind=link_down target=gpu0 every=200us duration=1us"
    " until=1ms'",
    "traffic idle --duration 1ms --system pair --set topology.links=3"
    " --fault 'kind=link_down target=gpu0.link0 at=boot'",
    "traffic idle --duration 1ms --system pair --set topology.links=3"
    " --fault 'kind=no_lock target=gpu0.link0 at=boot'",
    # The link dies again when its ends have just locked, and they wait for each other.
    f"traffic idle --duration 20s --system pair --set fabric.return_delay=1ms {FLAP}"
    " --fault 'kind=link_down target=gpu0.link0 at=507002.12us'",
    "traffic uniform --load 1 --reads 0.2 --duration 2us --payload 96 --system ethernet-pod"
    " --set topology.gpus=2",
    f"traffic stream --load 1 --duration 30us --system pair {NOISE} --set link.replay.scheme=selective"
    " --set link.fec.code=rs272",
    "traffic stream --duration 2us --system pair --set link.length_m=3 --set link.retimers=1",
    "traffic stream --duration 2us --system pair --set link.medium=optical",
    "traffic stream --duration 2us --system pair --set link.credits.headers=2",
    "bench p2p -b 64K --system pcie-gen4 --set topology.gpus=2",
    "bench all_reduce -b 64K -e 16M -f 16 --system hgx-h100 --kernels vllm --launch graph --fidelity flow",
    "bench all_reduce -b 1M --system hgx-h100 -g 2 --kernels vllm --fidelity flow",
    "bench combine --tokens 256 --system hgx-b200 --kernels trtllm --fidelity flow",
    "bench combine --tokens 256 --system hgx-b200 -g 2 --kernels trtllm --fidelity flow",
    "run late.csv --system pair --set link.power.when_idle=sleep",
    "run late.csv --system pair --for 5h --set job.drain.counter=crc_flit_errors"
    " --set job.drain.threshold=1e3 --set job.repair_time=1h --fault 'kind=ber target=gpu0.link0 ber=1e-9'",
    "burn-in --duration 10min --system pair --fault 'kind=seating target=gpu0 gap_mm=0.5'"
    " --fault 'kind=cable target=gpu0 length_m=2'",
]
LATE_CSV = "op,size,ranks,compute_us\nall_reduce,4,1,60000\nall_reduce,64K,0-1,\n"
# These change no count, only what the monitoring tools make of a result.
VIEWS = ["counters.hopper_older_fields", "counters.profiled_bytes"]
FOLDER = tempfile.TemporaryDirectory()


def nvlsim(arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PROGRAM, *shlex.split(arguments)], cwd=FOLDER.name, capture_output=True, text=True)


def setUpModule() -> None:
    for name, text in {**SYSTEMS, "late.csv": LATE_CSV}.items():
        Path(FOLDER.name, name).write_text(text)


@cache
def simulate(arguments: str) -> dict[str, Any] | None:
    """None if it is refused."""
    done = nvlsim(f"{arguments} --json")
    if done.returncode == BAD_INPUT:
        return None
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def result_of(arguments: str) -> dict[str, Any]:
    result = simulate(arguments)
    assert result is not None, f"{arguments}\n{nvlsim(arguments).stderr}"
    return result


def figures_of(result: dict[str, Any]) -> dict[str, Any]:
    no_figures = ("host", "parameters", "notes", "outside_flow_range")
    return {key: value for key, value in result.items() if key not in no_figures}


def noted_keys(result: dict[str, Any]) -> set[str]:
    notes = [re.match(r"(.*) ha(s|ve) no effect on this run", note) for note in result["notes"]]
    return {key for note in notes if note for key in note[1].split(", ")}


@cache
def ranges() -> dict[str, str]:
    return {record["key"]: record["range"] for record in json.loads(nvlsim("params --json").stdout)}


def as_text(value: Any) -> str:
    return json.dumps(value).strip('"')


def ends_of(key: str) -> list[str]:
    """Of a range; or every choice."""
    return [word for word in re.split(r", or |, | or | to ", ranges()[key]) if word != "auto"]


def other_values(key: str, value: Any) -> list[str]:
    """The mildest first."""
    number = re.fullmatch(r"([\d.e-]+)(\w*)", as_text(value))
    scaled = []
    if number and " to " in ranges()[key] and not as_text(value).startswith("0x"):
        scaled = [f"{float(number[1]) * factor:g}{number[2]}" for factor in (2, 0.5)] if value else ["1"]
    return [other for other in dict.fromkeys([*scaled, *ends_of(key)]) if other != as_text(value)]


@cache
def unread_keys(run: str) -> dict[str, bool]:
    """For each key that the run accepts, whether a note names it."""
    settings = {key: as_text(value) for key, value in result_of(run)["parameters"].items()}
    while True:
        arguments = run + "".join(f" --set {key}={value}" for key, value in settings.items())
        refused = re.search(r"(\S+) has no effect on (?!this run)", nvlsim(f"{arguments} --dry-run").stderr)
        if not refused:
            noted = noted_keys(result_of(arguments))
            return {key: key in noted for key in settings}
        del settings[refused[1]]


class Settings(unittest.TestCase):
    def test_each_key_changes_a_result_or_is_noted(self) -> None:
        for key in ranges():
            # Only a plug-in gives link.error_process a second value.
            if key in (*VIEWS, "sim.window", "link.error_process"):
                continue
            accepting = [run for run in RUNS if key in unread_keys(run)]
            reading = [run for run in accepting if not unread_keys(run)[key]]
            with self.subTest(key):
                self.assertTrue(accepting)
                self.assertTrue(not reading or self.changes_any(key, reading))

    def changes_any(self, key: str, runs: list[str]) -> bool:
        for attempt in range(4):
            for run in runs:
                for value in other_values(key, result_of(run)["parameters"][key])[attempt : attempt + 1]:
                    changed = simulate(f"{run} --set {key}={value}")
                    if changed and figures_of(changed) != figures_of(result_of(run)):
                        return True
        return False

    def test_a_key_that_is_noted_changes_nothing(self) -> None:
        for run in RUNS:
            choices = [
                [f" --set {key}={value}" for value in other_values(key, result_of(run)["parameters"][key])]
                for key, is_noted in unread_keys(run).items()
                if is_noted
            ]
            arguments = self.with_accepted(run, [settings for settings in choices if settings])
            with self.subTest(arguments):
                self.assertNotEqual(arguments, run)
                self.assertEqual(figures_of(result_of(arguments)), figures_of(result_of(run)))

    def with_accepted(self, arguments: str, choices: list[list[str]]) -> str:
        """Adds one of each key's settings, if any is accepted. Most are, so many are tried at once."""
        tried = arguments + "".join(settings[0] for settings in choices)
        if self.is_accepted(tried):
            return tried
        if half := len(choices) // 2:
            return self.with_accepted(self.with_accepted(arguments, choices[:half]), choices[half:])
        return self.with_accepted(arguments, [choices[0][1:]]) if choices[0][1:] else arguments

    def is_accepted(self, arguments: str) -> bool:
        return nvlsim(f"{arguments} --dry-run").returncode == 0

    def test_the_keys_of_views_change_a_view_and_the_window_nothing(self) -> None:
        def exported(setting: str) -> str:
            nvlsim(f"{RUNS[11]} {setting} --out viewed.json")
            return nvlsim("counters export viewed.json").stdout

        for key in VIEWS:
            self.assertNotEqual(exported(f"--set {key}={ends_of(key)[-1]}"), exported(""), key)
        for run in RUNS:
            self.assertEqual(figures_of(result_of(f"{run} --set sim.window=7ns")), figures_of(result_of(run)))

    def test_a_healthy_job_completes_at_each_end_of_a_range_or_is_refused_with_the_key(self) -> None:
        run = "bench all_reduce -b 8K --system three.toml"
        for key in unread_keys(run):
            # Noise is a fault.
            for value in ends_of(key) if key not in ("link.ber", "link.length_m") else []:
                done = nvlsim(f"{run} --set {key}={value}")
                with self.subTest(f"{key}={value}"):
                    self.assertIn(done.returncode, (0, BAD_INPUT), done.stdout)
                    self.assertTrue(done.returncode == 0 or key in done.stderr, done.stderr)


if __name__ == "__main__":
    unittest.main()
