// A linear texture over a CUDA chunk.
#pragma once

#include "aether/chunk/Chunk.h"
#include "aether/detail/Describe.h"
#include "aether/dtype/Fetch.h"

namespace aether {
inline namespace AETHER_MODE_ {

// It owns the texture object, not the memory. In CPP mode it is always unbound.
template <class T> class TextureBinding {
public:
    static TextureBinding bind(const Chunk& chunk, size_t count)
    {
        TextureBinding binding;
        if constexpr (backend_enabled<kDLCUDA>) {
            if (count == 0) return binding;
            binding.texture_.reset(
                detail::get<aether_texture*>(aether_texture_create, chunk.handle(), detail::toC(dtype_of<T>()), count));
            binding.handle_ = detail::get<uint64_t>(aether_texture_get_handle, binding.texture_.get());
        }
        return binding;
    }

    texture_handle_t handle() const { return texture_ ? handle_ : 0; }
    bool valid() const { return handle() != 0; }

private:
    detail::Handle<aether_texture, aether_texture_free> texture_;
    texture_handle_t handle_ = 0;
};

} // namespace AETHER_MODE_
} // namespace aether
