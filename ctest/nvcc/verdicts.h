// The checks of a program that nvcc builds, which has no googletest.
#pragma once

#include <aether/aether.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace test {

class Verdicts {
public:
    // Says which driver it got, which must be the one that AETHER_EXPECT_DRIVER names.
    Verdicts()
    {
        aether_cuda_properties properties{};
        check("a GPU is there", aether_cuda_get_properties(0, &properties) == AETHER_OK);
        const char* const kind = std::strstr(properties.name, "simulator") != nullptr ? "simulator" : "gpu";
        const char* const expected = std::getenv("AETHER_EXPECT_DRIVER");
        std::printf("driver: %s, %s\n", kind, properties.name);
        check("the driver is the expected one", expected == nullptr || std::strcmp(kind, expected) == 0);
    }

    void check(const char* name, bool isRight)
    {
        std::printf("%s: %s\n", name, isRight ? "right" : "WRONG");
        allRight_ = allRight_ && isRight;
    }

    int status() const { return allRight_ ? 0 : 1; }

private:
    bool allRight_ = true;
};

} // namespace test
