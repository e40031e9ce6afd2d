// The version that the program was built against. aether_version() gives that of the loaded library.
#pragma once

namespace aether {

constexpr const char* version()
{
#ifdef AETHER_VERSION_STRING
    return AETHER_VERSION_STRING;
#else
    return "unknown";
#endif
}

constexpr const char* gitRevision()
{
#ifdef AETHER_GIT_REVISION
    return AETHER_GIT_REVISION;
#else
    return "unknown";
#endif
}

// Names the byte layout of views.
constexpr const char* abi() { return "aether-abi-1"; }

} // namespace aether
