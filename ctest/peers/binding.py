"""Just enough of the C API, through ctypes, to exchange tensors with Python libraries."""

import ctypes
import os
from ctypes import byref, c_char_p, c_int32, c_int64, c_uint32, c_void_p, py_object, pythonapi
from typing import Any

library = ctypes.CDLL(os.path.join(os.environ["AETHER_LIBDIR"], "libaether.so.0"))
library.aether_last_error.restype = c_char_p
pythonapi.PyCapsule_GetName.argtypes, pythonapi.PyCapsule_GetName.restype = [py_object], c_char_p
pythonapi.PyCapsule_GetPointer.argtypes, pythonapi.PyCapsule_GetPointer.restype = [py_object, c_char_p], c_void_p
pythonapi.PyCapsule_SetName.argtypes = [py_object, c_char_p]
pythonapi.PyCapsule_New.argtypes, pythonapi.PyCapsule_New.restype = [c_void_p, c_char_p, c_void_p], py_object

# A capsule keeps the pointer to its name, so these must stay alive.
LEGACY, VERSIONED = b"dltensor", b"dltensor_versioned"
USED = {LEGACY: b"used_dltensor", VERSIONED: b"used_dltensor_versioned"}


class View(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_uint32),
        ("kind", c_int32),
        ("id", c_int32),
        ("flags", c_uint32),
        ("rank", c_int32),
        ("reserved", c_uint32 * 5),
        ("shape", c_int64 * 8),
        ("strides", c_int64 * 8),
    )


class Info(ctypes.Structure):
    _fields_ = (
        ("view", View),
        ("owner", c_char_p),
        ("producer", c_char_p),
        ("access", c_int32),
        ("writable", ctypes.c_bool),
    )


class Scalar(ctypes.Structure):
    _fields_ = (("real", ctypes.c_double), ("integer", c_int64))


def check(status: int) -> None:
    if status != 0:
        raise BufferError(library.aether_last_error().decode())


def describe(tensor: Any) -> Any:
    """The address of a view of a PyTorch tensor, which it does not keep alive."""
    codes = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6, "float8_e4m3fn": 10}
    code = codes[str(tensor.dtype).removeprefix("torch.").rstrip("0123456789")]
    dtype = code | 8 * tensor.element_size() << 8 | 1 << 16
    view = View(tensor.data_ptr(), dtype, kind=2 if tensor.is_cuda else 1, rank=tensor.dim())
    view.shape[: tensor.dim()] = tensor.shape
    view.strides[: tensor.dim()] = tensor.stride()
    return byref(view)


class Tensor:
    """A buffer imported from anything that has `__dlpack__`, which it has too. All work is on the default stream."""

    def __init__(self, source: Any, legacy: bool = False) -> None:
        self.handle, self.info = c_void_p(), Info()
        capsule = source.__dlpack__() if legacy else source.__dlpack__(max_version=(1, 4))
        name = pythonapi.PyCapsule_GetName(capsule)
        pointer = c_void_p(pythonapi.PyCapsule_GetPointer(capsule, name))
        pythonapi.PyCapsule_SetName(capsule, USED[name])  # first, because a refusal also runs the deleter
        take = library.aether_buffer_from_dlpack if name == VERSIONED else library.aether_buffer_from_dlpack_legacy
        check(take(pointer, None, None, byref(self.handle)))
        check(library.aether_buffer_get_info(self.handle, byref(self.info)))
        self.view = self.info.view

    def __del__(self) -> None:
        library.aether_buffer_free(self.handle)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.view.kind, self.view.id

    def __dlpack__(self, max_version: tuple[int, int] | None = None, **_: object) -> Any:
        give = library.aether_buffer_to_dlpack if max_version else library.aether_buffer_to_dlpack_legacy
        pointer = c_void_p()
        check(give(self.handle, None, byref(pointer)))
        return pythonapi.PyCapsule_New(pointer, VERSIONED if max_version else LEGACY, None)

    def copy_from(self, source: "Tensor", flags: int = 0) -> None:
        check(library.aether_view_copy(byref(self.view), byref(source.view), None, flags))
