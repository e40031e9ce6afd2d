// The instruction cvt. Every float is exact as a double, so each conversion of one goes that way and rounds only once.
#include "actions.h"

#include <cmath>

namespace sim::ptx {
namespace {

#ifdef __aarch64__
using Half = __fp16;
#else
using Half = _Float16;
#endif

double readFloat(Type type, u64 held, bool flushes)
{
    if (type.bits == 64) return realIn<double>(held);
    if (type.bits == 32) return realIn<float>(flushes ? flushedSingle(held) : held);
    return std::bit_cast<Half>(static_cast<std::uint16_t>(held));
}

template <class Number> u64 toFloat(Type type, Number value)
{
    if (type.bits == 64) return resultBits(static_cast<double>(value));
    if (type.bits == 32) return resultBits(static_cast<float>(value));
    return value != value ? 0x7fff : std::bit_cast<std::uint16_t>(static_cast<Half>(static_cast<double>(value)));
}

// Gives the nearest end of the range for a number beyond it. NaN gives 0, or the sign bit if either type has 64 bits.
u64 toInteger(Type type, double whole, Type from)
{
    if (whole != whole) return type.bits == 64 || from.bits == 64 ? u64{1} << (type.bits - 1) : 0;
    const double beyond = std::ldexp(1.0, static_cast<int>(type.isSigned() ? type.bits - 1 : type.bits));
    if (whole >= beyond) return type.mask() ^ type.signBit();
    if (!type.isSigned()) return whole > 0 ? static_cast<u64>(whole) : 0;
    return static_cast<i64>(std::fmax(whole, -beyond));
}

Action fromFloat(Opcode& opcode, Type to, Type from, bool toWhole)
{
    const bool flushes = opcode.take("ftz");
    const bool saturates = opcode.take("sat") && to.isFloat();
    opcode.require(toWhole || to.isFloat());
    return lanewise<1>([=](u64 held) {
        double value = readFloat(from, held, flushes);
        if (toWhole) value = std::nearbyint(value);
        if (!to.isFloat()) return toInteger(to, value, from);
        if (saturates) value = std::fmin(std::fmax(value, 0), 1);
        return flushes && to.bits == 32 ? flushedSingle(toFloat(to, value)) : toFloat(to, value);
    });
}

} // namespace

Action decodeConversion(Opcode& opcode)
{
    const Type to = opcode.takeType();
    const Type from = opcode.takeType();
    if (!to.isFloat() && !from.isFloat()) return lanewise<1>([=](u64 held) { return to.widen(from.widen(held)); });

    const std::string_view mode = opcode.takeAny({"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
    const std::string_view direction = mode.substr(0, 2);
    if (from.isFloat()) return withRounding(direction, fromFloat(opcode, to, from, mode.ends_with('i')));
    if (from.isSigned())
        return withRounding(direction, lanewise<1>([=](u64 held) { return toFloat<i64>(to, from.widen(held)); }));
    return withRounding(direction, lanewise<1>([=](u64 held) { return toFloat<u64>(to, from.widen(held)); }));
}

} // namespace sim::ptx
