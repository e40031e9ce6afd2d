"""The arrays of a case, what the result must be, and the descriptors that the C API takes."""

import ctypes
import math
from dataclasses import dataclass
from typing import Any

import ml_dtypes  # noqa: F401, since it gives NumPy bfloat16 and the fp8 kinds by name
import numpy as np
from cases import Case
from numpy.typing import NDArray

Array = NDArray[Any]
FACTOR = 3  # of "add-scaled"
FRAME_PITCH = 256  # bytes
CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "float8_e4m3fn": 10}


class View(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("kind", ctypes.c_int32),
        ("id", ctypes.c_int32),
        ("flags", ctypes.c_uint32),
        ("rank", ctypes.c_int32),
        ("reserved", ctypes.c_uint32 * 5),
        ("shape", ctypes.c_int64 * 8),
        ("strides", ctypes.c_int64 * 8),
    )


def describe(array: Array) -> View:
    code = CODES[array.dtype.name.rstrip("0123456789")]
    view = View(array.ctypes.data, code, 8 * array.itemsize, lanes=1, kind=1, rank=array.ndim)
    view.shape[: array.ndim] = array.shape
    view.strides[: array.ndim] = [stride // array.itemsize for stride in array.strides]
    return view


def place(memory: Array, shape: tuple[int, ...], dtype: str, padding: int = 0, offset: int = 0) -> Array:
    padded = (*shape[:-1], shape[-1] + padding)
    flat = memory.view(dtype)[offset:][: math.prod(padded)]
    return flat.reshape(padded)[..., : shape[-1]]


def distinct_bytes(array: Array) -> int:
    return int(array.itemsize) * math.prod(n for n, stride in zip(array.shape, array.strides, strict=True) if stride)


@dataclass
class Operands:
    work: str
    dst: Array
    src: Array
    others: list[Array]  # the dense operand of "add-scaled", or the scale and the bias of "normalise"

    @staticmethod
    def of(case: Case, target: Array, source: Array, other: Array) -> "Operands":
        """Lays a case out in three arenas of bytes."""
        if case.work == "normalise":
            row = case.shape[-2] * case.shape[-1]
            src = place(source, (*case.shape[:-2], row), case.src_type, FRAME_PITCH - row % FRAME_PITCH)
            src = src.reshape(case.shape)
        else:
            stored = tuple(1 if mode in case.repeated else extent for mode, extent in enumerate(case.shape))
            src = place(source, stored, case.src_type, case.padding, case.offset)
            src = np.lib.stride_tricks.as_strided(src, case.shape, np.broadcast_to(src, case.shape).strides)
        src = src.transpose(case.order)
        dst = place(target, src.shape, case.dst_type or case.src_type, case.padding, case.offset)
        others = []
        if case.work == "add-scaled":
            others = [place(other, src.shape, case.src_type)]
        elif case.work == "normalise":
            others = list(place(other, (2, 3, 1, 1), "float32"))
            others[0][:, 0, 0] = (0.017, 0.0175, 0.018)
            others[1][:, 0, 0] = (-2.1, -2.0, -1.8)
        return Operands(case.work, dst, src, others)

    def all(self) -> list[Array]:
        return [self.dst, self.src, *self.others]

    def traffic(self) -> int:
        return sum(map(distinct_bytes, self.all()))

    def expected(self) -> Array:
        if self.work == "normalise":
            return np.asarray(self.src * self.others[0] + self.others[1]).astype(self.dst.dtype)
        if self.work == "add-scaled":
            narrow = self.src.dtype.name in ("float16", "bfloat16")
            term = self.src.astype(np.float32) if narrow else self.src
            return np.asarray(self.others[0] + FACTOR * term).astype(self.dst.dtype)
        return self.src if self.src.dtype == self.dst.dtype else self.src.astype(self.dst.dtype)
