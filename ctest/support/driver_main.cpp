// The main function of the suites that need a driver. It says which one it got, and fails if AETHER_EXPECT_DRIVER,
// which is "simulator" or "gpu", names the other.
#include "driver.h"

#include <cstdio>

int main(int argc, char** argv)
try {
    testing::InitGoogleTest(&argc, argv);
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const std::string kind = test::simulated() ? "simulator" : "gpu";
    std::printf("driver: %s, %d x %s\n", kind.c_str(), test::gpus(), test::gpuName().c_str());
    const char* expected = std::getenv("AETHER_EXPECT_DRIVER");
    return expected != nullptr && kind != expected ? 1 : RUN_ALL_TESTS();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
