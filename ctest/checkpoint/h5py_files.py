"""h5py as the peer of checkpoints. Usage: h5py_files.py write FOLDER, or h5py_files.py check SPECIMEN..."""

import os
import sys
import zlib
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

# The specimen of round_trip_test.cpp: each column's dtype as h5py shows it, and the shape of a sample.
SPECIMEN: dict[str, tuple[str, tuple[int, ...]]] = {
    "x": ("f8", (3,)),
    "bool": ("?", ()),
    **{f"{kind}{8 * size}": (f"{kind}{size}", ()) for kind in "iu" for size in (1, 2, 4, 8)},
    "f16": ("f2", ()),
    "bf16": ("f4", ()),
    "f32": ("f4", (2, 3)),
    "complex64": ("c8", ()),
    "complex128": ("c16", (2,)),
    "f8": ("V1", ()),
    "lanes": ("V16", ()),
    "i24": ("V3", ()),
    "opaque": ("V5", (2,)),
    "rank 7": ("u1", (1, 2, 1, 1, 2, 1, 1)),
    "empty": ("f4", (0,)),
    "скорость.速度": ("u1", ()),
    "..": ("u1", ()),
}
SPECIMEN_SAMPLES = 11


def specimen_bytes(row_size: int) -> NDArray[np.uint8]:
    rows = (37 * np.arange(SPECIMEN_SAMPLES * row_size) + 5).astype("u1").reshape(SPECIMEN_SAMPLES, row_size)
    rows[2::3] = 255
    return rows


def check(path: str) -> None:
    with h5py.File(path) as file:
        atoms = file["run/atoms"]
        assert file.attrs["aether_format"] == 1
        assert list(atoms) == list(SPECIMEN)
        for name, (dtype, shape) in SPECIMEN.items():
            values = atoms[name][...]
            assert values.dtype == dtype, name
            assert values.shape == (SPECIMEN_SAMPLES, *shape), name
            if name == "bf16":
                widened = specimen_bytes(2).view("u2").ravel().astype("u4") << 16
                np.testing.assert_array_equal(values, widened.view("f4"))
                continue
            expected = specimen_bytes(values[0].nbytes) & (1 if name == "bool" else 255)
            assert values.tobytes() == expected.tobytes(), name
            assert zlib.crc32(values.tobytes()) == atoms[name].attrs["aether_crc32"], name
        assert list(atoms["lanes"].attrs["aether_dtype"]) == [2, 32, 4]
        assert atoms.attrs["step"] == 1 << 40
        assert atoms.attrs["box"].tolist() == [[0, 0, 0], [1, 2, 3]]
        assert file["Header"].attrs["title"].decode() == "плавление"
        assert file["Header"].attrs["done"] is np.True_


def particles(count: int) -> dict[str, NDArray[Any]]:
    """Those of support/particles.h."""
    ids = np.arange(count, dtype="i4")
    return {
        "position": ids[:, None] * [1.0, 2.0, 3.0],
        "weight": (ids % 7 - 3).astype("f4"),
        "id": ids,
        "kind": (ids % 5).astype("u1"),
    }


def write_storage(file: h5py.File) -> None:
    for name, values in particles(200_000).items():
        swapped = values.astype(values.dtype.newbyteorder(">"))
        odd_chunks = (7001, 2)[: values.ndim]
        file[f"plain/{name}"] = values
        file[f"big endian/{name}"] = swapped
        file[f"other dtypes/{name}"] = values.astype(">i8" if values.dtype.kind == "f" else "f8")
        file.create_dataset(f"chunked/{name}", data=values, chunks=odd_chunks, maxshape=(None, *values.shape[1:]))
        file.create_dataset(f"compressed/{name}", data=swapped, compression=1, shuffle=True, fletcher32=True)
        file.create_dataset(f"one chunk/{name}", data=values, chunks=values.shape, compression=1)


def write_gadget(file: h5py.File) -> None:
    header = file.create_group("Header").attrs
    header["NumPart_Total"] = np.array([0, 10, 0, 0, 0, 0], ">u4")
    header["BoxSize"] = 100.0
    header["Code"] = "Гаджет"
    header["Fixed"] = np.bytes_("abc")
    header["Several"] = ["a", "b"]
    header["Nothing"] = h5py.Empty("f4")
    header["Record"] = np.zeros((), "i4,f8")

    ids = np.arange(10)
    halo = file.create_group("PartType1")
    halo.create_dataset("Coordinates", data=ids[:, None] * [1, 2, 3], dtype=">f4", compression="gzip")
    halo["Coordinates"].attrs["units"] = "kpc"
    halo["ParticleIDs"] = ids.astype("u8") + (1 << 63)
    halo["Alive"] = ids % 2 == 1
    halo["Half"] = (ids / 4).astype(">f2")
    halo["Phase"] = (ids * (1 - 1j)).astype(">c8")
    halo.create_dataset("Species", data=ids % 2 + 1, dtype=h5py.enum_dtype({"dust": 1, "gas": 2}, basetype=">i2"))
    halo["Names"] = [b"star"] * 10
    halo["Records"] = np.zeros(10, "i4,f8")
    halo["Long"] = np.zeros(10, np.longdouble)
    halo["Scalar"] = 1.5
    halo["Rank 9"] = np.zeros([1] * 9)
    halo["Type"] = np.dtype("f4")
    halo["Dangling"] = h5py.SoftLink("/nowhere")
    halo["Elsewhere"] = h5py.ExternalLink("nowhere.h5", "/x")
    halo.create_group("Subgroup")


def write_bad(file: h5py.File) -> None:
    meminfo = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    memory = 1024 * (int(meminfo["MemTotal:"]) + int(meminfo["SwapTotal:"]))
    sample_size = sum(values[0].nbytes for values in particles(1).values())
    for name, values in particles(10).items():
        file[f"lengths/{name}"] = values[: 9 if name == "id" else 10]
        if name != "weight":
            file[f"missing/{name}"] = values
        for location, samples in {"twice the memory": 2 * memory // sample_size, "huge": 10**17}.items():
            shape = (samples, *values.shape[1:])
            file.create_dataset(f"{location}/{name}", shape, values.dtype, chunks=values.shape)
        # Filters from 256 to 511 are set aside for tests.
        filtered = file.create_dataset(
            f"unknown filter/{name}",
            values.shape,
            values.dtype,
            chunks=values.shape,
            compression=300,
            allow_unknown_filter=True,
        )
        filtered.id.write_direct_chunk([0] * values.ndim, values.tobytes())


def write_newer(file: h5py.File) -> None:
    file.attrs["aether_format"] = 2
    for name, values in particles(10).items():
        file[f"atoms/{name}"] = values


def write(folder: str) -> None:
    os.makedirs(folder, exist_ok=True)
    for name, fill in {
        "storage": write_storage,
        "gadget": write_gadget,
        "bad": write_bad,
        "newer": write_newer,
    }.items():
        with h5py.File(f"{folder}/{name}.h5", "w") as file:
            fill(file)


if __name__ == "__main__":
    action = {"write": write, "check": check}[sys.argv[1]]
    for argument in sys.argv[2:]:
        action(argument)
