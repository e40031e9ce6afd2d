"""Times copies, casts and arithmetic over many shapes, beside NumPy, PyTorch, Eigen and the best plain copy."""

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
from operands import FACTOR, Array, Operands, View, describe

BEYOND_THE_CACHE = 128 * MIB  # bytes read plus written
LEVEL = 0.9  # of a peer's rate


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
        return (self.of_copy is not None and self.of_copy < self.goal) or self.best_peer()[1] < LEVEL

    def __str__(self) -> str:
        share = "" if self.of_copy is None else f"{self.of_copy:.0%} of copy"
        peer, lead = self.best_peer()
        against = f"{lead:6.2f}x {peer}" if peer else ""
        return f"{self.group:20}{self.name:48}{self.rates['aether']:7.1f} GB/s {share:>13} {against}"


def int64s(values: tuple[int, ...]) -> "ctypes.Array[ctypes.c_int64]":
    return (ctypes.c_int64 * len(values))(*values)


def arena(size: int) -> Array:
    """Memory that every contender shares, on huge pages as NumPy's own large arrays are."""
    mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    mapping.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(mapping, np.uint8)


def interpreted(body: Callable[[], object]) -> float:
    calls = 1
    while (first := timeit.timeit(body, number=calls)) < 2e-3:
        calls *= 2
    return min(first, *timeit.repeat(body, number=calls, repeat=2)) / calls


def with_numpy(operands: Operands) -> Callable[[], object]:
    dst, src, others = operands.dst, operands.src, operands.others
    if operands.work == "add-scaled":
        return lambda: np.add(others[0], np.multiply(src, src.dtype.type(FACTOR), out=dst), out=dst)
    if operands.work == "normalise":
        return lambda: np.add(src * others[0], others[1], out=dst, casting="unsafe")
    return lambda: np.copyto(dst, src, casting="unsafe")


def with_torch(operands: Operands) -> list[Callable[[], object]]:
    """The ways that PyTorch has; the fastest counts."""
    import torch

    def tensor(array: Array) -> Any:
        if array.dtype.kind != "V":
            return torch.from_numpy(array)
        return torch.from_numpy(array.view(f"u{array.itemsize}")).view(getattr(torch, array.dtype.name))

    dst, src, *others = map(tensor, operands.all())
    if operands.work == "add-scaled":
        lacks_arithmetic = operands.dst.dtype.kind == "u" and operands.dst.itemsize > 1
        return [] if lacks_arithmetic else [lambda: torch.add(others[0], src, alpha=FACTOR, out=dst)]
    if operands.work == "normalise":
        scale, bias = others
        singles = torch.empty(dst.shape)
        return [
            lambda: dst.copy_(singles.copy_(src).mul_(scale).add_(bias)),
            lambda: torch.addcmul(bias, src, scale, out=dst),
        ]
    return [lambda: dst.copy_(src)]


class Sweep:
    def __init__(self, timers: Path, largest: int, peers: list[str]) -> None:
        self.native = ctypes.CDLL(str(timers))
        for timer in (self.native.time_ours, self.native.time_eigen, self.native.time_best_copy):
            timer.restype = ctypes.c_double
        self.source, self.target, self.other = (arena(2 * largest) for _ in range(3))
        self.peers = peers
        self.filled_as = ("", 0)

    def fill(self, dtype: str, size: int) -> None:
        if self.filled_as[0] != dtype or self.filled_as[1] < size:
            values = self.source[: min(2 * size + 4096, len(self.source)) // 16 * 16].view(dtype)
            values[:] = np.resize(np.random.default_rng(0).integers(0, 120, 1_000_003).astype(dtype), len(values))
            self.filled_as = (dtype, size * 5 // 4)

    def time_peers(self, case: Case, operands: Operands, views: "ctypes.Array[View]") -> dict[str, float]:
        seconds = {}
        if "numpy" in self.peers:
            seconds["NumPy"] = interpreted(with_numpy(operands))
        if "eigen" in self.peers and case.padding == 0 and not case.repeated:
            seconds["Eigen"] = self.native.time_eigen(views, len(views), int64s(case.shape), int64s(case.order))
        if "torch" in self.peers:
            import torch

            torch.set_num_threads(self.native.aether_thread_count())
            seconds["PyTorch"] = min(map(interpreted, with_torch(operands)), default=0)
            time.sleep(0.05)  # its threads spin for a while
        return {name: value for name, value in seconds.items() if value > 0}

    def run(self, case: Case) -> Result:
        operands = Operands.of(case, self.target, self.source, self.other)
        self.fill(case.src_type, operands.src.nbytes)
        if case.work == "add-scaled":
            operands.others[0][...] = 5
        operands.dst[...] = 0
        views = (View * len(operands.all()))(*map(describe, operands.all()))
        seconds = {"aether": self.native.time_ours(views, len(views))}
        if not np.array_equal(operands.dst, operands.expected()):
            sys.exit(f"{case.group}, {case.name}: wrong result")
        traffic, of_copy = operands.traffic(), None
        if traffic >= BEYOND_THE_CACHE:
            ends = (ctypes.c_void_p(memory.ctypes.data) for memory in (self.target, self.source))
            of_copy = self.native.time_best_copy(*ends, ctypes.c_size_t(traffic // 2)) / seconds["aether"]
        seconds |= self.time_peers(case, operands, views)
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
    # The hard permutations shrink only to about 5 MiB.
    sweep = Sweep(args.timers, max(args.mib, args.largest_mib, 8) * MIB, args.peers.split(","))
    results = []
    for number, case in enumerate(cases, 1):
        results.append(sweep.run(case))
        print(f"[{number:3}/{len(cases)}] {results[-1]}{'  MISS' if results[-1].misses() else ''}", flush=True)
    if args.json:
        args.json.write_text(json.dumps([asdict(result) for result in results]))


if __name__ == "__main__":
    main()
