"""Compiles a kernel with NVRTC, which has no standard headers. Usage: check_nvrtc.py INCLUDE"""

import ctypes
import sys
import sysconfig
from pathlib import Path

SOURCE = b"""
#include <aether/accum/TwoSum.h>
#include <aether/accum/run.h>
#include <aether/device.h>
#include <aether/layout/detail/Carray.h>
#include <aether/linalg/linalg.h>
#include <aether/random/detail/Backend.h>
using namespace aether;
using Points = View<double, extents<3, dyn>>;
extern "C" AETHER_KERNEL() void step(Points x, Points v, Item<double, 3, 3> m, RuntimeView extra,
                                     TableHandle<float, Texture> t)
{
    const auto i = SampleIndex::make(threadIdx.x, blockIdx.x, blockDim.x);
    x[i] = m.inverse() * v.as_readonly().cross(x) + cwiseSin(v.head<3>()).unitVector();
    v[i] = 1.0 * extra.size() + t[0] + isFinite(x[i].get());
    x[i] = v / v.norm() * math::sqrt(m.det() * x.sum());
    v[BundleIndex<2>::make(i.global())] += x;

    x(0, 0) = random::detail::standardNormal<double>(1, i.global(), 2) + random::detail::uniform01<float>(1, 2, 3);
    linalg::solve(rt::transposed(m), x[i], v[i]);
    auto open = accum::run::open(v.component<0>());
    accum::run::addSorted(v.component<0>(), i, rt::norm(x[i]) + linalg::eigh(m).w[0], open);
    const double error = accum::twoSumErr(x(0, 0), x(1, 0), x(2, 0)) + accum::floatBits(t[1]);
    accum::run::addCompensatedBlock(v.component<0>(), v.component<1>(), i, error, i, accum::run::blockFull(0, 1), open);
}
"""

libraries = Path(sysconfig.get_path("purelib"), "nvidia/cuda_nvrtc/lib")
ctypes.CDLL(str(next(libraries.glob("libnvrtc-builtins.so.*"))))
nvrtc = ctypes.CDLL(str(libraries / "libnvrtc.so.12"))
program = ctypes.c_void_p()
assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), SOURCE, b"step.cu", 0, None, None) == 0
options = (ctypes.c_char_p * 3)(b"-std=c++20", b"-arch=compute_80", f"-I{sys.argv[1]}".encode())
status = nvrtc.nvrtcCompileProgram(program, len(options), options)
size = ctypes.c_size_t()
nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
log = ctypes.create_string_buffer(size.value)
nvrtc.nvrtcGetProgramLog(program, log)
if status != 0 or log.value:
    sys.exit(log.value.decode())
