"""Times checkpoints beside h5py, in turn. The targets are h5py's time, and 100 MiB beyond the batch on each process.

Both write the same columns with checksums to a new file, sync it, and rename it over the old one. Both load from the
page cache into new memory, and verify. h5py's arrays are samples first already. It has two ways, and the faster counts:
HDF5's Fletcher-32 in chunks of 4 MiB at most, and zlib's CRC-32 in an attribute, as in our files.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
WAYS = ("fletcher32", "crc32")

Columns = dict[str, NDArray[Any]]


def make_columns(samples: int) -> Columns:
    ids = np.arange(samples, dtype="i4")
    vectors = np.repeat(ids[:, None], 3, axis=1)
    return {"position": vectors.astype("f8"), "velocity": vectors.astype("f4"), "id": ids, "kind": ids.astype("u1")}


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def h5py_save(path: Path, columns: Columns, way: str) -> float:
    start = time.perf_counter()
    draft = path.with_suffix(".draft")
    with h5py.File(draft, "w") as file:
        for name, values in columns.items():
            if way == "crc32":
                file.create_dataset(name, data=values).attrs["crc32"] = zlib.crc32(values.data)
            else:
                chunks = (min(len(values), 1 << 17), *values.shape[1:])
                file.create_dataset(name, data=values, chunks=chunks, fletcher32=True)
    sync(draft)
    draft.replace(path)
    sync(path.parent)
    return time.perf_counter() - start


def h5py_load(path: Path) -> float:
    start = time.perf_counter()
    with h5py.File(path) as file:
        columns = {name: dataset[...] for name, dataset in file.items()}
        for name, values in columns.items():
            if "crc32" in file[name].attrs and zlib.crc32(values.data) != file[name].attrs["crc32"]:
                raise SystemExit(f"{name} is damaged")
    return time.perf_counter() - start


def compare(programs: dict[str, tuple[str, int]], samples: int, rounds: int, folder: Path) -> None:
    columns = make_columns(samples)
    seconds: dict[tuple[str, str], list[float]] = defaultdict(list)
    memory: dict[tuple[str, str], float] = defaultdict(float)
    for _ in range(rounds):
        for way in WAYS:
            seconds[way, "save"].append(h5py_save(folder / "state.h5", columns, way))
            seconds[way, "load"].append(h5py_load(folder / "state.h5"))
        for label, (program, processes) in programs.items():
            for job in ("save", "load"):
                launch = [str(HERE / "../ctest/mpi/run.sh"), "mpiexec", str(processes), "--bind-to", "none"]
                output = subprocess.check_output([*launch, program, job, str(folder / "state.h5"), str(samples)])
                taken, beyond = map(float, output.split())
                seconds[label, job].append(taken)
                memory[label, job] = max(memory[label, job], beyond)

    for job in ("save", "load"):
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
    parser.add_argument("--rounds", type=int, default=5)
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
