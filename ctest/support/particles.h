// A batch whose every value follows from its sample's id, so that a sample that was torn apart shows.
#pragma once

#include "c_api.h"

#include <cstddef>

namespace test {

using Batch = Owned<aether_batch, aether_batch_free>;
using Layout = Owned<aether_record_layout, aether_record_layout_free>;
using Ids = std::vector<int32_t>;

struct Particle {
    double position[3];
    float weight;
    int32_t id;
    uint8_t kind;

    static Particle of(int32_t id)
    {
        return {{id * 1.0, id * 2.0, id * 3.0}, static_cast<float>(id % 7 - 3), id, static_cast<uint8_t>(id % 5)};
    }
    bool operator==(const Particle&) const = default;
};

inline const std::vector<aether_field> kParticleFields{
    {"position", {AETHER_F64, 1, {3}, 0}, offsetof(Particle, position), false},
    {"weight", {AETHER_F32, 0, {}, 0}, offsetof(Particle, weight), false},
    {"id", {AETHER_I32, 0, {}, 0}, offsetof(Particle, id), false},
    {"kind", {AETHER_U8, 0, {}, 0}, offsetof(Particle, kind), false},
};

inline Layout particleLayout()
{
    return Layout(aether_record_layout_create, sizeof(Particle), kParticleFields.data(), kParticleFields.size());
}

inline aether_batch_info info(const Batch& batch)
{
    return get<aether_batch_info>(aether_batch_get_info, static_cast<aether_batch*>(batch));
}

inline aether_view column(const Batch& batch, const char* name)
{
    return get<aether_view>(aether_batch_view, static_cast<aether_batch*>(batch), name);
}

inline aether_status appendParticles(const Batch& batch, const Ids& ids, aether_flags flags = 0)
{
    std::vector<Particle> particles;
    particles.reserve(ids.size());
    for (const int32_t id : ids) particles.push_back(Particle::of(id));
    const Layout layout = particleLayout();
    const aether_records records{layout, particles.data(), particles.size(), AETHER_CPU};
    return aether_batch_append_records(batch, &records, nullptr, flags);
}

inline Batch particles(aether_device device, const Ids& ids = {})
{
    Batch batch(aether_batch_create, kParticleFields.data(), kParticleFields.size(), device);
    EXPECT_OK(appendParticles(batch, ids));
    return batch;
}

inline Ids idsFrom(int32_t first, size_t count)
{
    Ids ids(count);
    std::iota(ids.begin(), ids.end(), first);
    return ids;
}

// The id of each sample, or -1 for one whose columns disagree.
inline Ids idsOf(const Batch& batch, aether_stream stream = nullptr)
{
    std::vector<Particle> found(info(batch).samples);
    const Layout layout = particleLayout();
    const aether_records records{layout, found.data(), found.size(), AETHER_CPU};
    EXPECT_OK(aether_batch_to_records(batch, &records, stream, 0));
    Ids ids;
    ids.reserve(found.size());
    for (const Particle& each : found) ids.push_back(each == Particle::of(each.id) ? each.id : -1);
    return ids;
}

// The view lasts as long as the list.
inline aether_view listOf(const Ids& list)
{
    return view(const_cast<int32_t*>(list.data()), AETHER_I32, {std::ssize(list)});
}

} // namespace test
