// What a domain does with every position. src/engine/positions/cpu.rs does the same on the host, to the bit.
#include "block.h"

template <class Visit> INLINE void forEachPosition(const Coordinates& positions, Visit visit)
{
    const u64 threads = u64{gridDim.x} * kThreads;
#pragma unroll 1
    for (u64 index = u64{blockIdx.x} * kThreads + threadIdx.x; index < positions.count; index += threads) visit(index);
}

INLINE double coordinate(const Coordinates& positions, u32 axis, u64 index)
{
    char* const row = positions.data + axis * positions.pitch;
    return positions.isDouble != 0 ? GlobalList<double>{row}.get(index) : GlobalList<float>{row}.get(index);
}

INLINE void markStrays(const Straying& job)
{
    forEachPosition(job.positions, [&](u64 index) {
        bool isInside = true;
#pragma unroll
        for (u32 axis = 0; axis < kMaxAxes; ++axis) {
            if (axis >= job.positions.axes) break;
            const double x = coordinate(job.positions, axis, index);
            isInside &= x >= job.bounds[axis].lower && x < job.bounds[axis].limit;
        }
        GlobalList<u8>{job.mask}.set(index, isInside ? 0 : 1);
    });
}

INLINE double folded(double x, double fold)
{
    const double period = 2 * fold;
    const double rest = x - period * rint(x / period);
    const double mirror = rest < 0 ? -fold : fold;
    return fabs(rest) > fold / 2 ? mirror - rest : rest;
}

INLINE u32 cellAlong(const CellAxis& axis, double position)
{
    const double x = axis.fold == 0 ? position : folded(position, axis.fold);
    const double steps = (x - axis.inner.lower) * axis.cellsPerLength;
    const double within = steps < axis.last ? steps : axis.last;
    const double beyond = x >= axis.inner.limit ? axis.last + 1 : -1;
    const bool isInner = x >= axis.inner.lower && x < axis.inner.limit;
    return static_cast<i32>(isInner ? within : beyond) + kOuterCells;
}

INLINE void writeKeys(const Keying& job)
{
    forEachPosition(job.positions, [&](u64 index) {
        u64 key = 0;
#pragma unroll
        for (u32 axis = 0; axis < kMaxAxes; ++axis) {
            if (axis >= job.positions.axes) break;
            key += cellAlong(job.axes[axis], coordinate(job.positions, axis, index)) * job.axes[axis].stride;
        }
        GlobalList<u64>{job.keys}.set(index, key);
        GlobalList<u32>{job.buckets}.set(index, static_cast<u32>(key >> job.shift));
    });
}

INLINE void writeImages(const Imaging& job)
{
    forEachPosition(job.src, [&](u64 index) {
#pragma unroll
        for (u32 axis = 0; axis < kMaxAxes; ++axis) {
            if (axis >= job.src.axes) break;
            const short periods = GlobalList<short>{job.images}.get(4 * index + axis);
            const double x = coordinate(job.src, axis, index) + periods * job.periods[axis];
            char* const row = job.dst.data + axis * job.dst.pitch;
            GlobalList<double>{row}.set(index, x, job.dst.isDouble != 0);
            GlobalList<float>{row}.set(index, static_cast<float>(x), job.dst.isDouble == 0);
        }
    });
}

KERNEL(strays, Straying, markStrays)
KERNEL(cell_keys, Keying, writeKeys)
KERNEL(images, Imaging, writeImages)
