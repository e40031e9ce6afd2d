// What a checkpoint is to hold: for each HDF5 group, a batch and attributes. This header needs no HDF5.
#pragma once

#include "aether/group/Group.h"

#include <cstring>
#include <optional>

namespace aether {
namespace detail {

template <class T>
concept AttributeNumber = HasDType<T>;

template <class List>
concept AttributeList = !Text<List> && !Operand<List> && requires(const List& list) {
    requires AttributeNumber<Bare<decltype(*std::data(list))>>;
    std::size(list);
};

} // namespace detail

using mpi::Group;

// A copy of a named value: text, a number, an item such as a Vec3d, or a list of numbers.
class Attribute {
public:
    template <detail::Text T> Attribute(detail::Name name, const T& text) : name_(std::move(name)), text_(text) {}

    template <detail::AttributeNumber T> Attribute(detail::Name name, const T& number) : name_(std::move(name))
    {
        copy(detail::itemOf<T>(extents<>{}), &number, 1);
    }

    template <class T, size_t... Es> Attribute(detail::Name name, const Item<T, Es...>& item) : name_(std::move(name))
    {
        copy(detail::itemOf<T>(extents<Es...>{}), item.data(), (Es * ... * 1));
    }

    template <detail::AttributeList List> Attribute(detail::Name name, const List& list) : name_(std::move(name))
    {
        aether_item item = detail::itemOf<detail::Bare<decltype(*std::data(list))>>(extents<1>{});
        item.shape[0] = std::size(list);
        copy(item, std::data(list), std::size(list));
    }

    template <detail::AttributeNumber T>
    Attribute(detail::Name name, std::initializer_list<T> list) : Attribute(std::move(name), std::span(list))
    {
    }

    template <class T> Attribute(detail::Name, const T&) = delete; // convert it to text, numbers or an Item

    // For the C API. It points into this attribute.
    aether_attribute described() const { return {name_.data(), text_ ? text_->data() : nullptr, item_, bytes_.data()}; }

private:
    template <class T> void copy(const aether_item& item, const T* numbers, size_t count)
    {
        item_ = item;
        const auto* const first = reinterpret_cast<const unsigned char*>(numbers);
        bytes_.assign(first, first + count * sizeof(T));
    }

    detail::Name name_;
    std::optional<detail::Name> text_;
    aether_item item_{};
    std::vector<unsigned char> bytes_;
};

inline namespace AETHER_MODE_ {

// One HDF5 group, as in {"atoms", atoms, {{"step", 100}, {"title", "melt"}}}. It refers to its batch.
struct Section {
    Section(detail::Name path, const Batch& samples, std::vector<Attribute> values = {})
        : location(std::move(path)), batch(samples.handle()), attributes(std::move(values))
    {
        // To the C API, no batch means attributes alone.
        if (batch == nullptr) err::fail("Section", location.data(), 0, "the batch has been moved from");
    }
    Section(detail::Name path, std::initializer_list<Attribute> values) : location(std::move(path)), attributes(values)
    {
    }
    Section(detail::Name path, std::vector<Attribute> values) : location(std::move(path)), attributes(std::move(values))
    {
    }

    detail::Name location;
    const aether_batch* batch = nullptr;
    std::vector<Attribute> attributes;
};

} // namespace AETHER_MODE_
} // namespace aether
