// The simulator's counts for one call. docs/testing.md has the method.
#pragma once

#include "driver.h"

namespace test {

// As in ctest/simulator/traffic.cpp.
struct Traffic {
    double blockReads;
    double reads;
    double writes;
    double bankTurns;
    double bytesInFlight;
    double instructions;
    double atomics;
    double bytesRead;
    double bytesWritten;
};

template <class Call> Traffic trafficOf(const Call& call)
{
    Traffic traffic{};
    driver<void>("simBeginTraffic");
    EXPECT_OK(call());
    driver<void>("simEndTraffic", &traffic);
    return traffic;
}

} // namespace test

#define TRAFFIC(call) test::trafficOf([&] { return call; })
