"""Times the melt beside LAMMPS, with one thread for each process. They take turns, and must end on the same energies.

LAMMPS's Comm time includes waiting for a slower neighbour, so its quickest process is compared with our slowest. It
leaves out the first exchange and the first ghosts, for which the arrays grow. Ours are shown apart, as the setup.
"""

import argparse
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
# For each column of the table, the spans that it adds up.
JOBS = {"redistribute": ["redistribute"], "make ghosts": ["ghosts"], "update": ["halo_start", "halo_finish"]}

Seconds = dict[str, float]


def run(processes: int, command: list[str]) -> tuple[str, float]:
    """What a program prints, and the seconds that it takes."""
    launch = [str(HERE / "../ctest/mpi/run.sh"), "mpiexec", str(processes)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "AETHER_NUM_THREADS": "1"}
    start = time.perf_counter()
    output = subprocess.check_output(launch + command, env=one_thread, text=True)
    return output, time.perf_counter() - start


def find(pattern: str, output: str) -> list[float]:
    match = re.search(pattern, output, re.MULTILINE)
    if match is None:
        raise SystemExit(f"nothing matches {pattern} in:\n{output}")
    return [float(group) for group in match.groups()]


def one_round(program: str, processes: int, cubes: int, steps: int) -> Seconds:
    ours, our_run = run(processes, [program, *[str(cubes)] * 3, str(steps)])
    variables = f"-var nx {cubes} -var ny {cubes} -var nz {cubes} -var steps {steps}".split()
    theirs, their_run = run(processes, ["lmp", "-log", "none", "-in", str(HERE / "melt.lammps"), *variables])
    energies = rf"^ *{steps} +(\S+) +(\S+) *$"
    if any(abs(one - other) > 1e-8 for one, other in zip(find(energies, ours), find(energies, theirs), strict=True)):
        raise SystemExit(f"the energies differ:\n{ours}\n{theirs}")

    slowest: Seconds = {}
    for span, total in re.findall(r"^seconds (\w+) (\S+)$", ours, re.MULTILINE):
        slowest[span] = max(slowest.get(span, 0), float(total))
    seconds = {job: sum(slowest[span] for span in spans) for job, spans in JOBS.items()}
    seconds["all three"] = sum(seconds.values())
    (seconds["LAMMPS Comm"],) = find(r"^Comm +\| (\S+)", theirs)
    seconds["ratio"] = seconds["all three"] / seconds["LAMMPS Comm"]
    setup = slowest["first_redistribute"] + slowest["first_ghosts"]
    return seconds | {"setup": setup, "whole run": our_run, "LAMMPS run": their_run}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="melt_bench")
    parser.add_argument("--cubes", type=int, default=40, help="along each axis; a cube has four atoms")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{4 * options.cubes**3} atoms, {options.steps} steps: median seconds. The ratio's target is 1.")
    for processes in (1, 2):
        rounds = [one_round(options.program, processes, options.cubes, options.steps) for _ in range(options.rounds)]
        medians = [f"{name} {statistics.median(each[name] for each in rounds):.3f}" for name in rounds[0]]
        print(f"on {processes}: {', '.join(medians)}", flush=True)


if __name__ == "__main__":
    main()
