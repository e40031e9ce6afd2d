"""The cases of the sweep: each takes a permuted source to a row-major destination."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isqrt

MIB = 1 << 20
BY_SIZE = {1: "uint8", 2: "int16", 4: "float32", 8: "float64", 16: "complex128"}
WIDTHS = {f"{sign}int{8 * width}": width for sign in ("", "u") for width in (1, 2, 4, 8)}
WIDTHS |= {"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    shape: tuple[int, ...]  # of the source
    order: tuple[int, ...]
    src_type: str = "float32"
    dst_type: str = ""
    padding: int = 0  # elements after each row, on both sides
    offset: int = 0  # elements by which both sides start off a page
    goal: float = 0.7  # of the best threaded copy's rate, beyond the cache
    work: str = "copy"  # or "add-scaled", which adds three times the source to a dense operand, or "normalise"
    repeated: tuple[int, ...] = ()  # the modes of the source that are broadcast


def size_name(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // 1024} KiB" if size >= 1024 else f"{size} B"


def sizes(largest: int) -> Iterator[Case]:
    for size in (64 << shift for shift in range(0, 25, 2) if 64 << shift <= largest):
        side = isqrt(size // 4)
        yield Case("size: copy", size_name(size), (size // 4,), (0,))
        yield Case("size: de-interleave", size_name(size), (size // 12, 3), (1, 0))
        yield Case("size: transpose", size_name(size), (side, side), (1, 0))


def components(size: int) -> Iterator[Case]:
    for width, dtype in BY_SIZE.items():
        for count in range(2, 17):
            items = size // (width * count) | 1
            yield Case("de-interleave", f"{count} x {dtype}", (items, count), (1, 0), dtype)
            yield Case("interleave", f"{count} x {dtype}", (count, items), (1, 0), dtype)


def matrices(size: int) -> Iterator[Case]:
    for width, dtype in BY_SIZE.items():
        side = 1 << isqrt(size // width).bit_length() - 1
        rows = size // width // side
        yield Case("transpose", f"{rows} x {side} {dtype}", (rows, side), (1, 0), dtype)
        yield Case("transpose", f"{rows - 3} x {side + 5} {dtype}", (rows - 3, side + 5), (1, 0), dtype, offset=1)
    for columns in (50, 100, 1001):
        yield Case("transpose", f"tall, {columns} columns", (size // 4 // columns, columns), (1, 0))
        yield Case("transpose", f"wide, {columns} rows", (columns, size // 4 // columns), (1, 0))


def rows(size: int) -> Iterator[Case]:
    yield Case("rows", "unaligned run", (size - 1,), (0,), "uint8", offset=3)
    for width, padding in (
        (100_003, 29),
        (4001, 95),
        (1000, 24),
        (250, 6),
        (64, 16),
        (32, 16),
        (50, 7),
        (15, 1),
        (3, 1),
    ):
        yield Case("rows", f"{width} of {width + padding}", (size // 4 // width, width), (0, 1), padding=padding)
    side = isqrt(size // 4)
    yield Case("rows", "pitched transpose", (side, side), (1, 0), padding=7, offset=1)


def permutations(size: int) -> Iterator[Case]:
    orders: dict[int, list[tuple[int, ...]]] = {
        3: [(0, 2, 1), (1, 0, 2), (2, 1, 0)],
        4: [(0, 2, 1, 3), (0, 3, 2, 1), (3, 2, 1, 0), (1, 3, 0, 2)],
        5: [(0, 3, 2, 1, 4), (4, 3, 2, 1, 0), (2, 0, 4, 1, 3), (0, 4, 2, 1, 3)],
        6: [(5, 4, 3, 2, 1, 0), (3, 2, 0, 5, 1, 4), (0, 3, 2, 5, 4, 1), (4, 1, 0, 3, 2, 5)],
    }
    for rank, some in orders.items():
        side = round((size / 4) ** (1 / rank))
        shape = tuple(max(2, side + mode - rank // 2) for mode in range(rank))
        for order in some:
            yield Case("permutation", f"{shape} by {order}", shape, order, goal=0.5)
    for side in (3, 8, 20):
        yield Case("permutation", f"batch of {side} x {side}", (size // 4 // side**2, side, side), (0, 2, 1), goal=0.5)


def casts(size: int) -> Iterator[Case]:
    pairs = (("float64", "float32", 8), ("float32", "float64", 8), ("uint8", "float32", 4), ("float32", "float16", 4))
    for source, target, widest in pairs:
        count = size // widest
        shapes = {"de-interleave": (count // 3, 3), "interleave": (6, count // 6), "transpose": (isqrt(count),) * 2}
        for name, shape in shapes.items():
            yield Case("cast", f"{source} to {target}, {name}", shape, (1, 0), source, target)


def hard_permutations(size: int) -> Iterator[Case]:
    """From the benchmark of HPTT, a library for permutations. A smaller size shortens the middle modes."""
    for shape, order in (
        ((96, 75, 96, 80), (2, 1, 3, 0)),
        ((32, 15, 15, 32, 15, 15), (3, 2, 0, 5, 1, 4)),
        ((32, 15, 15, 15, 15, 32), (5, 4, 3, 2, 1, 0)),
    ):
        shrunk = (shape[0], *(min(extent, 6) for extent in shape[1:-1]), shape[-1])
        extents = shrunk if size < 192 * MIB else shape
        yield Case("hard permutation", f"{extents} by {order}", extents, order, goal=0.5)


def plain_casts(size: int) -> Iterator[Case]:
    pairs = [("float32", other) for other in ("float64", "float16", "bfloat16", "float8_e4m3fn", "int32", "uint8")]
    for source, target in (*pairs, *((b, a) for a, b in pairs), ("float64", "float16"), ("int64", "int32")):
        yield Case("plain cast", f"{source} to {target}", (size // 8,), (0,), source, target)
    yield Case("plain cast", "float32 to complex64", (size // 8,), (0,), "float32", "complex64")
    yield Case("plain cast", "complex128 to complex64", (size // 16,), (0,), "complex128", "complex64")


def arithmetic(size: int) -> Iterator[Case]:
    def case(name: str, dtype: str, shape: tuple[int, ...], order: tuple[int, ...], *repeated: int) -> Case:
        return Case("arithmetic", f"{dtype}, {name}", shape, order, dtype, work="add-scaled", repeated=repeated)

    for dtype, width in WIDTHS.items():
        count = size // width * 2 // 3
        yield case("dense", dtype, (count,), (0,))
        yield case("dense, 256 KiB", dtype, ((256 << 10) // width,), (0,))
        if dtype in ("uint8", "float16", "float32", "float64"):
            side = isqrt(count)
            yield case("one row for all", dtype, (side, side), (0, 1), 0)
            yield case("one value for each plane", dtype, (3, count // 3), (0, 1), 1)
            yield case("one item for all", dtype, (count // 3, 3), (0, 1), 0)
            yield case("interleaved", dtype, (count // 3, 3), (1, 0))
            yield case("transposed", dtype, (side, side), (1, 0))


def frames(size: int) -> Iterator[Case]:
    """Pitched HWC frames become a CHW batch, with a scale and a bias for each channel."""
    for height, width in ((1080, 1920), (224, 224)):
        rows = min(height, size // (6 * width))
        shape = (size // (6 * rows * width), rows, width, 3)
        yield Case("frames", f"{shape}", shape, (0, 3, 1, 2), "uint8", "float16", work="normalise")


def every_case(size: int, largest: int) -> list[Case]:
    """`size` is the bytes on each side of a case that is meant to be beyond the cache."""
    layouts = (components, matrices, rows, permutations, casts, hard_permutations, plain_casts, arithmetic, frames)
    return [*sizes(largest), *(case for group in layouts for case in group(size))]
