// The layout of a struct, from its members.
#pragma once

#include "aether/batch/Names.h"
#include "aether/detail/Describe.h"

#include <array>
#include <vector>

namespace aether {
namespace detail {

// The item that a member is: a number, or arrays or an Item of them.
template <class T, size_t... Es> struct Member {
    static aether_item item() { return itemOf<T>(extents<Es...>{}); }
};
template <class T, size_t N, size_t... Es> struct Member<T[N], Es...> : Member<T, Es..., N> {};
template <class T, size_t N, size_t... Es> struct Member<std::array<T, N>, Es...> : Member<T, Es..., N> {};
template <class T, size_t... Inner, size_t... Es>
struct Member<Item<T, Inner...>, Es...> : Member<T, Es..., Inner...> {};

} // namespace detail

// A named member of `Record`, as in {"position", &Atom::position}.
template <class Record> struct Field : aether_field {
    template <class T>
    Field(const detail::Name& called, T Record::*member, bool bigEndian = false)
        : aether_field{called.lasting(), detail::Member<std::remove_cv_t<T>>::item(), offsetOf(member), bigEndian}
    {
    }

private:
    template <class T> static size_t offsetOf(T Record::*member)
    {
        // Only addresses are taken, so no record need be constructed.
        alignas(Record) unsigned char room[sizeof(Record)];
        const auto* const record = reinterpret_cast<const Record*>(room);
        return reinterpret_cast<uintptr_t>(&(record->*member)) - reinterpret_cast<uintptr_t>(record);
    }
};

// Members that are left out count as padding, and are never written.
template <class Record> class RecordLayout {
    static_assert(std::is_trivially_copyable_v<Record>, "a record must survive a byte copy");

public:
    RecordLayout(std::initializer_list<Field<Record>> fields)
        : fields_(fields.begin(), fields.end()),
          handle_(detail::get<aether_record_layout*>(aether_record_layout_create, sizeof(Record), fields_.data(),
                                                     fields_.size()))
    {
    }

    const std::vector<aether_field>& fields() const { return fields_; }

    // For the C API.
    aether_records describe(const Record* records, size_t count, Device device = {}) const
    {
        return {handle_.get(), const_cast<Record*>(records), count, detail::toC(device)};
    }

private:
    std::vector<aether_field> fields_;
    detail::Handle<aether_record_layout, aether_record_layout_free> handle_;
};

} // namespace aether
