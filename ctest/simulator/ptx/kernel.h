// A kernel that is ready to run: one flat list of instructions over numbered registers, with every call inlined.
#pragma once

#include "module.h"

#include <functional>

namespace sim::ptx {

class Warp;

using Register = u32;

// The registers that every kernel starts with. A name that ends in X is followed by its Y and Z.
enum Special : Register {
    Sink, // takes the results that a kernel does not want
    Carry,
    DynamicShared, // where the array starts whose size comes with the launch
    LaneId,
    ThreadX,
    BlockSizeX = ThreadX + 3,
    BlockX = BlockSizeX + 3,
    GridSizeX = BlockX + 3,
    SpecialCount = GridSizeX + 3,
};

// Each state space but the global one is a window at a low address, where the host maps nothing, so an address tells
// its own space. The generic addresses of a window are a fixed distance above it.
constexpr u64 kWindowBytes = 1 << 20;
constexpr u64 kSharedWindow = 1 * kWindowBytes;
constexpr u64 kLocalWindow = 2 * kWindowBytes;
constexpr u64 kArgumentWindow = 3 * kWindowBytes;
constexpr u64 kToGeneric = 4 * kWindowBytes;

enum class Flow {
    Next,
    // Waits for the lanes that its last input names, and then goes on.
    Collective,
    Branch,
    Barrier,
    Exit,
};

struct Instruction;
using Action = std::function<void(Warp&, const Instruction&)>;

struct Instruction {
    std::string_view text;
    Flow flow = Flow::Next;
    Action action;
    // Vectors are spread out, and a constant has a register too. An address is the first input.
    std::vector<Register> outputs;
    std::vector<Register> inputs;
    // An address is its register plus the offset, in the bits of the mask.
    u64 offset = 0;
    u64 addressMask = ~u64{0};
    std::optional<Register> guard;
    bool guardIsNegated = false;
    u32 target = 0;
    // Its place in an order in which only loops go backwards.
    u32 rank = 0;
};

struct Kernel {
    std::string_view name;
    std::vector<Instruction> code;
    u32 registers = SpecialCount;
    // The registers that hold constants, by value.
    std::map<u64, Register> constants;
    std::vector<u32> argumentOffsets;
    u32 argumentBytes = 0;
    u32 localBytes = 0;
    // The array whose size comes with the launch follows these.
    u32 staticSharedBytes = 0;
};

Kernel compile(const Module& module, const Function& entry);

} // namespace sim::ptx
