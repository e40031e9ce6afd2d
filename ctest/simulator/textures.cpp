// Textures over linear memory.
#include "driver.h"

#include <map>

namespace sim {
namespace {

// The start of CUDA_RESOURCE_DESC, for a linear resource.
struct Resource {
    unsigned type;
    const char* data;
    unsigned format;
    unsigned channels;
    std::size_t size;
};

// The start of CUDA_TEXTURE_DESC.
struct Sampling {
    unsigned addressModes[3];
    unsigned filterMode;
    unsigned flags;
};

struct Texture {
    Resource resource;
    bool readsIntegers;
};

std::map<std::uint64_t, Texture>& textures()
{
    static auto* const all = new std::map<std::uint64_t, Texture>;
    return *all;
}

} // namespace

// The formats are 1 to 3 for unsigned integers of 1, 2 and 4 bytes, 8 to 10 for signed ones, and 32 for floats.
std::optional<Texels> texelsOf(std::uint64_t texture)
{
    static const auto& channelBytes =
        *new std::map<unsigned, unsigned>{{1, 1}, {2, 2}, {3, 4}, {8, 1}, {9, 2}, {10, 4}, {32, 4}};
    if (!textures().contains(texture)) return std::nullopt;
    const auto& [resource, readsIntegers] = textures().at(texture);
    if (!channelBytes.contains(resource.format)) return std::nullopt;
    const unsigned bytes = channelBytes.at(resource.format);
    if (bytes < 4 && !readsIntegers) return std::nullopt;
    return Texels{resource.data, resource.size, resource.channels, bytes,
                  resource.format >= 8 && resource.format <= 10};
}

EXPORT Result cuDeviceGetTexture1DLinearMaxWidth(std::size_t* width, unsigned /*format*/, unsigned /*channels*/,
                                                 int /*device*/)
{
    return call(__func__, [&] { *width = std::size_t{1} << 28; });
}

EXPORT Result cuTexObjectCreate(std::uint64_t* out, const Resource* resource, const Sampling* sampling,
                                const void* view)
{
    return call(__func__, [&] {
        static std::uint64_t made = 0;
        require(resource->type == 2 && sampling != nullptr && view == nullptr, InvalidValue);
        require(isWithinDevice(resource->data, resource->size, current().device), InvalidValue);
        *out = ++made;
        textures()[made] = {*resource, (sampling->flags & 1) != 0};
        ++liveObjects();
    });
}

EXPORT Result cuTexObjectGetResourceDesc(Resource* out, std::uint64_t texture)
{
    return call(__func__, [&] { *out = textures().at(texture).resource; });
}

EXPORT Result cuTexObjectDestroy(std::uint64_t texture)
{
    return call(__func__, [&] {
        current();
        require(textures().erase(texture) == 1, InvalidValue);
        --liveObjects();
    });
}

} // namespace sim
