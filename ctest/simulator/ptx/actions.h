// What instructions do, as the PTX ISA describes it. Each decoder gives an empty action for one that is not its own.
#pragma once

#include "warp.h"

#include <type_traits>

namespace sim::ptx {

// Whether an instruction's first operand is written.
bool hasResult(std::string_view name);

// Sets the flow and the action of an instruction whose operands have been read.
void decode(Opcode& opcode, Instruction& instruction, u32 target);

Action decodeMove(Opcode& opcode, const Instruction& instruction);
Action decodeInteger(Opcode& opcode);
Action decodeBits(Opcode& opcode);
Action decodeFloat(Opcode& opcode);
Action decodeConversion(Opcode& opcode);
Action decodeComparison(Opcode& opcode);
Action decodeAccess(Opcode& opcode, u32 target);
Action decodeCollective(Opcode& opcode);

// The action that applies `rule` to the first `kInputs` inputs, in each lane. Idle lanes compute too, on stale values,
// so a rule must be safe for any.
template <std::size_t kInputs, class Rule> Action lanewise(Rule rule)
{
    const auto apply = [rule]<std::size_t... kInput>(Warp& warp, std::index_sequence<kInput...>) {
        const std::array<const u64*, kInputs> inputs{warp.input(kInput).data()...};
        const Rule own = rule; // which no result can alias
        Lanes results;
        for (u32 lane = 0; lane < kLanes; ++lane) results[lane] = own(inputs[kInput][lane]...);
        warp.output(0, results);
    };
    return [apply](Warp& warp, const Instruction&) { apply(warp, std::make_index_sequence<kInputs>()); };
}

template <class Real> using BitsOf = std::conditional_t<sizeof(Real) == 8, u64, u32>;

template <class Real> Real realIn(u64 held) { return std::bit_cast<Real>(static_cast<BitsOf<Real>>(held)); }

// A GPU's operations on floats give one NaN, whatever the payloads of their operands.
template <class Real> u64 resultBits(Real value)
{
    if (sizeof(Real) == 4 && value != value) return 0x7fffffff;
    return std::bit_cast<BitsOf<Real>>(value);
}

// For instructions that take a subnormal float for a zero of its sign.
inline u64 flushedSingle(u64 held) { return (held & 0x7f800000) == 0 ? held & 0x80000000 : held; }

// The same action under one of the modes rn, rz, rm and rp.
Action withRounding(std::string_view mode, Action action);

} // namespace sim::ptx
