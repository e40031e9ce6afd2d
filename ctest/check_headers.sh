#!/usr/bin/env bash
# Compiles the headers: each alone, beside other copies of dlpack.h, and under the library eagle.
set -euo pipefail
cd "$(dirname "$0")/.."
site=$(echo "$AETHER_TOOLS"/python/lib/python*/site-packages)
cuda=$AETHER_TOOLS/cuda-12.0
strict="-Wall -Wextra -Wpedantic -Werror -Iinclude -fsyntax-only"
mpi_and_hdf5="$(pkg-config --cflags hdf5-openmpi ompi-c | sed 's/-I/-isystem /g')"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A header that begins with an include starts by compiling that one alone. So the headers that need a command of their
# own are those that no other begins with, and of those that only forward to the same header, one.
leaves() {
  find aether -name '*.h' | sort | xargs awk '
    FNR == 1 { headers[FILENAME] }
    /^(\/\/|$|#pragma once)/ { next }
    ++lines[FILENAME] == 1 && /^#include "/ { split($0, parts, "\""); first[FILENAME] = parts[2]; covered[parts[2]] }
    END {
      for (header in lines) if (lines[header] > 1 && header in first) begun[first[header]]
      for (header in headers) {
        forwards = lines[header] == 1 && header in first
        if (header in covered || (forwards && (first[header] in begun || forwarded[first[header]]++))) continue
        print header
      }
      for (header in covered) if (!(header in headers)) print header
    }'
}

commands() {
  # What a header lacks shows with either compiler, so the other two pairs of compiler and standard take all at once.
  for header in $(cd include && leaves); do
    for compiler in 'g++ -std=c++20' 'clang++-16 -std=c++2b'; do echo "$compiler $strict $mpi_and_hdf5 -include $header -x c++ /dev/null"; done
    echo "#include <$header>" >>"$work/all.cpp"
  done
  for compiler in 'g++ -std=c++2b' 'clang++-16 -std=c++20'; do echo "$compiler $strict $mpi_and_hdf5 $work/all.cpp"; done
  for compiler in g++ clang++-16; do
    echo "$compiler -std=c++20 $strict -fopenmp -DAETHER_HAS_CUDA -isystem $cuda/targets/x86_64-linux/include -include aether/aether.h -x c++ /dev/null"
  done
  for header in c_api.h mpi.h hdf5.h; do echo "gcc -std=c99 $strict $mpi_and_hdf5 -include aether/$header -x c /dev/null"; done
  echo "g++ -std=c++17 $strict $mpi_and_hdf5 -include aether/mpi.h -x c++ /dev/null"

  # DLPack 0.6, 1.0, 1.3 and 1.4.
  for other in /usr/include/dlpack/dlpack.h "$AETHER_TOOLS/peers/original/aether/dtype/dlpack.h" \
    "$site/pyarrow/include/arrow/c/dlpack_abi.h" "$site/tvm_ffi/include/dlpack/dlpack.h"; do
    for order in "$other -include aether/dtype/dlpack.h" "aether/dtype/dlpack.h -include $other"; do
      echo "g++ -std=c++20 -Wall -Werror -Iinclude -fsyntax-only -include $order -include aether/dtype/Format.h examples_c/simulation.cpp"
      # The original's copy is C++ only.
      [[ $other == */original/* ]] || echo "gcc -std=c99 -Wall -Werror -Iinclude -fsyntax-only -include $order examples_c/dlpack.c"
    done
  done

  # Classes that users may declare ahead refuse bad arguments with a static_assert, which no concept can test.
  for refusal in 'Item<double, dyn>:has no dyn' 'Array<double, 3, dyn>:without dyn' 'PartitionedArray<double, 3>:end with one dyn' \
    'View<double, extents<dyn>, layout_right, true, true>:both volatile and read-only'; do
    echo "g++ -std=c++20 -Iinclude -fsyntax-only -include aether/aether.h -x c++ - <<<'using namespace aether; auto size = sizeof(${refusal%:*});' 2>&1 | grep -q 'assertion failed: .*${refusal#*:}'"
  done
  echo "g++ -std=c++20 -Iinclude -DAETHER_NO_FORCED_INLINE -S -o /dev/null -include aether/aether.h -x c++ - <<<'[[gnu::target(\"arch=haswell\")]] double f(aether::Vec3dView v) { return v(1, 1); }'"

  echo ctest/check_mistakes.sh
  echo "g++ -std=c++20 -Iinclude -ffast-math -fsyntax-only -include aether/backend/cpu/simd/math/PacketMath.h -x c++ - <<<'auto e = packetExp(aether::simd::Packet<double, 2>{});' 2>&1 | grep -q 'without -ffast-math'"
  echo "g++ -std=c++20 -Iinclude -O3 -mavx2 -DAETHER_HOST_VECTOR_MATH -S -o - -include aether/math/math.h -x c++ - <<<'void f(double* x) { for (int k = 0; k < 99; ++k) x[k] = aether::math::exp(x[k]); }' | grep -q 'call.*_ZGVdN4v'"

  # Every header of the original outside a detail folder exists.
  echo "cd $AETHER_TOOLS/peers/original && find aether -name '*.h' -not -path '*/detail/*' | (cd $PWD/include && xargs ls >/dev/null)"

  # device.h has no host-only names.
  echo "! g++ -std=c++20 -Iinclude -fsyntax-only -include aether/device.h -x c++ - <<<'namespace e = aether::err;' 2>/dev/null"
  echo "! g++ -std=c++20 -Iinclude -fsyntax-only -include aether/device.h -x c++ - <<<'using aether::make_view;' 2>/dev/null"
  echo "$AETHER_TOOLS/python/bin/python ctest/nvcc/check_nvrtc.py include"
  # Packets are for the host, but the pass for the device reads them too.
  echo "$AETHER_TOOLS/cuda-12.9/bin/nvcc -std=c++20 -arch=sm_90 -Iinclude -ptx -x cu ctest/compat/programs/packets.cpp -o $work/packets.ptx"

  # What would dangle or fault is refused.
  echo "g++ -std=c++20 -Iinclude -fsyntax-only -include aether/loops.h -x c++ - <<<'auto sum = aether::sumOver({0, 1}, [](size_t) { aether::Item<double, 2> d; return 2 * d; });' 2>&1 | grep -q 'return its value'"
  echo "echo 'void f(aether::View<double, aether::extents<aether::dyn>> m) { const auto e = 2 * m; forEach(m, AETHER_LAMBDA(size_t k) { m[k] = e; }); }' >$work/captures.cu; $cuda/bin/nvcc -std=c++20 --extended-lambda -Iinclude -include aether/loops.h -c $work/captures.cu -o $work/captures.o 2>&1 | grep -q 'write it in the body'"

  # Each of eagle's plugin headers compiles against ours, unless it does not against the original either.
  for header in $(cd "$AETHER_TOOLS/peers/eagle" && find plugin -name '*.h'); do
    compile="g++ -std=c++20 -fopenmp -DEAGLE_CPU_ONLY=1 -DAETHER_CPP_MODE=1 -I$AETHER_TOOLS/peers/eagle -I$cuda/targets/x86_64-linux/include -fsyntax-only -include $header -x c++ /dev/null"
    echo "$compile -Iinclude 2>$work/${header//\//_} || ! $compile -I$AETHER_TOOLS/peers/original 2>/dev/null || ! cat $work/${header//\//_}"
  done
  # Its CUDA headers need CUDA 12.3 or newer.
  echo "$AETHER_TOOLS/cuda-12.9/bin/nvcc -std=c++20 -arch=sm_90 -w -Xcompiler -fopenmp -DEAGLE_BLOCKSIZE=256 -Iinclude -I$AETHER_TOOLS/peers/eagle $(printf -- '-include eagle/%s.h ' eagle cuda reduce filtering) -c -x cu /dev/null -o $work/eagle.o"
}

commands >"$work/commands"
xargs -a "$work/commands" -d '\n' -n 1 -P "$(nproc)" bash -c 'eval "$0" || { echo "failed: $0"; exit 1; }'
echo "headers: $(wc -l <"$work/commands") passed, 0 failed"
