#include "opcode.h"

#include <algorithm>

namespace sim::ptx {

std::optional<Type> Type::named(std::string_view name)
{
    if (name == "pred") return Type{'p', 1};
    if (name.find_first_of("busf") != 0) return std::nullopt;
    for (const u32 bits : {8, 16, 32, 64})
        if (name.substr(1) == std::to_string(bits)) return Type{name[0], bits};
    return std::nullopt;
}

Opcode::Opcode(std::string_view text) : text_(text), name_(text.substr(0, text.find('.')))
{
    for (std::size_t dot = name_.size(); dot < text.size(); dot += modifiers_.back().size() + 1) {
        const std::string_view rest = text.substr(dot + 1);
        modifiers_.push_back(rest.substr(0, rest.find('.')));
    }
}

bool Opcode::has(std::string_view modifier) const { return std::ranges::count(modifiers_, modifier) > 0; }

bool Opcode::take(std::string_view modifier) { return std::erase(modifiers_, modifier) > 0; }

std::string_view Opcode::takeAny(std::initializer_list<std::string_view> modifiers)
{
    for (const std::string_view modifier : modifiers)
        if (take(modifier)) return modifier;
    return {};
}

Type Opcode::takeType()
{
    const auto found = std::ranges::find_if(modifiers_, [](auto part) { return Type::named(part).has_value(); });
    require(found != modifiers_.end());
    const Type type = *Type::named(*found);
    modifiers_.erase(found);
    return type;
}

bool Opcode::hasFloatType() const
{
    return std::ranges::any_of(modifiers_, [](auto part) { return Type::named(part) && part[0] == 'f'; });
}

void Opcode::require(bool isKnown) const
{
    if (!isKnown) throw Unknown("instruction", text_);
}

} // namespace sim::ptx
