// Batches, beside a vector of ids.
#include "support.h"

using namespace test;

RUN_ANYWHERE(Batches);

TEST_P(Batches, AnySequenceOfCallsKeepsTheColumnsInStep)
{
    Batch batch = particles(device);
    Ids model;
    const auto sortModel = [&](auto key) {
        std::ranges::stable_sort(model, {}, [&](int32_t id) { return Particle::of(id).*key; });
    };
    for (int round = 0; round < (isFast ? 400 : 90) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const aether_flags flags = oneOf({AETHER_BLOCKING, AETHER_ASYNC});
        const Ids fresh = idsFrom(round * 1000, below(isFast && round % 50 == 0 ? 60'000 : 900));
        const Values picks = numbersBelow(std::max<int64_t>(std::ssize(model), 1), std::ssize(model));
        const Ids before = model;
        switch (below(9)) {
        case 0:
            ASSERT_OK(appendParticles(batch, fresh, flags));
            model.insert(model.end(), fresh.begin(), fresh.end());
            break;
        case 1:
            ASSERT_OK(aether_batch_append(batch, particles(anyDevice(), fresh), nullptr, 0));
            model.insert(model.end(), fresh.begin(), fresh.end());
            break;
        case 2:
            ASSERT_OK(aether_batch_append(batch, batch, nullptr, flags));
            model.insert(model.end(), before.begin(), before.end());
            model.resize(below(std::ssize(model) + 1));
            ASSERT_OK(aether_batch_resize(batch, model.size(), nullptr, flags));
            break;
        case 3:
            ASSERT_OK(aether_batch_reorder(batch, anyList(anyIndexType(), picks), nullptr, flags));
            std::ranges::transform(picks, model.begin(),
                                   [&](double pick) { return before[static_cast<size_t>(pick)]; });
            break;
        case 4: {
            const aether_view kinds = column(batch, "kind");
            ASSERT_OK(aether_batch_keep(batch, &kinds, nullptr, flags));
            std::erase_if(model, [](int32_t id) { return Particle::of(id).kind == 0; });
            break;
        }
        case 5:
            ASSERT_OK(aether_batch_sort_by(batch, "weight", nullptr, flags));
            sortModel(&Particle::weight);
            break;
        case 6: {
            const Operand offsets = anyList(anyIndexType(), Values(6));
            ASSERT_OK(aether_batch_bin_by(batch, "kind", offsets, nullptr, flags));
            sortModel(&Particle::kind);
            EXPECT_EQ(values(offsets.view)[1], std::ranges::count_if(model, [](int32_t id) { return id % 5 == 0; }));
            break;
        }
        case 7: ASSERT_OK(aether_batch_reserve(batch, info(batch).capacity + 1, nullptr, flags)); break;
        default: {
            const Batch far(aether_batch_copy, static_cast<aether_batch*>(batch), anyDevice(), nullptr, 0);
            batch = Batch(aether_batch_copy, static_cast<aether_batch*>(far), device, nullptr, 0);
        }
        }
        EXPECT_EQ(idsOf(batch), model);
    }
}

TEST_P(Batches, AViewStaysValidWhileTheCapacityDoes)
{
    for (const aether_flags flags : {AETHER_BLOCKING, AETHER_ASYNC}) {
        const Batch batch = particles(device, {4, 3, 1, 2});
        const aether_view ids = column(batch, "id");
        const Operand rotation(device, AETHER_I32, {1, 2, 3, 0});
        const Operand offsets(device, AETHER_I32, Values(6));
        const Operand mask(device, AETHER_U8, {1, 0, 1, 1});
        // Reads through the first view, and then writes the next call's ids through it.
        const auto expectAndWrite = [&](const Values& found, const Values& next) {
            EXPECT_EQ(values(ids), found);
            ASSERT_OK(aether_view_copy(&ids, Operand(device, AETHER_I32, next), nullptr, 0));
            EXPECT_EQ(values(column(batch, "id")), next);
        };
        ASSERT_OK(aether_batch_bin_by(batch, "kind", offsets, nullptr, flags));
        expectAndWrite({1, 2, 3, 4}, {9, 7, 8, 6});
        ASSERT_OK(aether_batch_sort_by(batch, "id", nullptr, flags));
        expectAndWrite({6, 7, 8, 9}, {10, 11, 12, 13});
        ASSERT_OK(aether_batch_reorder(batch, rotation, nullptr, flags));
        expectAndWrite({11, 12, 13, 10}, {20, 21, 22, 23});
        ASSERT_OK(aether_batch_keep(batch, mask, nullptr, flags));
        EXPECT_EQ(column(batch, "id").data, ids.data);
        EXPECT_EQ(values(column(batch, "id")), (Values{20, 22, 23}));
    }
}

TEST_P(Batches, AnExportKeepsItsSamplesThroughEveryChangeOfOrder)
{
    const Operand rotation(device, AETHER_I32, {1, 2, 0});
    const Operand offsets(device, AETHER_I32, Values(6));
    const Operand mask(device, AETHER_U8, {0, 1, 1});
    using Change = std::function<aether_status(aether_batch*, aether_flags)>;
    const std::vector<std::pair<Change, Ids>> changes{
        {[&](auto* batch, auto flags) { return aether_batch_reorder(batch, rotation, nullptr, flags); }, {1, 2, 3}},
        {[&](auto* batch, auto flags) { return aether_batch_sort_by(batch, "id", nullptr, flags); }, {1, 2, 3}},
        {[&](auto* batch, auto flags) { return aether_batch_bin_by(batch, "kind", offsets, nullptr, flags); },
         {1, 2, 3}},
        {[&](auto* batch, auto flags) { return aether_batch_keep(batch, mask, nullptr, flags); }, {1, 2}}};
    for (const aether_flags flags : {AETHER_BLOCKING, AETHER_ASYNC})
        for (const auto& [change, wanted] : changes) {
            const Batch batch = particles(device, {3, 1, 2});
            const Buffer exported(aether_buffer_from_batch, static_cast<aether_batch*>(batch), "id");
            ASSERT_OK(change(batch, flags));
            EXPECT_EQ(idsOf(batch), wanted);
            EXPECT_EQ(values(info(exported).view), (Values{3, 1, 2}));
        }
}

TEST_P(Batches, AFailedCallLeavesAllColumns)
{
    const Ids ids{4, 3, 1};
    const Batch batch = particles(device, ids), fewer(aether_batch_create, kParticleFields.data(), 2, device);
    const Operand bad(device, AETHER_I32, {1, 0, 3}), offsets(device, AETHER_I32, Values(5));
    EXPECT_REFUSED(aether_batch_reorder(batch, bad, nullptr, 0), INVALID_ARGUMENT, "index 3 is out of range");
    EXPECT_REFUSED(aether_batch_reorder(batch, offsets, nullptr, 0), INVALID_ARGUMENT, "5 entries for 3 samples");
    EXPECT_REFUSED(aether_batch_keep(batch, offsets, nullptr, 0), INVALID_ARGUMENT, "5 entries for 3 samples");
    EXPECT_REFUSED(aether_batch_bin_by(batch, "id", offsets, nullptr, 0), INVALID_ARGUMENT, "key 4 is out of range");
    EXPECT_REFUSED(aether_batch_bin_by(batch, "weight", offsets, nullptr, 0), UNSUPPORTED, "must be integers");
    EXPECT_REFUSED(aether_batch_sort_by(batch, "position", nullptr, 0), INVALID_ARGUMENT, "one value for each sample");
    EXPECT_REFUSED(aether_batch_sort_by(batch, "mass", nullptr, 0), INVALID_ARGUMENT, "no column \"mass\"");
    EXPECT_REFUSED(aether_batch_append(batch, fewer, nullptr, 0), INVALID_ARGUMENT, "no column \"id\"");
    EXPECT_REFUSED(aether_batch_append(fewer, batch, nullptr, 0), INVALID_ARGUMENT, "no column \"id\"");
    EXPECT_REFUSED(appendParticles(fewer, ids), INVALID_ARGUMENT, "no column \"id\"");
    EXPECT_REFUSED(aether_batch_resize(batch, SIZE_MAX, nullptr, 0), OVERFLOW, "overflows");
    EXPECT_EQ(idsOf(batch), ids);
    EXPECT_EQ(info(fewer).samples, 0U);
}

TEST_P(Batches, GrowthDoublesAndZeroesAndAnExportOutlivesIt)
{
    std::vector fields = kParticleFields;
    fields.push_back({"force", vectors(2), 0, false});
    Batch batch(aether_batch_create, fields.data(), fields.size(), device);
    ASSERT_OK(appendParticles(batch, idsFrom(1, 32)));
    const Buffer shared(aether_buffer_from_batch, static_cast<aether_batch*>(batch), "id");
    ASSERT_OK(aether_batch_resize(batch, 33, nullptr, 0));
    EXPECT_EQ(info(batch).capacity, 64U);
    EXPECT_EQ(values(column(batch, "id")).back(), 0);
    EXPECT_EQ(values(column(batch, "force")), Values(66));
    EXPECT_STREQ(get<aether_field>(aether_batch_get_column, static_cast<aether_batch*>(batch), 4).name, "force");
    batch.reset();
    EXPECT_EQ(values(info(shared).view), counting(32, 1));
}

TEST_P(Batches, ReorderingNeedsOneMoreCopyOfTheColumns)
{
    const Batch batch = particles(device, idsFrom(0, 3200));
    const Operand indices(device, AETHER_I32, numbersBelow(3200, 3200));
    for (const aether_flags flags : {AETHER_BLOCKING, AETHER_ASYNC}) {
        ASSERT_OK(aether_memory_reset_peak(device));
        ASSERT_OK(aether_batch_reorder(batch, indices, nullptr, flags));
        EXPECT_LE(stats(device).peak - stats(device).current, 3200U * 33 + 1024);
    }
}

TEST(HostBatch, BinningCrowdedKeysTakesNoMoreMemoryForMoreThreads)
{
    constexpr size_t kSamples = 400'000;
    const aether_field key{"key", {AETHER_I32, 0, {}, 0}, 0, false};
    const Batch batch(aether_batch_create, &key, 1, AETHER_CPU);
    ASSERT_OK(aether_batch_resize(batch, kSamples, nullptr, 0));
    const aether_view keys = column(batch, "key");
    for (size_t k = 0; k < kSamples; ++k) static_cast<int32_t*>(keys.data)[k] = static_cast<int32_t>(k * 17 % 50);
    const Operand offsets(AETHER_CPU, AETHER_I32, Values(10'001));
    const size_t threads = aether_thread_count();
    ASSERT_OK(aether_set_thread_count(8));
    ASSERT_OK(aether_memory_reset_peak(AETHER_CPU));
    EXPECT_OK(aether_batch_bin_by(batch, "key", offsets, nullptr, 0));
    EXPECT_LE(stats(AETHER_CPU).peak - stats(AETHER_CPU).current, 9 * kSamples);
    EXPECT_TRUE(std::ranges::is_sorted(values(keys)));
    ASSERT_OK(aether_set_thread_count(threads));
}

TEST(QueuedBatch, ChecksItsIndicesBeforeItWrites)
{
    const Stream stream(aether_stream_create, 0);
    const Ids ids{4, 3, 1};
    const Batch batch = particles(gpu(0), ids);
    const Operand bad(gpu(0), AETHER_I32, {1, 0, 3}), offsets(gpu(0), AETHER_I32, Values(5));
    ASSERT_OK(aether_batch_reorder(batch, bad, stream, AETHER_ASYNC));
    EXPECT_REFUSED(aether_stream_check(stream), INVALID_ARGUMENT, "index 3 is out of range for extent 3");
    ASSERT_OK(aether_batch_bin_by(batch, "id", offsets, stream, AETHER_ASYNC));
    EXPECT_REFUSED(aether_stream_check(stream), INVALID_ARGUMENT, "key 4 is out of range for 4 bins");
    EXPECT_EQ(idsOf(batch), ids);
}

TEST(QueuedBatch, IsCapturedUnlessTheLengthDependsOnTheData)
{
    const Batch batch = particles(gpu(0), {10, 11, 12}), onHost = particles(AETHER_CPU, {1});
    const Operand rotation(gpu(0), AETHER_I32, {1, 2, 0}), found(gpu(0), AETHER_I32, Values(3));
    const Operand total(gpu(0), AETHER_I64, {0});
    const aether_view ids = column(batch, "id"), hostIds = column(onHost, "id");
    const Capture capture(gpu(0));
    capture.begin();
    size_t count = 0;
    ASSERT_OK(aether_batch_reorder(batch, rotation, capture.stream, AETHER_ASYNC));
    EXPECT_REFUSED(aether_batch_keep(batch, rotation, capture.stream, AETHER_ASYNC), UNSUPPORTED, "captured");
    EXPECT_REFUSED(aether_batch_keep(onHost, &hostIds, capture.stream, AETHER_ASYNC), UNSUPPORTED, "captured");
    EXPECT_REFUSED(aether_view_nonzero(found, &ids, capture.stream, AETHER_ASYNC, &count), UNSUPPORTED, "captured");
    ASSERT_OK(aether_view_argsort(found, &ids, capture.stream, AETHER_ASYNC));
    ASSERT_OK(aether_view_reduce(total, AETHER_REDUCE_SUM, &ids, capture.stream, AETHER_ASYNC));
    capture.replay(2);
    EXPECT_EQ(idsOf(batch), (Ids{12, 10, 11}));
    EXPECT_TRUE(found.holds({1, 2, 0}));
    EXPECT_TRUE(total.holds({33}));
}

RUN_ANYWHERE(SparseBatch);

TEST_P(SparseBatch, TakesScratchMemoryByItsSamplesAndCanShrink)
{
    const Batch batch = particles(device, {3, 1, 2, 4});
    ASSERT_OK(aether_batch_reserve(batch, 100'000, nullptr, 0));
    const Operand mask(device, AETHER_U8, {1, 0, 1, 1});
    const size_t reserved = stats(device).current;
    ASSERT_OK(aether_memory_reset_peak(device));
    ASSERT_OK(aether_batch_sort_by(batch, "id", nullptr, 0));
    ASSERT_OK(aether_batch_keep(batch, mask, nullptr, 0));
    EXPECT_LT(stats(device).peak - reserved, 100'000U);
    EXPECT_EQ(info(batch).capacity, 100'000U);

    aether_memory_trim();
    ASSERT_OK(aether_batch_shrink(batch, nullptr, 0));
    EXPECT_EQ(aether_memory_deferred_count() + stats(device).cached, 0U);
    EXPECT_EQ(info(batch).capacity, 32U);
    EXPECT_GT(reserved - stats(device).current, 3'000'000U);
    EXPECT_EQ(idsOf(batch), (Ids{1, 3, 4}));
}

TEST_P(SparseBatch, LeavesAnExportItsSamples)
{
    const Batch batch = particles(device, {3, 1, 2});
    ASSERT_OK(aether_batch_reserve(batch, 1000, nullptr, 0));
    const Buffer exported(aether_buffer_from_batch, static_cast<aether_batch*>(batch), "id");
    ASSERT_OK(aether_batch_sort_by(batch, "id", nullptr, 0));
    EXPECT_EQ(values(info(exported).view), (Values{3, 1, 2}));
    EXPECT_EQ(idsOf(batch), (Ids{1, 2, 3}));
    EXPECT_EQ(info(batch).capacity, 1024U);
}
