// Instructions in which the lanes of a warp take part together. The last input of each names its members.
#include "actions.h"

namespace sim::ptx {
namespace {

// The action that gives each active lane `rule` of the warp, its own number, and the members that are present.
template <class Rule> Action together(Rule rule)
{
    return [rule](Warp& warp, const Instruction& instruction) {
        Lanes results{};
        forEachLane(warp.active(), [&](u32 lane) {
            const u32 members = warp[instruction.inputs.back()][lane] & warp.active();
            if ((members >> lane & 1) == 0) warp.fault("has a lane that is missing from its own mask");
            results[lane] = rule(warp, lane, members);
        });
        if (!instruction.outputs.empty()) warp.output(0, results);
    };
}

// The lane that a shuffle reads, unless it is beyond the reader's segment of the warp.
std::optional<u32> sourceLane(std::string_view mode, u32 lane, u32 operand, u32 limits)
{
    const u32 segmentBits = limits >> 8 & (kLanes - 1);
    const u32 first = lane & segmentBits;
    const u32 bound = first | (limits & (kLanes - 1) & ~segmentBits);
    const u32 amount = operand % kLanes;
    if (mode == "up") return lane >= bound + amount ? std::optional(lane - amount) : std::nullopt;
    const u32 source = mode == "down"   ? lane + amount
                       : mode == "bfly" ? lane ^ amount
                                        : first | (amount & ~segmentBits);
    return source <= bound ? std::optional(source) : std::nullopt;
}

// What a lane reads from one that takes no part is undefined, and is noise here.
Action shuffle(std::string_view mode)
{
    return [mode](Warp& warp, const Instruction& instruction) {
        constexpr u64 kNoise = 0xA5A5A5A5;
        Lanes values{};
        Lanes isInside{};
        forEachLane(warp.active(), [&](u32 lane) {
            const std::optional<u32> found = sourceLane(mode, lane, warp.input(1)[lane], warp.input(2)[lane]);
            const u32 source = found.value_or(lane);
            const u32 members = warp.input(3)[lane] & warp.active();
            values[lane] = (members >> source & 1) != 0 ? warp.input(0)[source] : kNoise;
            isInside[lane] = found ? 1 : 0;
        });
        warp.output(0, values);
        if (instruction.outputs.size() > 1) warp.output(1, isInside);
    };
}

Action vote(std::string_view mode)
{
    return together([mode](Warp& warp, u32, u32 members) -> u32 {
        u32 ayes = 0;
        forEachLane(members, [&](u32 member) { ayes |= (warp.input(0)[member] & 1) << member; });
        if (mode == "ballot") return ayes;
        return (mode == "all" ? ayes == members : ayes != 0) ? 1 : 0;
    });
}

} // namespace

Action decodeCollective(Opcode& opcode)
{
    if (opcode.name() == "bar") return together([](Warp&, u32, u32) { return 0; });
    opcode.takeType();
    if (opcode.name() == "shfl") return shuffle(opcode.takeAny({"up", "down", "bfly", "idx"}));
    if (opcode.name() == "vote") return vote(opcode.takeAny({"all", "any", "ballot"}));
    return {};
}

} // namespace sim::ptx
