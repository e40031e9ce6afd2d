"""Checks that the reference names every C function, and that every sample in the docs is a quote.

A C, C++ or Rust block follows a link to the file that it is quoted from. CI builds those files.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def squeezed(text: str) -> str:
    return "".join(text.split())


def prose(text: str) -> str:
    """A lambda in a sample would look like a link."""
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def problems() -> list[str]:
    headers = (ROOT / "include/aether/c_api.h").read_text() + (ROOT / "include/aether/mpi.h").read_text()
    functions = set(re.findall(r"^[a-z].*?\b(aether_[a-z_]*[a-z])\(", headers, re.MULTILINE))
    named = set(re.findall(r"`(aether_[a-z_]+)", (ROOT / "docs/c-api.md").read_text()))
    found = [f"docs/c-api.md lacks {name}" for name in sorted(functions - named)]
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = page.read_text()
        for target in re.findall(r"\]\(([^)#:]+)[#)]", prose(text)):
            if not (page.parent / target).exists():
                found.append(f"{page.name} links to {target}, which does not exist")
        for block in re.finditer(r"```(?:c|cpp|rust)\n(.*?)```", text, re.DOTALL):
            source = page.parent / re.findall(r"\]\(([^)#:]+)\)", prose(text[: block.start()]))[-1]
            if squeezed(block[1]) not in squeezed(source.read_text()):
                found.append(f"{page.name} has a sample that is not in {source.name}")
    return found


if report := problems():
    sys.exit("\n".join(report))
