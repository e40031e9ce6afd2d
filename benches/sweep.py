"""Times copies over many shapes, beside NumPy, PyTorch, Eigen and the machine's best plain copy, and verifies each."""

import argparse
import ctypes
import json
import math
import mmap
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cases import MIB, Case, every_case
from numpy.typing import NDArray

Array = NDArray[Any]
BEYOND_THE_CACHE = 128 * MIB  # bytes read plus written


class DType(ctypes.Structure):
    _fields_ = (("code", ctypes.c_uint8), ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16))


class Operand(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("dtype", DType), ("strides", ctypes.POINTER(ctypes.c_int64)))


@dataclass
class Result:
    group: str
    name: str
    traffic: int
    goal: float
    of_copy: float | None  # our rate over the best threaded copy's, beyond the cache
    rates: dict[str, float]  # GB/s, read plus written

    def best_peer(self) -> tuple[str, float]:
        peers = {name: rate for name, rate in self.rates.items() if name != "aether"}
        name = max(peers, key=lambda name: peers[name], default="")
        return name, self.rates["aether"] / peers[name] if name else math.nan

    def misses(self) -> bool:
        return (self.of_copy is not None and self.of_copy < self.goal) or self.best_peer()[1] < 1

    def __str__(self) -> str:
        share = "" if self.of_copy is None else f"{self.of_copy:.0%} of copy"
        peer, lead = self.best_peer()
        against = f"{lead:6.2f}x {peer}" if peer else ""
        return f"{self.group:20}{self.name:48}{self.rates['aether']:7.1f} GB/s {share:>13} {against}"


def int64s(values: tuple[int, ...]) -> "ctypes.Array[ctypes.c_int64]":
    return (ctypes.c_int64 * len(values))(*values)


def operand(array: Array) -> Any:
    dtype = DType({"i": 0, "u": 1, "f": 2, "c": 5}[array.dtype.kind], 8 * array.itemsize, 1)
    return ctypes.byref(Operand(array.ctypes.data, dtype, int64s(tuple(s // array.itemsize for s in array.strides))))


def arena(size: int) -> Array:
    """Memory that every contender shares, on huge pages as NumPy's own large arrays are."""
    mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    mapping.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(mapping, np.uint8)


def place(memory: Array, shape: tuple[int, ...], dtype: str, case: Case) -> Array:
    padded = (*shape[:-1], shape[-1] + case.padding)
    flat = memory.view(dtype)[case.offset :][: math.prod(padded)]
    return flat.reshape(padded)[..., : shape[-1]]


def interpreted(body: Callable[[], object]) -> float:
    calls = 1
    while (first := timeit.timeit(body, number=calls)) < 2e-3:
        calls *= 2
    return min(first, *timeit.repeat(body, number=calls, repeat=2)) / calls


class Sweep:
    def __init__(self, timers: Path, largest: int, peers: list[str]) -> None:
        self.native = ctypes.CDLL(str(timers))
        for timer in (self.native.time_ours, self.native.time_eigen, self.native.time_best_copy):
            timer.restype = ctypes.c_double
        self.source, self.target = arena(2 * largest), arena(2 * largest)
        self.peers = peers
        self.filled_as = ("", 0)

    def fill(self, dtype: str, size: int) -> None:
        if self.filled_as[0] != dtype or self.filled_as[1] < size:
            values = self.source[: min(2 * size + 4096, len(self.source)) // 16 * 16].view(dtype)
            values[:] = np.resize(np.random.default_rng(0).integers(0, 250, 1_000_003).astype(dtype), len(values))
            self.filled_as = (dtype, size * 5 // 4)

    def time_peers(self, case: Case, dst: Array, src: Array) -> dict[str, float]:
        seconds = {}
        if "numpy" in self.peers:
            seconds["NumPy"] = interpreted(lambda: np.copyto(dst, src, casting="unsafe"))
        if "eigen" in self.peers and case.padding == 0:
            shape, order = int64s(case.shape), int64s(case.order)
            seconds["Eigen"] = self.native.time_eigen(operand(dst), operand(src), dst.ndim, shape, order)
        if "torch" in self.peers:
            import torch

            torch.set_num_threads(self.native.aether_thread_count())
            to, source = torch.from_numpy(dst), torch.from_numpy(src)
            seconds["PyTorch"] = interpreted(lambda: to.copy_(source))
            time.sleep(0.05)  # its threads spin for a while
        return {name: value for name, value in seconds.items() if value > 0}

    def run(self, case: Case) -> Result:
        src = place(self.source, case.shape, case.src_type, case).transpose(case.order)
        dst = place(self.target, src.shape, case.dst_type or case.src_type, case)
        self.fill(case.src_type, src.nbytes)
        dst[...] = 0
        seconds = {"aether": self.native.time_ours(operand(dst), operand(src), dst.ndim, int64s(dst.shape))}
        if not np.array_equal(dst, src):
            sys.exit(f"{case.group}, {case.name}: wrong result")
        traffic, of_copy = src.nbytes + dst.nbytes, None
        if traffic >= BEYOND_THE_CACHE:
            ends = (ctypes.c_void_p(memory.ctypes.data) for memory in (self.target, self.source))
            of_copy = self.native.time_best_copy(*ends, ctypes.c_size_t(traffic // 2)) / seconds["aether"]
        seconds |= self.time_peers(case, dst, src)
        rates = {name: traffic / value / 1e9 for name, value in seconds.items()}
        return Result(case.group, case.name, traffic, case.goal, of_copy, rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timers", type=Path, help="the library built from timers.cpp")
    parser.add_argument("filters", nargs="*", help="run only cases whose group or name contains one of these")
    parser.add_argument("--mib", type=int, default=192, help="the size of each side of a large case")
    parser.add_argument("--largest-mib", type=int, default=1024, help="where the sweep over sizes ends")
    parser.add_argument("--peers", default="numpy,eigen,torch")
    parser.add_argument("--json", type=Path, help="where to keep the results")
    args = parser.parse_args()

    cases = every_case(args.mib * MIB, args.largest_mib * MIB)
    cases = [case for case in cases if any(part in f"{case.group}, {case.name}" for part in args.filters or [""])]
    sweep = Sweep(args.timers, max(args.mib, args.largest_mib) * MIB, args.peers.split(","))
    results = []
    for number, case in enumerate(cases, 1):
        results.append(sweep.run(case))
        print(f"[{number:3}/{len(cases)}] {results[-1]}{'  MISS' if results[-1].misses() else ''}", flush=True)
    if args.json:
        args.json.write_text(json.dumps([asdict(result) for result in results]))


if __name__ == "__main__":
    main()
