// eagle 0.7.1, a library written for the original, over our arrays.
#include <eagle/eagle.h>

#include <gtest/gtest.h>

TEST(Eagle, LaunchesReducesAndScans)
{
    constexpr eagle::idx_t kCount = 5003;
    auto numbers = eagle::makeArray<int>(kCount), sums = eagle::makeArray<int>(kCount),
         blocks = eagle::makeArray<int>(kCount);
    auto done = eagle::makeArray<bool>(kCount, false);
    auto view = numbers.hostView();
    done.hostView()(1) = true;
#pragma omp parallel num_threads(2)
    eagle::cpu::Host::launch(kCount, [&](const aether::SampleIndex& i) { view[i] += 2; });
    eagle::cpu::Host::launchIfNot(kCount, done.hostView().as_const(),
                                  [&](const aether::SampleIndex& i) { view[i] += 1; });

    EXPECT_EQ((eagle::cpu::Reduction<int, aether::SumOp<int>>::reduce(view.as_const())), 3 * 5003 - 1);
    EXPECT_EQ((eagle::cpu::Reduction<int, aether::MaxOp<int>>::reduce(view.as_const())), 3);
    eagle::cpu::Scan::scan<int, aether::SumOp<int>, true>(view.as_const(), sums.hostView(), blocks.hostView());
    for (int i = 1; i < 5003; ++i) ASSERT_EQ(sums.hostView()(i), 3 * (i + 1) - 1);
}
