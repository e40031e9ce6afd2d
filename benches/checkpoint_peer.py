"""What checkpoint.c does, in h5py. It prints the seconds. Usage: checkpoint_peer.py WAY save|load FILE SAMPLES

The arrays are samples first already. WAY is fletcher32, for HDF5's own checksum in chunks of 4 MiB at most, or crc32,
for zlib's in an attribute, as in our files.
"""

import os
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]


def make_columns(samples: int) -> Columns:
    ids = np.arange(samples, dtype="i4")
    vectors = np.repeat(ids[:, None], 3, axis=1)
    return {"position": vectors.astype("f8"), "velocity": vectors.astype("f4"), "id": ids, "kind": ids.astype("u1")}


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def save(path: Path, columns: Columns, way: str) -> None:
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


def load(path: Path) -> Columns:
    with h5py.File(path) as file:
        columns = {name: dataset[...] for name, dataset in file.items()}
        for name, values in columns.items():
            if "crc32" in file[name].attrs and zlib.crc32(values.data) != file[name].attrs["crc32"]:
                raise SystemExit(f"{name} is damaged")
    return columns


def least_seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        del result
    return min(times)


def main() -> None:
    way, job, name, samples = sys.argv[1:]
    if job == "save":
        columns = make_columns(int(samples))
        print(least_seconds(lambda: save(Path(name), columns, way)))
    else:
        print(least_seconds(lambda: load(Path(name))))


if __name__ == "__main__":
    main()
