"""Casts to and from the fp8 kinds give the bits of ml_dtypes."""

import unittest
from ctypes import byref
from typing import Any

import ml_dtypes
import numpy as np
from binding import View, check, library

# In the order of their DLPack codes, from 7 on.
KINDS = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
FLOAT = 2


def cast(values: Any, source_code: int, target: Any, target_code: int) -> Any:
    def view(array: Any, code: int) -> View:
        described = View(array.ctypes.data, code | 8 * array.itemsize << 8 | 1 << 16, kind=1, rank=1)
        described.shape[0] = len(array)
        described.strides[0] = 1
        return described

    result = np.empty(len(values), target)
    check(library.aether_view_copy(byref(view(result, target_code)), byref(view(values, source_code)), None, 0))
    return result


class Fp8(unittest.TestCase):
    def test_every_code_widens_alike(self) -> None:
        for code, kind in enumerate(KINDS, 7):
            values = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, f"float8_{kind}"))
            np.testing.assert_array_equal(cast(values, code, np.float32, FLOAT), values.astype(np.float32), kind)

    def test_floats_round_alike(self) -> None:
        # Every upper half, which has all the ties, with lower halves that are just beside them.
        uppers = np.arange(1 << 16, dtype=np.uint32) << 16
        values = np.concatenate([uppers | lower for lower in (0, 1, 0x8000, 0xFFFF)]).view(np.float32)
        for code, kind in enumerate(KINDS, 7):
            with np.errstate(all="ignore"):
                expected = values.astype(getattr(ml_dtypes, f"float8_{kind}")).view(np.uint8)
            np.testing.assert_array_equal(cast(values, FLOAT, np.uint8, code), expected, kind)


if __name__ == "__main__":
    unittest.main()
