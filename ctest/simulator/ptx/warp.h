// A running block, and its warps. An instruction works on all the active lanes of a warp at once.
#pragma once

#include "../driver.h"
#include "kernel.h"

#include <array>
#include <bit>
#include <list>

namespace sim::ptx {

constexpr u32 kLanes = 32;

// One register of a warp.
using Lanes = std::array<u64, kLanes>;

template <class Visit> void forEachLane(u32 lanes, Visit visit)
{
    for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<u32>(std::countr_zero(lanes)));
}

using Triple = std::array<u32, 3>;

struct Launch {
    const Kernel* kernel;
    int device;
    Triple blocks;
    Triple threads;
    u32 dynamicSharedBytes;
    std::vector<char> arguments;
};

// Runs a grid, one block at a time.
void run(const Launch& launch);

// What the warps of a launch share.
struct Grid {
    const Launch& launch;
    std::vector<char> arguments;
    // Of the running block.
    std::vector<char> shared;
    // The allocations that it has touched.
    std::list<Opened> opened;
};

class Warp {
public:
    Lanes& operator[](Register number) { return registers_[number]; }
    const Lanes& input(u32 number) const { return registers_[current_->inputs.at(number)]; }
    // Sets the active lanes of one of the instruction's outputs.
    void output(u32 number, const Lanes& values) { set(current_->outputs.at(number), values); }
    void set(Register number, const Lanes& values);
    // The lanes in which a predicate holds.
    static u32 holding(const Lanes& predicate);

    u32 active() const { return active_; }
    Grid& grid() const { return *grid_; }
    std::vector<char>& localMemory(u32 lane) { return locals_[lane]; }
    [[noreturn]] void fault(std::string_view what) const;

    void startLaunch(Grid& grid, u32 number);
    void startBlock(const Triple& block);
    // Returns the barrier that it has reached with all its threads, or null at its end.
    const Instruction* runToBarrier();

private:
    // Lanes that are at the same instruction.
    struct Path {
        u32 at;
        u32 lanes;
    };

    const Instruction& instructionAt(const Path& path) const { return grid_->launch.kernel->code[path.at]; }
    u32 lanesThatRun(const Path& path) const;
    bool mustWait(const Path& path) const;
    void park(Path path);
    void follow(Path path);

    Grid* grid_ = nullptr;
    std::vector<Lanes> registers_;
    std::array<std::vector<char>, kLanes> locals_;
    // By rank, and without the one that is being followed.
    std::vector<Path> paths_;
    u32 threads_ = 0;
    u32 alive_ = 0;
    u32 active_ = 0;
    const Instruction* current_ = nullptr;
};

} // namespace sim::ptx
