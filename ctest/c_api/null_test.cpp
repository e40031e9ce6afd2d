// Every function, called with nothing but zeroes and null pointers.
#include "support/c_api.h"

#include <set>
#include <thread>

namespace {

template <class Result, class... Args> void callWithZeroes(const std::string& name, Result (*function)(Args...))
{
    // Zero is a valid GPU and thread count, and null a valid stream.
    const std::set<std::string> valid{"aether_cuda_warm_up", "aether_set_thread_count", "aether_stream_check",
                                      "aether_stream_synchronize"};
    if constexpr (std::is_same_v<Result, aether_status>) {
        if (valid.contains(name)) return;
        EXPECT_NE(function(Args{}...), AETHER_OK) << name;
        EXPECT_NE(std::string(aether_last_error()).find(" failed"), std::string::npos) << name;
        EXPECT_EQ(std::string(aether_last_error()).find("internal error"), std::string::npos) << name;
    } else if (!name.starts_with("aether_memory_set_")) {
        function(Args{}...);
    }
}

} // namespace

TEST(Errors, NullArgumentsAreRefusedByEveryFunction)
{
#define FUNCTION(name) callWithZeroes(#name, name);
#include "functions.inc"
}

TEST(Errors, EachThreadHasItsOwnMessage)
{
    EXPECT_REFUSED(aether_array_clear(nullptr), INVALID_ARGUMENT, "aether_array_clear failed (`array` is null)");
    std::thread([] {
        EXPECT_STREQ(aether_last_error(), "");
        EXPECT_REFUSED(aether_transport_fence(nullptr), INVALID_ARGUMENT, "`transport` is null");
    }).join();
    EXPECT_STREQ(aether_last_error_cause(), "`array` is null");
}

TEST(Library, ItsVersionIsTheHeaders) { EXPECT_STREQ(aether_version(), AETHER_C_API_VERSION); }
