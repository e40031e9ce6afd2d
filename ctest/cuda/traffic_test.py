"""Runs the layouts of the CPU sweep, scaled down, on the simulator, and checks what their kernels ask of memory."""

import ctypes
import dataclasses
import math
import os
import sys
from itertools import chain
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "benches"))
from cases import Case, every_case
from operands import FACTOR, Array, Operands, View, describe

SECTOR = 32
SHORTEST_ROW = 128  # bytes; shorter items that follow each other without a gap make up one row
CASE_BYTES = 128 << 10
MOST_ELEMENTS = 200_000
ARENA_BYTES = 16 << 20
CUDA, ADD_SCALED = 2, 4

library = ctypes.CDLL(os.path.join(os.environ["AETHER_LIBDIR"], "libaether.so.0"))
driver = ctypes.CDLL("libcuda.so.1")


class Report(ctypes.Structure):
    """As in ctest/simulator/report.h."""

    NAMES = "block_reads warp_reads writes turns loaded instructions atomics bytes_read bytes_written"
    _fields_ = tuple((name, ctypes.c_double) for name in NAMES.split())


class Scalar(ctypes.Structure):
    _fields_ = (("real", ctypes.c_double), ("integer", ctypes.c_int64))


def arena() -> Array:
    """Managed memory, which both NumPy and the kernels can use."""
    address = ctypes.c_void_p()
    assert driver.cuMemAllocManaged(ctypes.byref(address), ctypes.c_size_t(ARENA_BYTES), 1) == 0
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), (ARENA_BYTES,))


def on_gpu(array: Array) -> View:
    view = describe(array)
    view.kind = CUDA
    return view


def variants(case: Case) -> list[Case]:
    """The case at a size that can be simulated, and the same with its long modes cut to whole sectors."""
    shape = [max(extent, 2) for extent in case.shape]
    while math.prod(shape) > MOST_ELEMENTS:
        middle = max(range(1, len(shape) - 1) or range(len(shape)), key=lambda mode: shape[mode])
        shape[middle] = (shape[middle] + 1) // 2
    even = [extent // SECTOR * SECTOR if extent > 2 * SECTOR else extent for extent in shape]
    return [dataclasses.replace(case, shape=each) for each in {tuple(shape), tuple(even)}]


def rows_start_on_sectors(array: Array) -> bool:
    modes = sorted((stride, extent) for stride, extent in zip(array.strides, array.shape, strict=True) if extent > 1)
    row = array.itemsize
    for stride, extent in modes:
        if stride == row < SHORTEST_ROW:
            row *= extent
        elif stride % SECTOR != 0:
            return False
    return bool(array.ctypes.data % SECTOR == 0)


def measure(operands: Operands) -> Report:
    dst, src, *others = (ctypes.byref(on_gpu(array)) for array in operands.all())
    report = Report()
    driver.simBeginTraffic()
    if operands.work == "add-scaled":
        status = library.aether_view_eval(dst, ADD_SCALED, others[0], src, Scalar(FACTOR, 0), None, 0)
    elif operands.work == "normalise":
        status = library.aether_view_convert(dst, src, *others, None, 0)
    else:
        status = library.aether_view_copy(dst, src, None, 0)
    driver.simEndTraffic(ctypes.byref(report))
    assert status == 0 and np.array_equal(operands.dst, operands.expected())
    return report


def main() -> None:
    context = ctypes.c_void_p()
    assert library.aether_cuda_warm_up(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0 and driver.cuCtxPushCurrent_v2(context) == 0
    target, source, other = arena(), arena(), arena()
    noise = np.random.default_rng(0).integers(0, 120, 1009)

    results: dict[bool, list[Report]] = {True: [], False: []}
    failures = 0
    for case in chain.from_iterable(map(variants, every_case(CASE_BYTES, CASE_BYTES))):
        operands = Operands.of(case, target, source, other)
        operands.src[...] = np.resize(noise, operands.src.shape)
        if case.work == "add-scaled":
            operands.others[0][...] = 5
        aligned = all(map(rows_start_on_sectors, (operands.dst, operands.src)))
        report = measure(operands)
        results[aligned].append(report)
        # A warp's own reads matter for pinned memory, where no cache makes up for a part of a sector.
        shares = (report.block_reads, report.warp_reads, report.writes)
        if min(shares) < (0.85 if aligned else 0.5) or report.turns > 2:
            failures += 1
            print(
                f"FAILED: {case.group}, {case.name} as {case.shape}: shares {shares}, {report.turns:.2f}-way conflicts"
            )

    for aligned, reports in results.items():
        loads = sorted(report.loaded for report in reports if report.loaded)
        print(
            f"{len(reports)} cases with rows {'on' if aligned else 'off'} sectors:",
            f"reads use at least {min(report.warp_reads for report in reports):.0%} of their sectors,",
            f"writes {min(report.writes for report in reports):.0%};",
            f"at most {max(report.turns for report in reports):.2f}-way conflicts;",
            f"a median of {loads[len(loads) // 2]:.0f} bytes loaded before a wait",
        )
    sys.exit(failures > 0)


main()
