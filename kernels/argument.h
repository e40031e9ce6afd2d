// cbindgen writes this file from src/engine/launch/arguments.rs, which explains it.

#pragma once

#include "device.h"

constexpr u32 kThreads = 256;
constexpr u32 kWarp = 32;
constexpr u32 kWidestNarrow = kThreads / 2;
constexpr u32 kThreadBytes = 64;
constexpr u32 kWordBytes = 4;
constexpr u32 kOperands = 4;
constexpr u32 kMaxRank = 8;
constexpr u32 kMaxLoops = kMaxRank + 1;
constexpr u32 kMaxAxes = 3;
constexpr u32 kOuterCells = 2;
constexpr u32 kMaxLanes = 24;
constexpr u32 kPatternBytes = 256;
constexpr u32 kPatternWords = kPatternBytes / 4;
constexpr u32 kTileTerms = 1024;
constexpr u32 kWindowBytes = 128;
constexpr u32 kWindowMasks = kWindowBytes / 32;

enum class Operation : u32 {
    Convert,
    Add,
    Sub,
    Scale,
    AddScaled,
    SubScaled,
    Multiply,
    MultiplyAdd,
};

enum class NumberKind : u32 {
    Bool,
    Signed,
    Unsigned,
    F16,
    Bf16,
    Fp8,
    E8m0,
    F32,
    F64,
    Complex64,
    Complex128,
};

enum class Rounding : u32 {
    TowardZero,
    Nearest,
    Down,
};

enum class Conversion : u32 {
    None,
    Integers,
    Reals,
};

enum class Reduce : u32 {
    Sum = 1,
    Min = 2,
    Max = 3,
    SumSquares = 4,
};

struct Addresses {
    char *of[kOperands];
};

struct Divisor {
    u32 value;
    u32 multiplier;
    u32 shift;
};

struct KernelLoop {
    Divisor extent;
    i64 strides[kOperands];
};

struct KernelNest {
    Addresses origins;
    KernelLoop loops[kMaxLoops];
    u32 rank;
    u32 count;
};

struct Minifloat {
    u16 mantissaBits;
    u16 bias;
    u16 largest;
    u16 overflow;
    u16 nan;
    u16 sign;
};

struct Type {
    NumberKind kind;
    u32 size;
    Minifloat format;
};

struct KernelFormula {
    u64 scale;
    Operation operation;
    NumberKind work;
    u32 operands;
    Rounding rounding;
    Type types[kOperands];
};

struct Dense {
    KernelNest nest;
    KernelFormula formula;
    i64 steps[kOperands];
    u32 steppedLevel;
    u32 steppedExtent;
    u32 groupShift;
    u32 width;
    u32 packed;
};

struct Fill {
    Dense dense;
    u32 pattern[kPatternWords];
};

struct TurnSide {
    i64 pitch;
    u32 stage;
    u32 stagePitch;
    u32 steps[2];
    u32 rowLevel;
    u32 isOneRow;
    u32 ragged;
    u32 word;
    u32 gridShift;
    i64 wordStep;
    u32 stagedWordStep;
};

struct Turn {
    KernelNest tiles;
    KernelFormula formula;
    TurnSide sides[2];
    u32 factors;
    i64 narrowStrides[kOperands];
    u32 wholeExtents[2];
    u32 extents[2];
    u32 threads[2];
    u32 threadShifts[2];
};

struct RowLoop {
    Divisor extent;
    i64 stride;
};

struct BoxSide {
    RowLoop loops[kMaxLoops];
    i64 start;
    u32 rank;
    u32 rows;
    u32 rowBytes;
    u32 word;
    Divisor wordsPerRow;
    u32 ragged;
    u32 stage;
    u32 skew;
    u32 skewShift;
    u32 table;
    u32 firstSlot;
};

struct BoxLoop {
    Divisor extent;
    i32 slots[kOperands];
};

struct Tiled {
    KernelNest boxes;
    KernelFormula formula;
    BoxSide sides[kOperands];
    BoxLoop loops[kMaxLoops];
    u32 rank;
    u32 rowRank;
};

struct IndexRange {
    u64 limit;
    u64 tag;
    u32 bytes;
};

struct IndexedArgument {
    KernelNest nest;
    char *gate;
    i64 step;
    IndexRange range;
    Type word;
    Type total;
};

struct ElectionArgument {
    char *indices;
    char *table;
    char *leaders;
    u32 count;
    u32 indexBytes;
    u32 slotBits;
};

struct IndexCheck {
    char *indices;
    char *gate;
    char *record;
    u64 count;
    IndexRange range;
};

struct LaneArgument {
    char *row;
    i64 step;
    KernelFormula formula;
    u32 offset;
    u32 storedBytes;
    u32 heldBytes;
    u32 swapped;
    Conversion conversion;
};

struct Window {
    char *start;
    u64 count;
    u64 recordBytes;
    Divisor words;
    u32 wordBytes;
    u32 pitch;
    u32 laneCount;
    u32 used[kWindowMasks];
    LaneArgument lanes[kMaxLanes];
};

struct Walk {
    u64 extents[kMaxRank];
    i64 strides[kMaxRank];
    u64 count;
    u32 rank;
};

struct ReduceStage {
    char *totals;
    char *input;
    Walk outputs;
    Walk results;
    Walk terms;
    KernelFormula formula;
    Type output;
    u32 splits;
    u64 splitBytes;
    Divisor groups;
    u32 rounds;
    u32 width;
    u32 lanes;
    u32 lanesFirst;
    Divisor innerThreads;
    Reduce op;
};

struct RowStage {
    char *results;
    char *input;
    Walk outputRows;
    Walk inputRows;
    i64 outputStep;
    i64 inputStep;
    u64 length;
    KernelFormula formula;
    Type output;
    Reduce op;
    char *tileTotals;
    u64 tiles;
    char *offsets;
    char *gate;
    u64 segments;
    u64 emptyEntry;
    u32 offsetBytes;
    u32 laneShift;
};

struct Listing {
    char *keys;
    char *order;
    char *sortedKeys;
    char *sortedOrder;
    char *counts;
    u32 count;
    u32 segments;
    u32 segmentKeys;
    u32 shift;
    u32 bins;
    u32 outputBytes;
    NumberKind kind;
    u64 toggled;
};

struct Coordinates {
    char *data;
    u64 pitch;
    u64 count;
    u32 axes;
    u32 isDouble;
};

struct Interval {
    double lower;
    double limit;
};

struct Straying {
    Coordinates positions;
    Interval bounds[kMaxAxes];
    char *mask;
};

struct CellAxis {
    double fold;
    Interval inner;
    double cellsPerLength;
    double last;
    u64 stride;
};

struct Keying {
    Coordinates positions;
    CellAxis axes[kMaxAxes];
    char *keys;
    char *buckets;
    u32 shift;
};

struct Imaging {
    Coordinates dst;
    Coordinates src;
    char *images;
    double periods[kMaxAxes];
};
