// The names of columns as calls take them: literals, strings or string views, alone or in lists.
#pragma once

#include "aether/detail/Handle.h"

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace aether {
namespace detail {

template <class T>
concept CText = std::is_convertible_v<const T&, const char*>;
template <class T>
concept Text = CText<T> || std::is_convertible_v<const T&, std::string_view>;

// A copy of a name, as the C API takes it.
class Name {
public:
    template <Text T> Name(const T& text)
    {
        if constexpr (CText<T>)
            copy(static_cast<const char*>(text));
        else
            copy(std::string_view(text));
    }

    const char* data() const { return text_.c_str(); }

    // The library's copy, which outlives any field.
    const char* lasting() const { return detail::get<const char*>(aether_name_intern, data()); }

private:
    void copy(const char* text) { text_ = text != nullptr ? text : ""; }

    // A NUL would end the name early, and so name another column. It becomes a byte that the library refuses.
    void copy(std::string_view text)
    {
        text_ = text;
        for (char& letter : text_) letter = letter == '\0' ? '\xff' : letter;
    }

    std::string text_;
};

// They last as long as the names.
inline std::vector<const char*> textsOf(const std::vector<Name>& names)
{
    std::vector<const char*> texts;
    texts.reserve(names.size());
    for (const Name& name : names) texts.push_back(name.data());
    return texts;
}

// One entry, several in braces, or any container of them.
template <class Entry> struct OneOrMore {
    OneOrMore(std::initializer_list<Entry> several) : entries(several) {}

    template <class One>
        requires std::is_convertible_v<const One&, Entry>
    OneOrMore(const One& one) : entries{one}
    {
    }

    template <class Container>
        requires requires(const Container& container) { Entry(*std::begin(container)); }
    OneOrMore(const Container& container)
    {
        for (const auto& entry : container) entries.emplace_back(entry);
    }

    std::vector<Entry> entries;
};

} // namespace detail

// A column to sort by. A plain name is an ascending one.
struct SortKey {
    template <detail::Text T> SortKey(const T& called) : name(called) {}

    detail::Name name;
    bool isDescending = false;
};

// As in batch.sortBy({"cell", descending("energy")}).
template <detail::Text T> SortKey descending(const T& name)
{
    SortKey key(name);
    key.isDescending = true;
    return key;
}

} // namespace aether
