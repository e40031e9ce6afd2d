"""Times the calls on views that move, order and sum, beside PyTorch, and on the CPU NumPy.

Usage: indexed.py DEVICE [LARGEST]. All are called from Python, into an output that exists already if they allow it.
The target is to be no more than 10% behind the better peer, and with segments and running sums to be ahead of NumPy.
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


def segments(name: str, op: int, source: Any, mean: int) -> Contest:
    """Along the last mode, as the cells of samples that lie at random."""
    mode, count = source.dim() - 1, source.shape[-1]
    cells = count // mean
    lengths = torch.randint(cells, (count,)).bincount(minlength=cells)
    offsets = like(torch.cat([torch.zeros(1, dtype=torch.int64), lengths.cumsum(0)]))
    ours, theirs = like(source[..., :cells].contiguous().cpu()), like(source[..., :cells].contiguous().cpu())
    operands = describe(ours), op, describe(source), mode, describe(offsets)
    call = partial(library.aether_view_reduce_segments, *operands, None, ASYNC)
    each_row = offsets.expand(*source.shape[:-1], -1).contiguous()
    by_torch = partial(torch.segment_reduce, source, "sum" if op == SUM else "min", offsets=each_row, axis=mode)
    function = np.add if op == SUM else np.minimum

    def by_numpy() -> Callable[[], Any]:
        starts = offsets[:-1].clamp(max=count - 1).numpy()  # it refuses a segment that starts at the end
        return partial(function.reduceat, source.numpy(), starts, mode, None, theirs.numpy())

    return Contest(name, call, ours, by_torch, by_numpy)


def running_sum(name: str, source: Any, mode: int) -> Contest:
    ours, theirs = like(source.cpu()), like(source.cpu())
    call = partial(library.aether_view_running_sum, describe(ours), describe(source), mode, None, ASYNC)
    by_torch = partial(torch.cumsum, source, mode, dtype=source.dtype, out=theirs)
    return Contest(
        f"sums, running, {name}",
        call,
        ours,
        by_torch,
        lambda: partial(source.numpy().cumsum, mode, theirs.numpy().dtype, theirs.numpy()),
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


def reals(*shape: int, dtype: Any = torch.float32) -> Any:
    return like(torch.rand(shape, dtype=dtype))


def contests(count: int) -> Iterator[Contest]:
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


def contests_along_a_mode(count: int) -> Iterator[Contest]:
    for mean in (2, 10, 100, 500):
        yield segments(f"sums of {mean}, f64", SUM, reals(count, dtype=torch.float64), mean)
    yield segments("sums of two halves, f64", SUM, reals(count, dtype=torch.float64), count // 2)
    yield segments("sums of 10, f32", SUM, reals(count), 10)
    yield segments("sums of 500, f32", SUM, reals(count), 500)
    yield segments("sums of 10, 3 planes of f64", SUM, reals(3, count, dtype=torch.float64), 10)
    yield segments("minima of 10, f64", MIN, reals(count, dtype=torch.float64), 10)
    yield running_sum("f64", reals(count, dtype=torch.float64), 0)
    yield running_sum("f32", reals(count), 0)
    yield running_sum("i64", like(torch.randint(1000, (count,))), 0)
    yield running_sum("i32", like(torch.randint(100, (count,), dtype=torch.int32)), 0)
    yield running_sum("3 planes", reals(3, count, dtype=torch.float64), 1)
    yield running_sum("rows of 3", reals(count, 3, dtype=torch.float64), 0)


def lead_in(contest: Contest, numpy_alone: bool) -> float:
    check(contest.ours())
    if not torch.allclose(
        contest.result, contest.by_torch(), rtol=1e-2 if contest.name.startswith(("sum", "adding")) else 0, atol=0
    ):
        sys.exit(f"{contest.name}: wrong result")
    peers = [] if numpy_alone else [contest.by_torch]
    if device == "cpu":
        peers.append(contest.by_numpy())
    best = min(map(seconds, peers))
    time.sleep(0.02)  # for PyTorch's threads to stop spinning
    return best / seconds(contest.ours)


def report(contests_of: Callable[[int], Iterator[Contest]], counts: list[int], numpy_alone: bool) -> None:
    counts = [count for count in counts if count <= largest]
    leads: dict[str, list[float]] = {}
    for count in counts:
        for contest in contests_of(count):
            leads.setdefault(contest.name, []).append(lead_in(contest, numpy_alone))
    title, target = ("lead over NumPy", 1) if numpy_alone else ("lead over the better peer", 1 / 1.1)
    print(f"{title:28}" + "".join(f"{count:10.0e}" for count in counts))
    for name, row in leads.items():
        print(f"{name:28}" + "".join(f"{lead:10.2f}" for lead in row) + ("  MISS" if min(row) < target else ""))


def main() -> None:
    report(contests, [10**power for power in range(3, 9)], numpy_alone=False)
    report(contests_along_a_mode, [1000, 100_000, 4_000_000], numpy_alone=device == "cpu")


main()
