// How two devices reach each other.
#pragma once

#include "aether/chunk/Chunk.h"

namespace aether {

enum class Route {
    SAME = AETHER_ROUTE_SAME,
    P2P = AETHER_ROUTE_PEER,
    STAGED = AETHER_ROUTE_STAGED,
    HOST = AETHER_ROUTE_HOST
};

inline namespace AETHER_MODE_ {

// Always HOST in CPP mode. The first P2P answer for a pair enables peer access both ways.
inline Route peerRoute(const Device& a, const Device& b, bool forceStaging = false)
{
    if (!backend_enabled<kDLCUDA>) return Route::HOST;
    return static_cast<Route>(
        detail::get<aether_route>(aether_transport_route, detail::toC(a), detail::toC(b), forceStaging));
}

} // namespace AETHER_MODE_
} // namespace aether
