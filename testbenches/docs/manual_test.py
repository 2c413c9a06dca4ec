#!/usr/bin/env python3
"""The manual as a whole, and the checker of its pages. Usage: manual_test.py NVLSIM"""

import re
import sys
import tempfile
import unittest
from pathlib import Path

import page
from check_page import PROJECT, problems

PAGES = {f"docs/{path.name}" for path in PROJECT.glob("docs/*.md")}


def console(*lines: str) -> str:
    return "\n".join(["```console", *lines, "```\n"])


class Manual(unittest.TestCase):
    def test_the_readme_lists_every_page(self) -> None:
        self.assertEqual(PAGES - set(page.links((PROJECT / "README.md").read_text())), set())

    def test_the_pages_that_the_code_names_exist(self) -> None:
        named = {
            name
            for folder in ("cmake", "models", "rtl_stubs", "scripts", "testbenches", "traces")
            for path in (PROJECT / folder).rglob("*")
            if path.is_file()
            for name in re.findall(r"\bdocs/[\w-]+\.md", path.read_text(errors="replace"))
        }
        self.assertIn("docs/faults.md", named)
        self.assertEqual(named - PAGES, set())


class Checker(unittest.TestCase):
    def setUp(self) -> None:
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "page.md"

    def check(self, text: str, update: bool = False) -> str:
        self.path.write_text(text)
        return "\n".join(problems(self.path, Path(sys.argv[1]), update))

    def test_a_sound_page_passes(self) -> None:
        text = (
            "# A `title`, here\n[up](#a-title-here) traces/dying-link.toml\n"
            '```toml\n# mine.toml\nextends = "pair"\n```\n'
        ) + console(
            "$ nvlsim topo \\",
            "    --system mine.toml",
            "...",
            "both ways ...",
            "...",
            "$ nvlsim frob  # exits with 2",
            "nvlsim: unknown ...",
            "$ nvlsim traffic uniform --duration 1h  # takes years",
        )
        self.assertEqual(self.check(text), "")

    def test_each_rule_fires(self) -> None:
        for text, complaint in [
            (console("$ nvlsim frob"), "exits with 2, not 0"),
            (console("$ nvlsim frob | cat"), "exits with 2, not 0"),
            (console("$ nvlsim systems  # exits with 1"), "exits with 0, not 1"),
            (console("$ nvlsim traffic frob  # takes an hour"), "exits with 2, not 0"),
            (console("$ seq 3", "1", "2"), "+3"),
            (console("$ seq 3", "2", "..."), "+1"),
            (console("$ seq 3", "...", "3", "...", "1"), "the program"),
            (console("$ echo 105 us", "1.5 ..."), "+105 us"),
            ("<!-- nvlsim systems -->\n\nstale\n\n<!-- end -->\n", "-stale"),
            ("```sh\nX=1 nvlsim systems\n```\n", "in a console block"),
            (console("nvlsim systems"), "in a console block"),
            ("```toml\n# unread.toml\n```\n", "a command that reads it"),
            ("[there](gone.md)", "leads nowhere"),
            ("# Here\n[there](#there)", "leads nowhere"),
            ("`scripts/gone.sh`", "has no scripts/gone.sh"),
        ]:
            with self.subTest(text):
                self.assertIn(complaint, self.check(text))

    def test_update_rewrites_only_what_is_quoted_whole(self) -> None:
        abridged = ("$ seq 2", "7", "...")
        self.assertIn("-7", self.check(console("$ seq 2", "7", *abridged, "$ seq 1", "7", "8"), update=True))
        self.assertEqual(self.path.read_text(), console("$ seq 2", "1", "2", *abridged, "$ seq 1", "1"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
