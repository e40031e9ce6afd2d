"""Checks the manual's links, its samples, and what it says that aether.h includes.

A block of code follows a link to the file that it is quoted from, and CI builds or runs those files. The README's
sample gathers lines from all over its file, with comments of its own.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def squeezed(text: str) -> str:
    return "".join(text.split())


def prose(text: str) -> str:
    """A lambda in a sample would look like a link."""
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose(page.read_text())):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page.name} links to {path}#{anchor}, which does not exist"


def false_quotes(page: Path) -> Iterator[str]:
    text = page.read_text()
    for block in re.finditer(r"```(?:c|cpp|rust|cmake|python)\n(.*?)```", text, re.DOTALL):
        links = re.findall(r"\]\(([^)#:]+)\)", prose(text[: block.start()]))
        source = page.parent / [link for link in links if not link.endswith(".md")][-1]
        quotes = re.sub("//.*", "", block[1]).splitlines() if page.name == "README.md" else [block[1]]
        if any(squeezed(quote) not in squeezed(source.read_text()) for quote in quotes):
            yield f"{page.name} has a sample that is not in {source.name}"


def false_marks() -> Iterator[str]:
    included = subprocess.check_output(
        ["g++", "-std=c++20", "-MM", "-Iinclude", "include/aether/aether.h"], cwd=ROOT, text=True
    )
    cells = re.findall(r"^\| ([^|]*\.h\*?) \|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    for entry in ", ".join(cells).split(", "):
        header = "include/aether/" + entry.rstrip("*")
        if not (ROOT / header).exists() or (header in included.split()) != entry.endswith("*"):
            yield f"api.md is wrong about {entry}"


problems = [*false_marks(), *(problem for page in PAGES for problem in (*broken_links(page), *false_quotes(page)))]
if problems:
    sys.exit("\n".join(problems))
