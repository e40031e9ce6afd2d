// Helpers for tests of the C++ headers.
#pragma once

#include <aether/aether.h>

#include <gtest/gtest.h>

#include <numeric>

#define EXPECT_ERROR(statement, fragment) EXPECT_TRUE(throwsError([&] { statement; }, fragment))

template <class Action> testing::AssertionResult throwsError(const Action& action, const std::string& fragment)
{
    try {
        action();
    } catch (const aether::Error& error) {
        return testing::AssertionResult(std::string(error.what()).find(fragment) != std::string::npos) << error.what();
    }
    return testing::AssertionFailure() << "nothing was thrown";
}

inline constexpr aether::Device cpu(kDLCPU);

constexpr aether::SampleIndex at(size_t sample) { return aether::SampleIndex::make(sample); }

template <class T = double> std::vector<T> counting(size_t count)
{
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), T{});
    return values;
}
