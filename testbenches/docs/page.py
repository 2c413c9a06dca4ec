"""What a page of the manual shows and refers to. docs/extending.md gives the rules that a page follows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$", re.M | re.S)
GENERATED = re.compile(r"^<!-- (?P<command>nvlsim [^\n]*) -->\n\n(?P<output>.*?)\n<!-- end -->$", re.M | re.S)
PROMPT = re.compile(r"^\$ (?P<command>(?:.*\\\n)*.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.M)
FILE_NAME = re.compile(r"(?:#|//) ([\w-]+\.(?:toml|csv|cpp))[:\n]")
PROJECT_PATH = re.compile(
    r"(?<![\w/.-])(?:docs|models|rtl_stubs|scripts|testbenches|traces)/[\w./*-]*[\w/*]",
)


@dataclass
class Command:
    """A shell command, and the output that the page quotes from offset `start` on."""

    text: str
    comment: str
    output: str
    start: int

    @property
    def status(self) -> int:
        stated = re.search(r"exits with (\d)", self.comment)
        return int(stated[1]) if stated else 0

    @property
    def is_dry_run(self) -> bool:
        return self.comment.startswith(("takes ", "needs "))

    @property
    def is_abridged(self) -> bool:
        return re.search(r"(^| )\.\.\.$", self.output, re.M) is not None

    def quotes(self, printed: str) -> bool:
        """A line `...` stands for any lines, and ` ...` at the end of a line for its rest."""
        lines = (re.escape(line.rstrip()) + "\n" for line in self.output.splitlines())
        pattern = re.sub(r"(?m)^(\\\.){3}\n", r"(?:.*\n)*", "".join(lines))
        pattern = re.sub(r"(?m)\\ (\\\.){3}$", " .*", pattern)
        return not self.output or re.fullmatch(pattern, without_trailing_blanks(printed)) is not None


@dataclass
class Block:
    """Fenced text other than commands with their output."""

    language: str
    text: str
    start: int

    @property
    def file_name(self) -> str | None:
        name = FILE_NAME.match(self.text)
        return name[1] if name else None


def without_trailing_blanks(text: str) -> str:
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


def steps(page: str) -> list[Command | Block]:
    def command(match: re.Match[str]) -> Command:
        text, _, comment = match["command"].partition("  # ")
        return Command(text.rstrip(), comment, match["output"], match.start("output"))

    found: list[Command | Block] = [command(match) for match in GENERATED.finditer(page)]
    for block in BLOCK.finditer(page):
        if block["language"] == "console" and block["body"].startswith("$ "):
            found += map(command, PROMPT.finditer(page, *block.span("body")))
        else:
            found.append(Block(block["language"], block["body"], block.start("body")))
    return sorted(found, key=lambda step: step.start)


def links(page: str) -> Iterator[str]:
    """Those within the project."""
    return (target for target in re.findall(r"\]\(([^)]+)\)", BLOCK.sub("", page)) if "://" not in target)


def anchors(page: str) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def project_paths(page: str) -> set[str]:
    return set(PROJECT_PATH.findall(page))
