// Arithmetic on floats, and comparisons.
//
// The approximate instructions are as exact as the host's library, and so more exact than a GPU's. A multiplication and
// an addition are never fused, though ptxas may fuse those that name no rounding.
#include "actions.h"

#include <cfenv>
#include <cmath>

namespace sim::ptx {
namespace {

// What an instruction does to its operands and its result, besides the operation.
template <class Real> struct Treatment {
    bool flushes;
    bool saturates;

    u64 flushed(u64 held) const { return sizeof(Real) == 4 && flushes ? flushedSingle(held) : held; }
    Real read(u64 held) const { return realIn<Real>(flushed(held)); }

    template <std::size_t kInputs, class Rule> Action action(Rule rule) const
    {
        return lanewise<kInputs>([*this, rule](auto... held) {
            const Real value = rule(read(held)...);
            return flushed(resultBits(saturates ? std::fmin(std::fmax(value, Real{0}), Real{1}) : value));
        });
    }
};

// A NaN loses to a number, and -0 is below +0.
template <class Real> Real extreme(Real a, Real b, bool wantsLess)
{
    if (a != a || b != b) return a != a ? b : a;
    const bool isLess = a == b ? std::signbit(a) : a < b;
    return isLess == wantsLess ? a : b;
}

using Function1 = double (*)(double);

// Rounding one of these to a float gives what the float's own operation would.
Function1 functionNamed(std::string_view name)
{
    if (name == "rcp") return [](double a) { return 1 / a; };
    if (name == "sqrt") return [](double a) { return std::sqrt(a); };
    if (name == "rsqrt") return [](double a) { return 1 / std::sqrt(a); };
    if (name == "ex2") return [](double a) { return std::exp2(a); };
    if (name == "lg2") return [](double a) { return std::log2(a); };
    if (name == "sin") return [](double a) { return std::sin(a); };
    if (name == "cos") return [](double a) { return std::cos(a); };
    return nullptr;
}

template <class Real> Action arithmetic(Opcode& opcode)
{
    const std::string_view name = opcode.name();
    const Treatment<Real> each{opcode.take("ftz"), opcode.take("sat")};
    if (name == "add") return each.template action<2>([](Real a, Real b) { return a + b; });
    if (name == "sub") return each.template action<2>([](Real a, Real b) { return a - b; });
    if (name == "mul") return each.template action<2>([](Real a, Real b) { return a * b; });
    if (name == "fma") return each.template action<3>([](Real a, Real b, Real c) { return std::fma(a, b, c); });
    if (name == "neg") return each.template action<1>([](Real a) { return -a; });
    if (name == "abs") return each.template action<1>([](Real a) { return std::abs(a); });
    if (name == "copysign") return each.template action<2>([](Real sign, Real a) { return std::copysign(a, sign); });
    if (name == "min") return each.template action<2>([](Real a, Real b) { return extreme(a, b, true); });
    if (name == "max") return each.template action<2>([](Real a, Real b) { return extreme(a, b, false); });
    opcode.takeAny({"approx", "full"});
    if (name == "div") return each.template action<2>([](Real a, Real b) { return a / b; });
    const Function1 function = functionNamed(name);
    if (function == nullptr) return {};
    return each.template action<1>([=](Real a) { return static_cast<Real>(function(a)); });
}

// A comparison is the set of outcomes for which it holds.
enum Outcome : u32 { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

u32 takeOutcomes(Opcode& opcode)
{
    static const auto& ordered =
        *new std::map<std::string, u32>{{"lt", Less},    {"eq", Equal},          {"le", Less | Equal},
                                        {"gt", Greater}, {"ne", Less | Greater}, {"ge", Greater | Equal}};
    for (const auto& [name, outcomes] : ordered) {
        if (opcode.take(name)) return outcomes;
        if (opcode.take(name + "u")) return outcomes | Unordered;
    }
    if (opcode.take("nan")) return Unordered;
    opcode.require(opcode.take("num"));
    return Less | Equal | Greater;
}

template <class T> bool holds(u32 outcomes, T a, T b)
{
    const u32 outcome = (a < b ? Less : 0U) | (a == b ? Equal : 0U) | (a > b ? Greater : 0U);
    return ((outcome == 0 ? Unordered : outcome) & outcomes) != 0;
}

template <class Real> Action comparison(u32 outcomes, bool flushes)
{
    const Treatment<Real> each{flushes, false};
    return lanewise<2>([=](u64 a, u64 b) { return holds(outcomes, each.read(a), each.read(b)); });
}

} // namespace

Action withRounding(std::string_view mode, Action action)
{
    if (mode.empty() || mode == "rn" || !action) return action;
    const int direction = mode == "rz" ? FE_TOWARDZERO : mode == "rm" ? FE_DOWNWARD : FE_UPWARD;
    return [direction, action = std::move(action)](Warp& warp, const Instruction& instruction) {
        std::fesetround(direction);
        action(warp, instruction);
        std::fesetround(FE_TONEAREST);
    };
}

Action decodeFloat(Opcode& opcode)
{
    const Type type = opcode.takeType();
    opcode.require(type.bits >= 32);
    const std::string_view rounding = opcode.takeAny({"rn", "rz", "rm", "rp"});
    return withRounding(rounding, type.bits == 32 ? arithmetic<float>(opcode) : arithmetic<double>(opcode));
}

Action decodeComparison(Opcode& opcode)
{
    const Type type = opcode.takeType();
    const u32 outcomes = takeOutcomes(opcode);
    if (!type.isFloat()) return lanewise<2>([=](u64 a, u64 b) { return holds(outcomes, type.rank(a), type.rank(b)); });
    opcode.require(type.bits >= 32);
    return type.bits == 32 ? comparison<float>(outcomes, opcode.take("ftz")) : comparison<double>(outcomes, false);
}

} // namespace sim::ptx
