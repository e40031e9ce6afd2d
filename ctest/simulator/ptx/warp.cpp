// The order in which threads run.
//
// A warp runs alone until its next barrier, and every other block takes its warps backwards, so a missing barrier gives
// wrong data. Lanes that a branch has parted form paths. The path of the lowest rank always goes first, which lets it
// catch up with the others, and paths that meet become one again, as they do on a GPU.
#include "warp.h"

#include "../traffic.h"

#include <algorithm>
#include <cfenv>

namespace sim::ptx {
namespace {

constexpr char kStale = static_cast<char>(0xA5);

u64 volume(const Triple& extents) { return u64{extents[0]} * extents[1] * extents[2]; }

Triple coordinates(u64 number, const Triple& extents)
{
    const u64 row = number / extents[0];
    return {static_cast<u32>(number % extents[0]), static_cast<u32>(row % extents[1]),
            static_cast<u32>(row / extents[1])};
}

void runBlock(std::vector<Warp*>& warps)
{
    for (const Instruction* barrier = nullptr;;) {
        for (Warp* const warp : warps) {
            const Instruction* const reached = warp->runToBarrier();
            if (warp != warps.front() && reached != barrier) warp->fault("has a barrier that not all threads reach");
            barrier = reached;
        }
        traffic::endPhase();
        if (barrier == nullptr) return;
    }
}

} // namespace

void run(const Launch& launch)
{
    // The registers are large, so they are kept. Like a GPU's, they start with what the last kernel left.
    static auto& allWarps = *new std::array<Warp, 1024 / kLanes>;
    std::fenv_t callersMode;
    std::fegetenv(&callersMode);
    std::fesetenv(FE_DFL_ENV);

    Grid grid{launch, launch.arguments, {}, {}};
    std::vector<Warp*> warps;
    for (u32 number = 0; number * kLanes < volume(launch.threads); ++number) {
        warps.push_back(&allWarps.at(number));
        warps.back()->startLaunch(grid, number);
    }
    for (u64 block = 0; block < volume(launch.blocks); ++block) {
        grid.shared.assign(launch.kernel->staticSharedBytes + launch.dynamicSharedBytes, kStale);
        for (Warp* const warp : warps) warp->startBlock(coordinates(block, launch.blocks));
        runBlock(warps);
        std::ranges::reverse(warps);
    }
    std::fesetenv(&callersMode);
}

void Warp::startLaunch(Grid& grid, u32 number)
{
    const Launch& launch = grid.launch;
    const Kernel& kernel = *launch.kernel;
    grid_ = &grid;
    registers_.resize(std::max<std::size_t>(registers_.size(), kernel.registers));
    for (const auto& [value, held] : kernel.constants) registers_[held].fill(value);
    registers_[DynamicShared].fill(kSharedWindow + kernel.staticSharedBytes);
    threads_ = 0;
    for (u32 lane = 0; lane < kLanes; ++lane) {
        const u32 thread = number * kLanes + lane;
        threads_ |= thread < volume(launch.threads) ? 1U << lane : 0;
        locals_[lane].assign(kernel.localBytes, kStale);
        registers_[LaneId][lane] = lane;
        const Triple place = coordinates(thread, launch.threads);
        for (u32 axis = 0; axis < 3; ++axis) {
            registers_[ThreadX + axis][lane] = place[axis];
            registers_[BlockSizeX + axis][lane] = launch.threads[axis];
            registers_[GridSizeX + axis][lane] = launch.blocks[axis];
        }
    }
}

void Warp::startBlock(const Triple& block)
{
    for (u32 axis = 0; axis < 3; ++axis) registers_[BlockX + axis].fill(block[axis]);
    alive_ = threads_;
    paths_ = {{0, threads_}};
}

void Warp::set(Register number, const Lanes& values)
{
    Lanes& held = registers_[number];
    if (active_ == alive_)
        held = values;
    else
        forEachLane(active_, [&](u32 lane) { held[lane] = values[lane]; });
}

u32 Warp::holding(const Lanes& predicate)
{
    u32 lanes = 0;
    for (u32 lane = 0; lane < kLanes; ++lane) lanes |= static_cast<u32>(predicate[lane] & 1) << lane;
    return lanes;
}

void Warp::fault(std::string_view what) const
{
    const std::string kernel(grid_->launch.kernel->name);
    violation(("kernel " + kernel + " " + std::string(what) + ", at `" + std::string(current_->text) + "`").c_str());
}

u32 Warp::lanesThatRun(const Path& path) const
{
    const Instruction& instruction = instructionAt(path);
    if (!instruction.guard) return path.lanes;
    const u32 holds = holding(registers_[*instruction.guard]);
    return path.lanes & (instruction.guardIsNegated ? ~holds : holds);
}

bool Warp::mustWait(const Path& path) const
{
    const Instruction& instruction = instructionAt(path);
    if (instruction.flow != Flow::Collective) return instruction.flow == Flow::Barrier;
    const u32 present = lanesThatRun(path);
    u32 members = 0;
    forEachLane(present, [&](u32 lane) { members |= registers_[instruction.inputs.back()][lane]; });
    return (members & alive_ & ~present) != 0;
}

void Warp::park(Path path)
{
    if (path.lanes == 0) return;
    const auto rankOf = [&](const Path& each) { return instructionAt(each).rank; };
    const auto place = std::ranges::lower_bound(paths_, rankOf(path), {}, rankOf);
    if (place != paths_.end() && place->at == path.at)
        place->lanes |= path.lanes;
    else
        paths_.insert(place, path);
}

// Until the path parts, ends, has to wait, or is no longer the first.
void Warp::follow(Path path)
{
    const u32 nextRank = paths_.empty() ? ~0U : instructionAt(paths_.front()).rank;
    do {
        current_ = &instructionAt(path);
        active_ = lanesThatRun(path);
        traffic::noteInstruction();
        if (current_->flow == Flow::Exit) {
            alive_ &= ~active_;
            return park({path.at + 1, path.lanes & ~active_});
        }
        if (current_->flow == Flow::Branch && active_ != 0) {
            const Path taken{current_->target, active_};
            if (instructionAt(taken).rank <= current_->rank) traffic::noteWait();
            park(taken);
            return park({path.at + 1, path.lanes & ~active_});
        }
        if (active_ != 0) current_->action(*this, *current_);
        ++path.at;
    } while (instructionAt(path).rank < nextRank && !mustWait(path));
    park(path);
}

const Instruction* Warp::runToBarrier()
{
    for (;;) {
        const auto first = std::ranges::find_if_not(paths_, [&](const Path& path) { return mustWait(path); });
        if (first == paths_.end()) break;
        const Path path = *first;
        paths_.erase(first);
        follow(path);
    }
    traffic::noteWait();
    if (paths_.empty()) return nullptr;
    const Path waiting = paths_.front();
    current_ = &instructionAt(waiting);
    if (current_->flow != Flow::Barrier) fault("waits for lanes that never come");
    if (waiting.lanes != threads_) fault("has a barrier that not all threads reach");
    traffic::noteInstruction();
    paths_ = {{waiting.at + 1, threads_}};
    return current_;
}

} // namespace sim::ptx
