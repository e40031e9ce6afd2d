// Hands each instruction to its decoder, and knows those that only steer threads or move bits.
#include "actions.h"

namespace sim::ptx {
namespace {

// As in `mov.b64 whole, {low, high}`.
Action packing(Type type, u32 parts)
{
    return [part = Type{'b', type.bits / parts}, parts](Warp& warp, const Instruction&) {
        Lanes whole{};
        for (u32 each = 0; each < parts; ++each)
            for (u32 lane = 0; lane < kLanes; ++lane)
                whole[lane] |= part.widen(warp.input(each)[lane]) << each * part.bits;
        warp.output(0, whole);
    };
}

Action unpacking(Type type, u32 parts)
{
    return [bits = type.bits / parts, parts](Warp& warp, const Instruction&) {
        Lanes rest = warp.input(0);
        for (u32 each = 0; each < parts; ++each) {
            warp.output(each, rest);
            for (u64& value : rest) value >>= bits;
        }
    };
}

Action decodeValue(Opcode& opcode, const Instruction& instruction, u32 target)
{
    if (Action action = decodeMove(opcode, instruction)) return action;
    if (Action action = decodeAccess(opcode, target)) return action;
    if (opcode.name() == "cvt") return decodeConversion(opcode);
    if (opcode.name() == "setp") return decodeComparison(opcode);
    if (opcode.hasFloatType()) return decodeFloat(opcode);
    if (Action action = decodeInteger(opcode)) return action;
    return decodeBits(opcode);
}

} // namespace

bool hasResult(std::string_view name) { return name != "st" && name != "red" && name != "bar"; }

Action decodeMove(Opcode& opcode, const Instruction& instruction)
{
    const auto copy = [](Warp& warp, const Instruction&) { warp.output(0, warp.input(0)); };
    if (opcode.name() == "mov") {
        const Type type = opcode.takeType();
        if (instruction.inputs.size() > 1) return packing(type, instruction.inputs.size());
        if (instruction.outputs.size() > 1) return unpacking(type, instruction.outputs.size());
        return copy;
    }
    if (opcode.name() == "cvta") {
        const u64 distance = opcode.take("to") ? 0 - kToGeneric : kToGeneric;
        opcode.takeType();
        if (opcode.takeAny({"shared", "local", "param"}).empty()) {
            opcode.takeAny({"global", "const"});
            return copy;
        }
        return lanewise<1>([=](u64 address) { return address + distance; });
    }
    if (opcode.name() == "selp") {
        opcode.takeType();
        return lanewise<3>([](u64 a, u64 b, u64 choosesA) { return b ^ ((a ^ b) & (0 - (choosesA & 1))); });
    }
    return {};
}

void decode(Opcode& opcode, Instruction& instruction, u32 target)
{
    const std::string_view name = opcode.name();
    if (name == "exit") {
        instruction.flow = Flow::Exit;
    } else if (name == "trap") {
        instruction.action = [](Warp& warp, const Instruction&) { warp.fault("traps"); };
    } else if (name == "membar") {
        // Memory is always in order here.
        opcode.takeAny({"cta", "gl", "sys"});
        instruction.action = [](Warp&, const Instruction&) {};
    } else if (name == "activemask") {
        opcode.takeType();
        instruction.action = [](Warp& warp, const Instruction&) {
            Lanes mask;
            mask.fill(warp.active());
            warp.output(0, mask);
        };
    } else if (name == "bar" && !opcode.take("warp")) {
        opcode.require(opcode.take("sync") && instruction.inputs.size() == 1 && !instruction.guard);
        instruction.flow = Flow::Barrier;
    } else if (opcode.take("sync")) {
        instruction.flow = Flow::Collective;
        instruction.action = decodeCollective(opcode);
        opcode.require(instruction.action != nullptr);
    } else {
        instruction.action = decodeValue(opcode, instruction, target);
        opcode.require(instruction.action != nullptr);
    }
}

} // namespace sim::ptx
