// Linked with examples_c/melt.cpp, this times the domain's calls, and each process prints their seconds when it ends.
#include <aether/c_api.h>

#include <chrono>
#include <cstdio>
#include <map>
#include <string>

namespace {

class Clock {
public:
    Clock()
    {
        const aether_tracer tracer{begin, end, nullptr, this};
        aether_set_tracer(&tracer);
    }

    ~Clock()
    {
        aether_set_tracer(nullptr);
        for (const auto& [operation, total] : seconds_) std::printf("seconds %s %.6f\n", operation.c_str(), total);
    }

private:
    using Time = std::chrono::steady_clock;

    // Only the outermost spans count.
    static void begin(void* context, const aether_span*)
    {
        Clock& clock = *static_cast<Clock*>(context);
        if (clock.depth_++ == 0) clock.start_ = Time::now();
    }

    static void end(void* context, const aether_span* span)
    {
        Clock& clock = *static_cast<Clock*>(context);
        if (--clock.depth_ > 0) return;
        const std::string operation = span->operation;
        clock.seconds_[clock.hasGhosts_ ? operation : "first_" + operation] +=
            std::chrono::duration<double>(Time::now() - clock.start_).count();
        clock.hasGhosts_ |= operation == "ghosts";
    }

    int depth_ = 0;
    // The first ghosts end the setup.
    bool hasGhosts_ = false;
    Time::time_point start_;
    std::map<std::string, double> seconds_;
};

const Clock theClock;

} // namespace
