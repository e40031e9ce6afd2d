// Types, and the dotted name of an instruction.
#pragma once

#include "tokens.h"

#include <initializer_list>
#include <optional>
#include <vector>

namespace sim::ptx {

struct Type {
    // As in its name: b, u, s or f, or p for a predicate.
    char letter;
    u32 bits;

    static std::optional<Type> named(std::string_view name);

    u32 bytes() const { return bits / 8; }
    bool isSigned() const { return letter == 's'; }
    bool isFloat() const { return letter == 'f'; }
    u64 mask() const { return ~u64{0} >> (64 - bits); }
    u64 signBit() const { return isSigned() ? u64{1} << (bits - 1) : 0; }

    // The value in a register's low bits, extended to all 64. The bits above a value's own mean nothing.
    u64 widen(u64 held) const { return ((held & mask()) ^ signBit()) - signBit(); }
    // An unsigned number that orders as the value does.
    u64 rank(u64 held) const { return (held & mask()) ^ signBit(); }
};

// A decoder takes the parts that it understands. One that is left over makes the instruction unknown, so no modifier is
// ever ignored by accident.
class Opcode {
public:
    explicit Opcode(std::string_view text);

    std::string_view name() const { return name_; }
    bool has(std::string_view modifier) const;
    bool take(std::string_view modifier);
    // The first of them that is there, or nothing.
    std::string_view takeAny(std::initializer_list<std::string_view> modifiers);
    // The first type that is left.
    Type takeType();
    bool hasFloatType() const;

    void requireAllTaken() const { require(modifiers_.empty()); }
    void require(bool isKnown) const;

private:
    std::string_view text_;
    std::string_view name_;
    std::vector<std::string_view> modifiers_;
};

} // namespace sim::ptx
