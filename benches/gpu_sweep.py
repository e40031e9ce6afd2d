"""Times the cases of the sweep on a GPU, beside PyTorch and a device memcpy. Usage: gpu_sweep.py [DEVICE [MIB]]

With "cpu" as the device it only shows that the script works.
"""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from binding import Scalar, check, describe, library
from cases import MIB, Case, every_case

ASYNC, ADD_SCALED, FACTOR = 1, 4, 3
BEYOND_THE_CACHE = 128 * MIB  # bytes read plus written

device = sys.argv[1] if len(sys.argv) > 1 else "cuda"
size = int(sys.argv[2] if len(sys.argv) > 2 else 256) * MIB


def seconds(body: Callable[[], object]) -> float:
    """Several calls are queued for each wait, so that the wait's latency does not count."""
    calls = 5
    times = []
    for _ in range(4):
        start = time.perf_counter()
        for _ in range(calls):
            body()
        getattr(torch, device).synchronize()
        times.append(time.perf_counter() - start)
    return min(times) / calls


def random(shape: tuple[int, ...], dtype: str, padding: int = 0, offset: int = 0) -> Any:
    padded = (*shape[:-1], shape[-1] + padding)
    values = torch.randint(0, 30, (offset + math.prod(padded),), device=device, dtype=torch.uint8)
    return values.to(getattr(torch, dtype))[offset:].view(padded)[..., : shape[-1]]


def target_share(case: Case) -> float:
    if "permutation" in case.group:
        return 0.7
    return 0.8 if "transpose" in case.group + case.name else 0.9


def contenders(case: Case, dst: Any, src: Any, others: list[Any]) -> tuple[Callable[[], int], Callable[[], object]]:
    """Our call and PyTorch's."""
    to, source, *rest = map(describe, (dst, src, *others))
    if case.work == "add-scaled":
        ours = partial(library.aether_view_eval, to, ADD_SCALED, rest[0], source, Scalar(FACTOR, 0), None, ASYNC)
        return ours, partial(torch.add, others[0], src, alpha=FACTOR, out=dst)
    if case.work == "normalise":
        ours = partial(library.aether_view_convert, to, source, *rest, None, ASYNC)
        return ours, partial(torch.addcmul, others[1], src, others[0], out=dst)
    return partial(library.aether_view_copy, to, source, None, ASYNC), partial(dst.copy_, src)


def run(case: Case, memcpy_rate: float) -> bool:
    """Prints the figures, and says whether they meet the targets."""
    stored = tuple(1 if mode in case.repeated else extent for mode, extent in enumerate(case.shape))
    distinct = random(stored, case.src_type, case.padding, case.offset)
    src = distinct.expand(case.shape).permute(case.order)
    dst = random(tuple(src.shape), case.dst_type or case.src_type, case.padding, case.offset)
    others = []
    if case.work == "add-scaled":
        others = [random(tuple(src.shape), case.src_type)]
    elif case.work == "normalise":
        others = list(random((2, 3, 1, 1), "float32"))
    traffic = sum(tensor.numel() * tensor.element_size() for tensor in (dst, distinct, *others))
    ours, theirs = contenders(case, dst, src, others)

    our_time = seconds(lambda: check(ours()))
    result = dst.clone(memory_format=torch.contiguous_format)
    lead = seconds(theirs) / our_time
    if not torch.equal(result.view(torch.uint8), dst.clone(memory_format=torch.contiguous_format).view(torch.uint8)):
        sys.exit(f"{case.group}, {case.name}: wrong result")
    share = traffic / our_time / memcpy_rate
    meets = lead >= 1 and (traffic < BEYOND_THE_CACHE or share >= target_share(case))
    figures = f"{1e6 * our_time:9.1f} us {share:5.0%} of memcpy {lead:6.2f}x PyTorch"
    print(f"{case.group:20}{case.name:48}{figures}{'' if meets else '  MISS'}", flush=True)
    return meets


def main() -> None:
    first, second = random((size,), "uint8"), random((size,), "uint8")
    memcpy_rate = 2 * size / seconds(lambda: second.copy_(first))
    print(f"memcpy: {memcpy_rate / 1e9:.0f} GB/s, read plus written")
    lacking = ("uint16", "uint32", "uint64")  # PyTorch has no arithmetic for these
    cases = [case for case in every_case(size, size) if case.src_type not in lacking]
    met = sum(run(case, memcpy_rate) for case in cases)
    print(f"{met} of {len(cases)} cases meet their targets")


main()
