"""Times take, the adding put, reduce, nonzero and the sorting order beside PyTorch, and on the CPU NumPy.

Usage: indexed.py DEVICE [LARGEST]. All are called from Python, into an output that exists already if they allow it.
The target is to be no more than 10% behind the better peer.
"""

import sys
import time
from collections.abc import Callable, Iterator
from ctypes import byref, c_size_t
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from binding import check, describe, library

ASYNC, SUM, MIN = 1, 1, 2
device = sys.argv[1]
largest = int(sys.argv[2]) if len(sys.argv) > 2 else 10**8


@dataclass
class Contest:
    name: str
    ours: Callable[[], int]
    result: Any
    by_torch: Callable[[], Any]
    by_numpy: Callable[[], Callable[[], Any]]


def seconds(body: Callable[[], object]) -> float:
    """The best of five batches of at least 5 ms, or of one if that takes over a second."""
    calls, times = 1, list[float]()
    while len(times) < 5 and sum(times) < 1:
        start = time.perf_counter()
        for _ in range(calls):
            body()
        getattr(torch, device).synchronize()
        elapsed = time.perf_counter() - start
        if elapsed < 5e-3 and not times:
            calls *= 2
        else:
            times.append(elapsed)
    return min(times) / calls


def like(tensor: Any) -> Any:
    """On the CPU, in NumPy's memory, which has huge pages."""
    if device != "cpu":
        return tensor.to(device, copy=True)
    return torch.from_numpy(tensor.numpy().copy())


def take(name: str, source: Any, mode: int) -> Contest:
    indices = like(torch.randint(source.shape[mode], (source.shape[mode],)))
    ours, theirs = like(source), like(source)
    call = partial(library.aether_view_take, describe(ours), describe(source), mode, describe(indices), None, ASYNC)
    by_torch = partial(torch.index_select, source, mode, indices, out=theirs)
    # With the default mode, NumPy would work in a copy of the output.
    return Contest(
        f"take, {name}",
        call,
        ours,
        by_torch,
        lambda: partial(source.numpy().take, indices.numpy(), mode, theirs.numpy(), "wrap"),
    )


def put_add(name: str, terms: Any, cells: int) -> Contest:
    indices = like(torch.randint(cells, (len(terms),)))
    ours, theirs = like(torch.zeros(cells)), like(torch.zeros(cells))
    call = partial(library.aether_view_put_add, describe(ours), describe(terms), 0, describe(indices), None, ASYNC)
    by_torch = partial(theirs.index_add_, 0, indices, terms)
    return Contest(
        f"adding put, {name}",
        call,
        ours,
        by_torch,
        lambda: partial(np.add.at, theirs.numpy(), indices.numpy(), terms.numpy()),
    )


def reduce(name: str, op: int, source: Any, mode: int) -> Contest:
    ours = like(source.sum(mode, keepdim=True).cpu())
    theirs = like(ours)
    call = partial(library.aether_view_reduce, describe(ours), op, describe(source), None, ASYNC)
    by_torch = partial(torch.sum if op == SUM else torch.amin, source, mode, True, out=theirs)
    function = np.add if op == SUM else np.minimum
    return Contest(
        name, call, ours, by_torch, lambda: partial(function.reduce, source.numpy(), mode, None, theirs.numpy(), True)
    )


def argsort(name: str, keys: Any) -> Contest:
    order = like(torch.zeros(len(keys), dtype=torch.int64))
    call = partial(library.aether_view_argsort, describe(order), describe(keys), None, ASYNC)
    by_torch = partial(torch.argsort, keys, stable=True)
    return Contest(
        f"sorting order, {name}", call, order, by_torch, lambda: partial(keys.numpy().argsort, kind="stable")
    )


def nonzero(mask: Any) -> Contest:
    found = like(torch.zeros(int(mask.sum()), dtype=torch.int64))
    call = partial(library.aether_view_nonzero, describe(found), describe(mask), None, 0, byref(c_size_t()))
    return Contest("nonzero, half true", call, found[:, None], mask.nonzero, lambda: mask.numpy().nonzero)


def contests(count: int) -> Iterator[Contest]:
    def reals(*shape: int, dtype: Any = torch.float32) -> Any:
        return like(torch.rand(shape, dtype=dtype))

    yield take("f64", reals(count, dtype=torch.float64), 0)
    yield take("3 planes of f32", reals(3, count), 1)
    yield take("rows of 3 f32", reals(count, 3), 0)
    yield put_add("dense", reals(count), count // 10)
    yield put_add("sparse", reals(count // 10), count)
    yield reduce("sum, f32", SUM, reals(count), 0)
    yield reduce("sum, f64", SUM, reals(count, dtype=torch.float64), 0)
    yield reduce("sum, i64", SUM, like(torch.randint(1000, (count,))), 0)
    yield reduce("min, f32", MIN, reals(count), 0)
    yield reduce("sum of each of 3 planes", SUM, reals(3, count), 1)
    yield reduce("sum of rows of 3", SUM, reals(count, 3), 0)
    yield reduce("sum across 3 planes", SUM, reals(3, count), 0)
    yield nonzero(like(torch.rand(count) < 0.5))
    yield argsort("i32", like(torch.randint(2**31 - 1, (count,), dtype=torch.int32)))
    yield argsort("f64", reals(count, dtype=torch.float64))


def lead_in(contest: Contest) -> float:
    check(contest.ours())
    if not torch.allclose(
        contest.result, contest.by_torch(), rtol=1e-2 if contest.name.startswith(("sum", "adding")) else 0, atol=0
    ):
        sys.exit(f"{contest.name}: wrong result")
    peers = [contest.by_torch, contest.by_numpy()] if device == "cpu" else [contest.by_torch]
    best = min(map(seconds, peers))
    time.sleep(0.02)  # for PyTorch's threads to stop spinning
    return best / seconds(contest.ours)


def main() -> None:
    counts = [10**power for power in range(3, 9) if 10**power <= largest]
    leads: dict[str, list[float]] = {}
    for count in counts:
        for contest in contests(count):
            leads.setdefault(contest.name, []).append(lead_in(contest))
    print(f"{'lead over the better peer':28}" + "".join(f"{count:10.0e}" for count in counts))
    for name, row in leads.items():
        print(f"{name:28}" + "".join(f"{lead:10.2f}" for lead in row) + ("  MISS" if min(row) < 1 / 1.1 else ""))


main()
