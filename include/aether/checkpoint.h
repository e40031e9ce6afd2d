// Saves batches to HDF5 files, and loads them on any number of processes. hdf5.h, and aether_checkpoint in c_api.h,
// have the contracts. It needs HDF5 and no MPI: include <aether/group.h> too for a group of a communicator.
#pragma once

#include "aether/checkpoint/Section.h"
#include "aether/hdf5.h"

#include <filesystem>

namespace aether {
inline namespace AETHER_MODE_ {

// Writes a file with these sections, and no others. The old file is replaced only when the new one is whole.
inline void saveCheckpoint(const mpi::Group& group, const std::filesystem::path& path,
                           const std::vector<Section>& sections, When when = {})
{
    if (group.handle() == nullptr) err::fail("saveCheckpoint", path.c_str(), 0, "the group has been moved from");
    std::vector<std::vector<aether_attribute>> attributes(sections.size());
    std::vector<aether_section> described;
    for (size_t k = 0; k < sections.size(); ++k) {
        for (const Attribute& attribute : sections[k].attributes) attributes[k].push_back(attribute.described());
        described.push_back(
            {sections[k].location.data(), sections[k].batch, attributes[k].data(), attributes[k].size()});
    }
    detail::check(
        aether_hdf5_save(group.handle(), path.c_str(), described.data(), described.size(), when.stream, when.flags));
}

// For this process by itself. Under MPI, processes that call it with one path replace each other's files.
inline void saveCheckpoint(const std::filesystem::path& path, const std::vector<Section>& sections, When when = {})
{
    saveCheckpoint(mpi::Group::alone(), path, sections, when);
}

// A file that is open for reading. A location is the path of an HDF5 group in it. Opening and loading are collective.
class Checkpoint {
public:
    Checkpoint(const mpi::Group& group, const std::filesystem::path& path)
    {
        if (group.handle() == nullptr) err::fail("Checkpoint", path.c_str(), 0, "the group has been moved from");
        handle_.reset(detail::get<aether_checkpoint*>(aether_hdf5_open, group.handle(), path.c_str()));
    }
    explicit Checkpoint(const std::filesystem::path& path) : Checkpoint(mpi::Group::alone(), path) {}

    // A new batch with every column of a location, and this process's share of the samples.
    Batch load(const detail::Name& location, Device device = {}, When when = {}) const
    {
        return loadNew(location, {}, device, when);
    }
    // With just these columns.
    Batch load(const detail::Name& location, std::initializer_list<detail::Name> names, Device device = {},
               When when = {}) const
    {
        return loadNew(location, chosen(names), device, when);
    }
    Batch load(const detail::Name& location, const detail::OneOrMore<detail::Name>& names, Device device = {},
               When when = {}) const
    {
        return loadNew(location, chosen(names), device, when);
    }

    // Replaces the samples of a batch. It takes the batch's columns, and casts them.
    void load(const detail::Name& location, Batch& batch, When when = {}) const { loadInto(location, batch, {}, when); }
    // It takes these columns, and zeroes the batch's others.
    void load(const detail::Name& location, Batch& batch, std::initializer_list<detail::Name> names,
              When when = {}) const
    {
        loadInto(location, batch, chosen(names), when);
    }
    void load(const detail::Name& location, Batch& batch, const detail::OneOrMore<detail::Name>& names,
              When when = {}) const
    {
        loadInto(location, batch, chosen(names), when);
    }

    // As a Batch takes them.
    std::vector<aether_field> columns(const detail::Name& location) const
    {
        const aether_section_info info = list(location);
        std::vector<aether_field> fields(info.columns, info.columns + info.column_count);
        for (aether_field& field : fields) field.name = detail::Name(field.name).lasting();
        return fields;
    }
    // Those of all processes, in the first column; 0 if there is none.
    size_t samples(const detail::Name& location) const
    {
        const aether_section_info info = list(location);
        return info.column_count > 0 ? info.samples[0] : 0;
    }
    std::vector<std::string> groups(const detail::Name& location = "/") const
    {
        const aether_section_info info = list(location);
        return {info.groups, info.groups + info.group_count};
    }
    std::vector<std::string> attributes(const detail::Name& location) const
    {
        std::vector<std::string> names;
        for (const aether_attribute& attribute : attributesOf(location)) names.emplace_back(attribute.name);
        return names;
    }

    // As a std::string, or cast to a number, an item or a std::vector of numbers.
    template <class T> T attribute(const detail::Name& location, const detail::Name& name) const
    {
        T value{};
        if constexpr (std::is_same_v<T, std::string>) {
            value = detail::get<const char*>(aether_checkpoint_read_text, handle(), location.data(), name.data());
        } else if constexpr (detail::AttributeNumber<T>) {
            readNumbers(location, name, &value, 1);
        } else if constexpr (detail::Operand<T>) {
            readNumbers(location, name, value.data(), sizeof value / sizeof *value.data());
        } else {
            if constexpr (requires { value.resize(0); }) value.resize(numbersIn(location, name));
            readNumbers(location, name, value.data(), value.size());
        }
        return value;
    }

    // For the C API. It stays this checkpoint's, and is null after a move.
    aether_checkpoint* handle() const { return handle_.get(); }

private:
    aether_section_info list(const detail::Name& location) const
    {
        return detail::get<aether_section_info>(aether_checkpoint_list, handle(), location.data());
    }

    std::span<const aether_attribute> attributesOf(const detail::Name& location) const
    {
        const aether_section_info info = list(location);
        return {info.attributes, info.attribute_count};
    }

    // 0 if there is no such attribute, which reading it then reports.
    size_t numbersIn(const detail::Name& location, const detail::Name& name) const
    {
        for (const aether_attribute& attribute : attributesOf(location)) {
            if (std::strcmp(attribute.name, name.data()) != 0) continue;
            size_t count = 1;
            for (int32_t mode = 0; mode < attribute.item.rank; ++mode) count *= attribute.item.shape[mode];
            return count;
        }
        return 0;
    }

    template <class T>
    void readNumbers(const detail::Name& location, const detail::Name& name, T* numbers, size_t count) const
    {
        const aether_dtype dtype = detail::toC(dtype_of<T>());
        detail::check(aether_checkpoint_read_numbers(handle(), location.data(), name.data(), dtype, count, numbers));
    }

    // They point into the names.
    static std::vector<const char*> chosen(const detail::OneOrMore<detail::Name>& names)
    {
        std::vector<const char*> texts = detail::textsOf(names.entries);
        // So that an empty list is not null, which would choose all.
        texts.reserve(1);
        return texts;
    }

    Batch loadNew(const detail::Name& location, std::span<const char* const> names, Device device, When when) const
    {
        return Batch(detail::get<aether_batch*>(aether_checkpoint_load_new, handle(), location.data(), names.data(),
                                                names.size(), detail::toC(device), when.stream, when.flags));
    }

    void loadInto(const detail::Name& location, Batch& batch, std::span<const char* const> names, When when) const
    {
        detail::check(aether_checkpoint_load(handle(), location.data(), batch.handle(), names.data(), names.size(),
                                             when.stream, when.flags));
    }

    detail::Handle<aether_checkpoint, aether_checkpoint_free> handle_;
};

} // namespace AETHER_MODE_
} // namespace aether
