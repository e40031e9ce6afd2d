// The simulator's counts for one call. docs/testing.md has the method.
#pragma once

#include "driver.h"
#include "simulator/report.h"

namespace test {

using Traffic = TrafficReport;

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
