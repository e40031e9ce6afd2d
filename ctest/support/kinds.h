// One small job of each kind, on two lists of eight doubles, for the tests of where a job runs.
#pragma once

#include "c_api.h"

#include <functional>

namespace test {

constexpr int64_t kKindLength = 8;

struct Kind {
    const char* name;
    // `first` is the operand that decides the place. `positions` lies with `second`, and is 7, 6, ... 0.
    std::function<aether_status(const aether_view& first, const aether_view& second, const aether_view& positions,
                                aether_stream, aether_flags)>
        run;
    // When `first` starts as 0, 1, ... 7 and `second` as 10, 11, ... 17: which is written, and its first value.
    bool writesFirst;
    double result;
};

inline std::vector<Kind> kinds()
{
    using View = const aether_view&;
    const auto copy = [](View first, View second, View, aether_stream stream, aether_flags flags) {
        return aether_view_copy(&first, &second, stream, flags);
    };
    const auto convert = [](View first, View second, View positions, aether_stream stream, aether_flags flags) {
        return aether_view_convert(&first, &second, &positions, nullptr, stream, flags);
    };
    const auto eval = [](View first, View second, View, aether_stream stream, aether_flags flags) {
        return aether_view_eval(&first, AETHER_OP_ADD, &second, &second, {}, stream, flags);
    };
    const auto take = [](View first, View second, View positions, aether_stream stream, aether_flags flags) {
        return aether_view_take(&second, &first, 0, &positions, stream, flags);
    };
    const auto put = [](View first, View second, View positions, aether_stream stream, aether_flags flags) {
        return aether_view_put(&first, &second, 0, &positions, stream, flags);
    };
    const auto reduce = [](View first, View second, View, aether_stream stream, aether_flags flags) {
        const auto total = get<aether_view>(aether_view_slice, &second, 0, 0, 1, 1);
        return aether_view_reduce(&total, AETHER_REDUCE_SUM, &first, stream, flags);
    };
    const auto sort = [](View first, View second, View, aether_stream stream, aether_flags flags) {
        aether_view order = second;
        order.dtype = AETHER_I64;
        return aether_view_argsort(&order, &first, stream, flags);
    };
    return {{"copy", copy, true, 10}, {"convert", convert, true, 70}, {"eval", eval, true, 20},
            {"take", take, false, 7}, {"put", put, true, 17},         {"reduce", reduce, false, 28},
            {"sort", sort, false, 0}};
}

} // namespace test
