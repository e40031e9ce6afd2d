"""Times checkpoints beside h5py, in turn. The targets are h5py's time, and 100 MiB beyond the batch on each process.

Both write the same columns with checksums to a new file, sync it, and rename it over the old one. Both load from the
page cache into new memory, and verify. The faster of h5py's two ways counts. Each side has a process of its own, and
gives the best of three tries, since a virtual machine can take seconds to fetch back the pages that it had free.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
WAYS = ("fletcher32", "crc32")
JOBS = ("save", "load")


def compare(programs: dict[str, tuple[str, int]], samples: int, rounds: int, folder: Path) -> None:
    operands = [str(folder / "state.h5"), str(samples)]
    seconds: dict[tuple[str, str], list[float]] = defaultdict(list)
    memory: dict[tuple[str, str], float] = defaultdict(float)
    for _ in range(rounds):
        for way in WAYS:
            for job in JOBS:
                output = subprocess.check_output([sys.executable, HERE / "checkpoint_peer.py", way, job, *operands])
                seconds[way, job].append(float(output))
        for label, (program, processes) in programs.items():
            launch = [str(HERE / "../ctest/mpi/run.sh"), "mpiexec", str(processes), "--bind-to", "none"]
            for job in JOBS:
                output = subprocess.check_output([*launch, program, job, *operands])
                taken, beyond = map(float, output.split())
                seconds[label, job].append(taken)
                memory[label, job] = max(memory[label, job], beyond)

    for job in JOBS:
        peers = {way: statistics.median(seconds[way, job]) for way in WAYS}
        print(f"{job} {samples}: h5py takes", ", ".join(f"{taken:.3f} s with {way}" for way, taken in peers.items()))
        for label in programs:
            taken = statistics.median(seconds[label, job])
            ratio = taken / min(peers.values())
            verdict = "" if ratio <= 1 and memory[label, job] < 100 else "  MISSED"
            print(
                f"  {label}: {taken:.3f} s, {ratio:.2f} of h5py's, {memory[label, job]:.0f} MiB beyond{verdict}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the programs; the files are written there too")
    parser.add_argument("--samples", type=int, nargs="+", default=[4_000_000, 40_000_000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    serial = str(options.folder / "checkpoint_bench")
    programs = {
        "one process": (serial, 1),
        "two, serial HDF5": (serial, 2),
        "two, parallel HDF5": (str(options.folder / "parallel_checkpoint_bench"), 2),
    }
    for samples in options.samples:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            compare(programs, samples, options.rounds, Path(folder))


if __name__ == "__main__":
    main()
