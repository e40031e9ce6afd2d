"""Sums up the sweep as a table, lists every case that misses, and draws the chart. Usage: report.py JSON CHART"""

import json
import sys
from pathlib import Path
from statistics import median

import matplotlib.pyplot as plt
from sweep import LEVEL, Result


def span(values: list[float], pattern: str) -> str:
    return " / ".join(format(pick, pattern) for pick in (min(values), median(values), max(values))) if values else "-"


def table(results: list[Result]) -> None:
    print(
        "| Group | Cases | Share of best copy: min / median / max | Below goal | Lead over best peer | Behind a peer |"
    )
    print("|---|---|---|---|---|---|")
    for group in dict.fromkeys(result.group for result in results):
        cases = [result for result in results if result.group == group]
        shares = [(case.of_copy, case.goal) for case in cases if case.of_copy is not None]
        leads = [case.best_peer()[1] for case in cases]
        below, behind = sum(share < goal for share, goal in shares), sum(lead < LEVEL for lead in leads)
        cells = (group, len(cases), span([share for share, _ in shares], ".0%"), below, span(leads, ".2f"), behind)
        print("|", " | ".join(map(str, cells)), "|")


def chart(results: list[Result], path: Path) -> None:
    groups = list(dict.fromkeys(result.group for result in results if result.group.startswith("size: ")))
    figure, panels = plt.subplots(1, len(groups), figsize=(11, 3.4), sharey=True, layout="constrained")
    for panel, group in zip(panels, groups, strict=True):
        cases = [result for result in results if result.group == group]
        for name in cases[0].rates:
            width = 2.5 if name == "aether" else 1.2
            panel.plot([case.traffic / 2 for case in cases], [case.rates[name] for case in cases], label=name, lw=width)
        panel.set(
            xscale="log", yscale="log", ylim=(1, None), title=f"{group[6:]}, float32", xlabel="bytes in the array"
        )
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("GB/s, read plus written")
    panels[0].legend()
    figure.savefig(path, dpi=90)


everything = [Result(**fields) for fields in json.loads(Path(sys.argv[1]).read_text())]
print("Below its goal, or behind a peer:", *(result for result in everything if result.misses()), "", sep="\n")
table(everything)
chart(everything, Path(sys.argv[2]))
