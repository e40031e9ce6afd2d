"""Exchanges CUDA tensors with PyTorch and CuPy where they are installed, and times the same work beside them."""

import importlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from binding import Tensor

ASYNC = 1
SIDE = 12288


def seconds(body: Callable[[], object], wait: Callable[[], object]) -> float:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(10):
            body()
        wait()
        times.append(time.perf_counter() - start)
    return min(times) / 10


def compare(peer: Any, source: Any, copy: Callable[[Any, Any], object], wait: Callable[[], object]) -> None:
    def report(name: str, ours: Callable[[], object], theirs: Callable[[], object], out: Any, wanted: Any) -> None:
        mine = seconds(ours, wait)
        assert bool((out == wanted).all()), name
        print(f"{peer.__name__:6} {name:16} {1e3 * mine:8.3f} ms, {seconds(theirs, wait) / mine:5.2f}x its speed")

    back = peer.from_dlpack(Tensor(source))
    assert Tensor(back).view.data == Tensor(source).view.data and bool((back == source).all())
    layouts = {"copy": 1, "de-interleave 3": 3, "interleave 6": SIDE * SIDE // 6, "transpose": SIDE}
    for name, columns in layouts.items():
        src = source.reshape(-1, columns).T
        dst = peer.zeros_like(source).reshape(src.shape)
        report(name, partial(Tensor(dst).copy_from, Tensor(src), ASYNC), partial(copy, dst, src), dst, src)
    other, total = source + 1, peer.zeros_like(source)
    ours = partial(Tensor(total).add_scaled, Tensor(source), Tensor(other), 1.0, ASYNC)
    report("add", ours, partial(peer.add, source, other, out=total), total, source + other)


for module in ("torch", "cupy"):
    try:
        library = importlib.import_module(module)
    except ImportError:
        print(f"skipped: there is no {module}")
        continue
    if module == "cupy":
        compare(
            library,
            library.random.rand(SIDE * SIDE, dtype="float32"),
            library.copyto,
            library.cuda.Device().synchronize,
        )
    elif library.cuda.is_available():
        compare(library, library.rand(SIDE * SIDE, device="cuda"), library.Tensor.copy_, library.cuda.synchronize)
    else:
        print("skipped: this PyTorch has no CUDA")
