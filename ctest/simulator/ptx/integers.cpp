// Arithmetic on integers, and logic on bits. Where the low bits of a result do not depend on the width, all is done
// in 64.
#include "actions.h"

#include <algorithm>

namespace sim::ptx {
namespace {

__extension__ using Wide = __int128;

Wide valueOf(Type type, u64 held)
{
    return type.isSigned() ? Wide{static_cast<i64>(type.widen(held))} : type.widen(held);
}

u64 highProduct(Type type, u64 a, u64 b)
{
    __extension__ using Product = unsigned __int128;
    return static_cast<u64>(static_cast<Product>(valueOf(type, a)) * static_cast<Product>(valueOf(type, b)) >>
                            type.bits);
}

// add.cc, addc, sub.cc and subc. For a difference, the carry is a borrow.
Action carrying(Type type, bool subtracts, bool takesCarry, bool setsCarry)
{
    return [=](Warp& warp, const Instruction&) {
        Lanes results;
        Lanes carries;
        for (u32 lane = 0; lane < kLanes; ++lane) {
            const Wide first = warp.input(0)[lane] & type.mask();
            const Wide second = Wide{warp.input(1)[lane] & type.mask()} + (takesCarry ? warp[Carry][lane] : 0);
            const Wide exact = subtracts ? first - second : first + second;
            results[lane] = static_cast<u64>(exact);
            carries[lane] = exact >> type.bits != 0 ? 1 : 0;
        }
        warp.output(0, results);
        if (setsCarry) warp.set(Carry, carries);
    };
}

Action sum(Opcode& opcode)
{
    const Type type = opcode.takeType();
    const bool subtracts = opcode.name().starts_with("sub");
    const bool takesCarry = opcode.name().ends_with('c');
    const bool setsCarry = opcode.take("cc");
    if (takesCarry || setsCarry) return carrying(type, subtracts, takesCarry, setsCarry);
    if (subtracts) return lanewise<2>([](u64 a, u64 b) { return a - b; });
    return lanewise<2>([](u64 a, u64 b) { return a + b; });
}

template <class Multiply> Action productOrSum(const Opcode& opcode, Multiply multiply)
{
    if (opcode.name() == "mul") return lanewise<2>(multiply);
    return lanewise<3>([=](u64 a, u64 b, u64 c) { return multiply(a, b) + c; });
}

Action product(Opcode& opcode)
{
    const Type type = opcode.takeType();
    if (opcode.take("lo")) return productOrSum(opcode, [](u64 a, u64 b) { return a * b; });
    if (opcode.take("hi")) return productOrSum(opcode, [=](u64 a, u64 b) { return highProduct(type, a, b); });
    opcode.require(opcode.take("wide"));
    return productOrSum(opcode, [=](u64 a, u64 b) { return type.widen(a) * type.widen(b); });
}

// A division by zero gives a value that the machine chooses.
Action quotient(Type type, bool wantsRemainder)
{
    return lanewise<2>([=](u64 a, u64 b) {
        const Wide dividend = valueOf(type, a);
        const Wide divisor = valueOf(type, b);
        if (divisor == 0) return ~u64{0};
        return static_cast<u64>(wantsRemainder ? dividend % divisor : dividend / divisor);
    });
}

// An amount beyond the width shifts everything out.
u64 shiftedLeft(u64 value, u32 amount) { return amount < 64 ? value << amount : 0; }

u64 shiftedRight(Type type, u64 held, u32 amount)
{
    if (type.isSigned()) return static_cast<i64>(type.widen(held)) >> std::min(amount, 63U);
    return amount < 64 ? type.widen(held) >> amount : 0;
}

Action funnelShift(Opcode& opcode)
{
    const bool left = opcode.takeAny({"l", "r"}) == "l";
    const bool wraps = opcode.takeAny({"wrap", "clamp"}) == "wrap";
    opcode.takeType();
    return lanewise<3>([=](u32 low, u64 high, u32 asked) {
        const u64 pair = high << 32 | low;
        const u32 amount = wraps ? asked % 32 : std::min(asked, 32U);
        return left ? pair << amount >> 32 : pair >> amount;
    });
}

u64 extractedField(Type type, u64 held, std::uint8_t start, std::uint8_t length)
{
    if (length == 0) return 0;
    return Type{type.letter, std::min<u32>(length, 64)}.widen(shiftedRight(type, held, start));
}

u64 insertedField(u64 field, u64 into, std::uint8_t start, std::uint8_t length)
{
    const u64 mask = shiftedLeft(shiftedLeft(1, length) - 1, start);
    return (into & ~mask) | (shiftedLeft(field, start) & mask);
}

// Each four bits of the selector pick one of eight bytes, or that byte's sign.
u64 permutedBytes(u32 low, u64 high, u32 selector)
{
    const u64 bytes = high << 32 | low;
    u32 result = 0;
    for (u32 place = 0; place < 4; ++place) {
        const u32 choice = selector >> 4 * place;
        const u32 byte = bytes >> 8 * (choice & 7) & 0xff;
        const bool wantsSign = (choice & 8) != 0;
        result |= (wantsSign ? (byte >> 7) * 0xff : byte) << 8 * place;
    }
    return result;
}

u64 reversedBits(Type type, u64 held)
{
    u64 result = 0;
    for (u32 bit = 0; bit < type.bits; ++bit) result = result << 1 | (held >> bit & 1);
    return result;
}

// The place of the highest bit that is set, or the shift that takes it to the top.
u64 highestBit(Type type, u64 held, bool asShift)
{
    const u64 width = std::bit_width(type.widen(held));
    if (width == 0) return ~u64{0};
    return asShift ? type.bits - width : width - 1;
}

} // namespace

Action decodeInteger(Opcode& opcode)
{
    const std::string_view name = opcode.name();
    if (name == "add" || name == "addc" || name == "sub" || name == "subc") return sum(opcode);
    if (name == "mul" || name == "mad") return product(opcode);
    if (name == "div" || name == "rem") return quotient(opcode.takeType(), name == "rem");
    if (name == "min" || name == "max") {
        const Type type = opcode.takeType();
        const bool wantsLess = name == "min";
        return lanewise<2>([=](u64 a, u64 b) { return (type.rank(a) < type.rank(b)) == wantsLess ? a : b; });
    }
    if (name == "neg" || name == "abs") {
        const Type type = opcode.takeType();
        const bool always = name == "neg";
        return lanewise<1>([=](u64 a) { return always || (a & type.signBit()) != 0 ? 0 - a : a; });
    }
    return {};
}

Action decodeBits(Opcode& opcode)
{
    const std::string_view name = opcode.name();
    if (name == "shf") return funnelShift(opcode);
    const Type type = opcode.takeType();
    if (name == "and") return lanewise<2>([](u64 a, u64 b) { return a & b; });
    if (name == "or") return lanewise<2>([](u64 a, u64 b) { return a | b; });
    if (name == "xor") return lanewise<2>([](u64 a, u64 b) { return a ^ b; });
    if (name == "not") return lanewise<1>([](u64 a) { return ~a; });
    if (name == "shl") return lanewise<2>([](u64 a, u32 amount) { return shiftedLeft(a, amount); });
    if (name == "shr") return lanewise<2>([=](u64 a, u32 amount) { return shiftedRight(type, a, amount); });
    if (name == "bfe")
        return lanewise<3>([=](u64 a, u32 start, u32 bits) { return extractedField(type, a, start, bits); });
    if (name == "bfi") return lanewise<4>(&insertedField);
    if (name == "prmt") return lanewise<3>(&permutedBytes);
    if (name == "brev") return lanewise<1>([=](u64 a) { return reversedBits(type, a); });
    if (name == "popc") return lanewise<1>([=](u64 a) { return std::popcount(type.widen(a)); });
    if (name == "clz") return lanewise<1>([=](u64 a) { return type.bits - std::bit_width(type.widen(a)); });
    if (name == "bfind" && !type.isSigned()) {
        const bool asShift = opcode.take("shiftamt");
        return lanewise<1>([=](u64 a) { return highestBit(type, a, asShift); });
    }
    return {};
}

} // namespace sim::ptx
