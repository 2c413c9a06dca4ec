#!/usr/bin/env python3
"""Holds a page of the manual to the program: runs its commands in order, and follows its links."""

import argparse
import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import page
from page import Block, Command

PROJECT = Path(__file__).resolve().parents[2]
EXAMPLES = PROJECT / "testbenches/examples"
MOST_EXAMPLE_LINES = 119
BAD_INPUT = 2
CALLS_NVLSIM = re.compile(r"(^|[$|&;] )\s*(\w+=\S+ )*(build/bin/)?nvlsim [\w-]", re.M)


class Checkout:
    """A scratch folder that looks like a built checkout, in which scripts/run.sh finds nothing to do."""

    def __init__(self, folder: Path, program: Path) -> None:
        self.folder = folder
        do_nothing = Path(str(shutil.which("true")))
        for name, target in {
            "traces": PROJECT / "traces",
            "scripts/run.sh": PROJECT / "scripts/run.sh",
            "scripts/setup.sh": do_nothing,
            "build/bin/cmake": do_nothing,
            "build/bin/nvlsim": program.resolve(),
            **{
                built.name.removesuffix("_example"): built
                for built in program.resolve().parent.glob("*_example")
            },
        }.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(target)

    def run(self, command: Command) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", command.text + (" --dry-run" if command.is_dry_run else "")],
            cwd=self.folder,
            env=os.environ
            | {"PATH": f"{self.folder}/build/bin:{os.environ['PATH']}", "CPATH": f"{PROJECT}/models/include"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )


def unchecked_blocks(text: str) -> Iterator[str]:
    steps = page.steps(text)
    commands = [step for step in steps if isinstance(step, Command)]
    for block in (step for step in steps if isinstance(step, Block)):
        later = " ".join(command.text for command in commands if command.start > block.start)
        if CALLS_NVLSIM.search(block.text):
            yield f"a command must stand after '$ ' in a console block:\n{block.text}"
        elif block.language in ("toml", "csv") and not (block.file_name and block.file_name in later):
            yield f"a file needs its name in a first comment, and a command that reads it:\n{block.text}"
        elif block.language == "cpp" and block.file_name:
            if block.text != (EXAMPLES / block.file_name).read_text():
                yield f"{block.file_name} is not as in {EXAMPLES.relative_to(PROJECT)}"
            if block.text.count("\n") > MOST_EXAMPLE_LINES:
                yield f"{block.file_name} is too long for an example"


def broken_references(path: Path, text: str) -> Iterator[str]:
    for link in page.links(text):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in page.anchors(target.read_text())):
            yield f"the link to {link} leads nowhere"
    for name in sorted(page.project_paths(text)):
        if not any(PROJECT.glob(name)):
            yield f"the project has no {name}"


def failed_commands(path: Path, text: str, checkout: Checkout, update: bool) -> Iterator[str]:
    growth = 0
    for step in page.steps(text):
        if isinstance(step, Block):
            if step.file_name:
                (checkout.folder / step.file_name).write_text(step.text)
            continue
        done = checkout.run(step)
        printed = page.without_trailing_blanks(done.stderr if step.status == BAD_INPUT else done.stdout)
        if done.returncode != step.status:
            yield f"$ {step.text}\nexits with {done.returncode}, not {step.status}:\n{done.stderr}"
        elif step.quotes(printed):
            continue
        elif update and not step.is_abridged:
            start = step.start + growth
            text = text[:start] + printed + text[start + len(step.output) :]
            growth += len(printed) - len(step.output)
            path.write_text(text)
        else:
            lines = (step.output.splitlines(True), printed.splitlines(True))
            yield f"$ {step.text}\n{''.join(difflib.unified_diff(*lines, 'the page', 'the program'))}"


def problems(path: Path, program: Path, update: bool = False) -> list[str]:
    text = path.read_text()
    with tempfile.TemporaryDirectory() as folder:
        return [
            *unchecked_blocks(text),
            *broken_references(path, text),
            *failed_commands(path, text, Checkout(Path(folder), program), update),
        ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--program", type=Path, default=PROJECT / "build/bin/nvlsim")
    parser.add_argument("--update", action="store_true", help="rewrite the output that a page quotes whole")
    options = parser.parse_args()
    found = [
        f"{path}: {problem}"
        for path in options.pages
        for problem in problems(path, options.program, options.update)
    ]
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
