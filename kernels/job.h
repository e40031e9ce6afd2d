// The one argument of every kernel, and the loops that walk it.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

#define INLINE __device__ __forceinline__

// Numbered as in src/dtype.rs and src/engine/job.rs.
enum class Type : u32 { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, Bf16, F32, F64 };
enum class Op : u32 { Add = 1, Sub, Scale, AddScaled, SubScaled };

constexpr int kMaxLoops = 10;
constexpr int kThreads = 256;

// The byte strides are those of the output and of up to two inputs.
struct Loop {
    u64 extent;
    i64 strides[3];
};

// `Argument` in src/engine/gpu/grid.rs. Loop 0 is the columns of a matrix, loop 1 its rows, and the rest count
// matrices.
struct Job {
    char* bases[3];
    Loop loops[kMaxLoops];
    u64 tiles;    // in all
    u64 across;   // tiles along the columns
    u64 down;     // tiles along the rows
    u64 value[2]; // the bytes of a fill, or the bits of a scale
    u32 rank;
    u32 packed; // the accesses may be whole packs
    u32 shift;  // for interleaving, log2 of the items in a tile
    Op op;
    Type from, to;
};

// Elements that move in one access, or in 128-bit ones if they are more.
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
    T lanes[N];
};

struct alignas(16) Bytes16 {
    u64 low, high;
};

// Removes the lowest digit of `index` in base `extent`. The usual cases need no division.
INLINE u64 takeDigit(u64& index, u64 extent)
{
    if (extent == 1) return 0;
    const u64 whole = index;
    index = whole < extent ? 0 : whole / extent;
    return whole - index * extent;
}

struct Tile {
    u64 across, down;
    char* origins[3]; // of the tile's matrix

    INLINE Tile(const Job& job, u64 index) : origins{job.bases[0], job.bases[1], job.bases[2]}
    {
        across = takeDigit(index, job.across);
        down = takeDigit(index, job.down);
#pragma unroll 1
        for (u32 level = 2; level < job.rank; ++level) {
            const i64 digit = static_cast<i64>(takeDigit(index, job.loops[level].extent));
            for (int operand = 0; operand < 3; ++operand) origins[operand] += digit * job.loops[level].strides[operand];
        }
    }

    template <class T> INLINE T* at(const Job& job, int operand, u64 column, u64 row) const
    {
        return reinterpret_cast<T*>(origins[operand] + static_cast<i64>(column) * job.loops[0].strides[operand] +
                                    static_cast<i64>(row) * job.loops[1].strides[operand]);
    }
};

// Gives every position to `load`, and its result to `store`. Neighbouring threads take neighbouring columns. A thread
// does `Depth` positions, all loads first: along the row if that is longer than the block is wide, else downwards.
template <int Depth, class Load, class Store> INLINE void walk(const Job& job, Load load, Store store)
{
    const u64 columns = job.loops[0].extent, rows = job.loops[1].extent;
    const bool along = columns > blockDim.x;
    const u64 columnStep = along ? blockDim.x : 0, rowStep = along ? 0 : blockDim.y;
    for (u64 index = blockIdx.x; index < job.tiles; index += gridDim.x) {
        const Tile tile(job, index);
        const u64 column = tile.across * blockDim.x * (along ? Depth : 1) + threadIdx.x;
        const u64 row = tile.down * blockDim.y * (along ? 1 : Depth) + threadIdx.y;
        const auto inside = [&](int k) { return column + k * columnStep < columns && row + k * rowStep < rows; };
        decltype(load(tile, column, row)) held[Depth] = {};
#pragma unroll
        for (int k = 0; k < Depth; ++k)
            if (inside(k)) held[k] = load(tile, column + k * columnStep, row + k * rowStep);
#pragma unroll
        for (int k = 0; k < Depth; ++k)
            if (inside(k)) store(tile.at<char>(job, 0, column + k * columnStep, row + k * rowStep), held[k]);
    }
}
