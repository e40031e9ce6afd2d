"""Fails if files of the engine, or of the modules around it, import each other in a circle."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SRC = Path(__file__).resolve().parent.parent / "src"
MODULES = ["threads", "engine", "storage", "batch", "compat"]
USE = re.compile(r"^(?:pub\S* )?use ([\w:]+)(?:\{([^;]*)\})?;", re.MULTILINE)


def file_of(path: str, importer: Path) -> Path | None:
    """The file of the innermost module on a path, if that is in this crate."""
    module = importer.parent if importer.name == "mod.rs" else importer.with_suffix("")
    found = None
    for name in path.split("::"):
        module = {"crate": SRC, "super": module.parent}.get(name, module / name)
        found = next((file for file in (module.with_suffix(".rs"), module / "mod.rs") if file.exists()), found)
    return found


def imports_of(file: Path) -> Iterator[Path]:
    for prefix, group in USE.findall(file.read_text()):
        for name in group.split(","):
            imported = file_of(prefix + name.strip(), file)
            if imported and imported != file:
                yield imported


def main() -> None:
    files = [file for module in MODULES for file in (SRC / module).rglob("*.rs") if file.parent.name != "tests"]
    try:
        graphlib.TopologicalSorter({file: set(imports_of(file)) for file in files}).prepare()
    except graphlib.CycleError as error:
        sys.exit("a circle of imports: " + ", ".join(str(file.relative_to(SRC)) for file in error.args[1]))


if __name__ == "__main__":
    main()
