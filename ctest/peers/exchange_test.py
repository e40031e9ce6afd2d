"""Exchanges every dtype and layout with NumPy or JAX, both ways. Usage: exchange_test.py numpy|jax"""

import gc
import sys
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from binding import Tensor

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]
LAYOUTS: dict[str, Callable[[Any], Any]] = {
    "row-major": lambda a: a,
    "transposed": lambda a: a.T,
    "pitched": lambda a: a[1:, 1::2],
    "reversed": lambda a: a[::-1, ::-2],
    "repeated": lambda a: np.broadcast_to(a[0], (3, 6)),
    "unit modes": lambda a: a[None, 2:3, :, None],
    "empty": lambda a: a[:0],
    "scalar": lambda a: a[1, 1, ...],
}


def with_numpy(dtype: str, layout: str, legacy: bool) -> None:
    owner = np.arange(24).reshape(4, 6).astype(dtype)
    alive, source = weakref.ref(owner), LAYOUTS[layout](owner)
    if legacy and not source.flags.writeable:
        return  # NumPy refuses to export that
    expected, ours = source.copy(), Tensor(source, legacy)
    assert ours.info.writable == (source.flags.writeable and not legacy)

    copied = np.zeros(source.shape, dtype if dtype.startswith("complex") else "float64")
    Tensor(copied).copy_from(ours)
    assert np.array_equal(copied, expected)

    back = np.from_dlpack(ours)
    assert back.dtype == source.dtype
    assert back.size == 0 or (back.ctypes.data == source.ctypes.data and back.flags.writeable == ours.info.writable)
    del owner, source, ours
    assert alive() is not None and np.array_equal(back, expected)
    del back
    gc.collect()
    assert alive() is None


def with_jax(dtype: str) -> None:
    import jax

    jax.config.update("jax_enable_x64", True)
    source = jax.numpy.arange(24).reshape(4, 6).astype(dtype)
    ours = Tensor(source)
    assert ours.view.data == source.unsafe_buffer_pointer()
    back = jax.numpy.from_dlpack(ours)
    assert (
        back.dtype == source.dtype and back.unsafe_buffer_pointer() == ours.view.data and bool((back == source).all())
    )
    if dtype in DTYPES:
        transposed = np.zeros((6, 4), dtype).T
        Tensor(transposed).copy_from(ours)
        assert bool((jax.numpy.from_dlpack(Tensor(transposed)) == source).all())


if sys.argv[1] == "jax":
    dtypes = [*DTYPES, "bfloat16", "float8_e4m3fn"]
    for name in dtypes:
        with_jax(name)
    print(f"{len(dtypes)} passed, 0 failed")
else:
    cases = [(dtype, layout, legacy) for dtype in DTYPES for layout in LAYOUTS for legacy in (False, True)]
    for case in cases:
        print(case)
        with_numpy(*case)
    print(f"{len(cases)} passed, 0 failed")
