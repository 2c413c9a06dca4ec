#!/usr/bin/env python3
"""Holds a build to the results in figures.jsonl, to another build's, or to its own on other threads."""

import argparse
import json
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from random_runs import draw_run

STORED = Path(__file__).with_name("figures.jsonl")
STORED_RUNS = 60
BAD_INPUT = 2


def simulate(program: Path, arguments: str) -> dict[str, Any]:
    done = subprocess.run([program, *shlex.split(arguments), "--json"], capture_output=True, text=True)
    if done.returncode == BAD_INPUT or not done.stdout:
        sys.exit(f"{program} {arguments}\n{done.stderr}")
    result: dict[str, Any] = json.loads(done.stdout)
    del result["host"]
    return result


def figures_of(result: dict[str, Any]) -> dict[str, Any]:
    """Few enough to store, and one flit sent at another time moves some of them."""
    totals: Counter[str] = Counter()
    for port in result["ports"]:
        for name, value in port["truth"].items():
            totals[name] += sum(value) if isinstance(value, list) else value
    return {
        "status": result["status"],
        "sim_time_us": result["sim_time_us"],
        "mean_latency_ns": result["traffic"]["latency_ns"]["mean"],
        **{name: total for name, total in totals.items() if total != 0},
    }


def differences(expected: dict[str, Any], found: dict[str, Any]) -> list[str]:
    """What a later build adds is no difference."""
    return [
        f"{key}: {value!s:.60} became {found.get(key)!s:.60}"
        for key, value in expected.items()
        if found.get(key) != value
    ]


def against_stored(program: Path) -> Iterator[tuple[str, list[str]]]:
    for line in STORED.read_text().splitlines():
        figures = json.loads(line)
        arguments = figures.pop("arguments")
        yield arguments, differences(figures, figures_of(simulate(program, arguments)))


def against_build(program: Path, other: Path, runs: int) -> Iterator[tuple[str, list[str]]]:
    for arguments in map(draw_run, range(runs)):
        expected, found = simulate(other, arguments), simulate(program, arguments)
        found["parameters"] = {key: found["parameters"].get(key) for key in expected["parameters"]}
        yield arguments, differences(expected, found)


def against_threads(program: Path, counts: list[int], runs: int) -> Iterator[tuple[str, list[str]]]:
    for arguments in map(draw_run, range(runs)):
        expected, *others = (simulate(program, f"{arguments} --threads {count}") for count in counts)
        yield arguments, [line for found in others for line in differences(expected, found)]


def store(program: Path) -> None:
    records = [
        {"arguments": arguments, **figures_of(simulate(program, arguments))}
        for arguments in map(draw_run, range(STORED_RUNS))
    ]
    STORED.write_text("".join(json.dumps(record) + "\n" for record in records))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--against", type=Path, metavar="OTHER", help="compare whole results with a build")
    action.add_argument("--threads", type=int, nargs="+", metavar="N", help="compare whole results on each")
    action.add_argument("--store", action="store_true", help="after the model has rightly changed")
    parser.add_argument("--runs", type=int, default=300, help="for --against and --threads")
    options = parser.parse_args()
    if options.store:
        store(options.program)
        return 0

    if options.against:
        comparisons = list(against_build(options.program, options.against, options.runs))
    elif options.threads:
        comparisons = list(against_threads(options.program, options.threads, options.runs))
    else:
        comparisons = list(against_stored(options.program))
    changed = [(arguments, found) for arguments, found in comparisons if found]
    for arguments, found in changed:
        print(f"nvlsim {arguments}", *found, sep="\n  ")
    print(f"{len(changed)} of {len(comparisons)} results differ")
    return 1 if changed or not comparisons else 0


if __name__ == "__main__":
    sys.exit(main())
