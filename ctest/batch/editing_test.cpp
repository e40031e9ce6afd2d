// Adding and dropping columns, copying and moving samples, and sorting by several keys, beside vectors of ids.
#include "support.h"

#include <span>

using namespace test;

RUN_ANYWHERE(Editing);

namespace {

const aether_field kForce{"force", vectors(2), 0, false};

Ids picked(const Ids& ids, const Values& indices)
{
    Ids chosen;
    for (const double index : indices) chosen.push_back(ids[static_cast<size_t>(index)]);
    return chosen;
}

Values asValues(const Ids& ids) { return {ids.begin(), ids.end()}; }

// With the particles' columns in the opposite order, and a wider weight.
Batch otherParticles(aether_device device)
{
    std::vector<aether_field> fields(kParticleFields.rbegin(), kParticleFields.rend());
    fields[2].item.dtype = AETHER_F64;
    return Batch(aether_batch_create, fields.data(), fields.size(), device);
}

} // namespace

TEST_P(Editing, AnyCopiesAndMovesKeepBothBatchesInStep)
{
    const Batch batches[] = {particles(device), otherParticles(device), particles(AETHER_CPU),
                             otherParticles(onGpu ? gpu(2) : device), particles(onGpu ? AETHER_PINNED : device)};
    Ids models[std::size(batches)];
    for (int round = 0; round < (isFast ? 400 : 80) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const int64_t to = below(std::ssize(batches));
        const int64_t from = below(std::ssize(batches));
        const Ids fresh = idsFrom(round * 1000, below(isFast && round % 100 == 0 ? 40'000 : 200));
        ASSERT_OK(appendParticles(batches[from], fresh));
        models[from].insert(models[from].end(), fresh.begin(), fresh.end());

        const Ids source = models[from];
        const int64_t count = std::ssize(source);
        const bool moves = to != from && below(2) == 0;
        const bool isMask = below(2) == 0;
        const Values mask = numbersBelow(1 + below(3), count);
        Values indices = counting(count);
        std::erase_if(indices, [&](double index) { return mask[static_cast<size_t>(index)] == 0; });
        if (!isMask) std::ranges::shuffle(indices, random);
        if (!isMask && !moves && count > 0) indices = numbersBelow(count, below(300));

        const Operand list = isMask ? anyList(anyRealType(), mask) : anyList(anyIndexType(), indices);
        const aether_choice how = isMask ? AETHER_BY_MASK : AETHER_BY_INDICES;
        const aether_flags flags = oneOf({AETHER_BLOCKING, AETHER_ASYNC});
        ASSERT_OK(moves ? aether_batch_move_chosen(batches[to], batches[from], how, list, nullptr, flags)
                        : aether_batch_append_chosen(batches[to], batches[from], how, list, nullptr, flags));
        const Ids chosen = picked(source, indices);
        models[to].insert(models[to].end(), chosen.begin(), chosen.end());
        if (moves) std::erase_if(models[from], [&, k = 0](int32_t) mutable { return mask[k++] != 0; });
        EXPECT_EQ(idsOf(batches[to]), models[to]);
        EXPECT_EQ(idsOf(batches[from]), models[from]);

        models[to].resize(std::min<size_t>(models[to].size(), below(600)));
        ASSERT_OK(aether_batch_resize(batches[to], models[to].size(), nullptr, 0));
    }
}

TEST_P(Editing, TheListMayBeAColumnOfEitherBatch)
{
    const Batch source = particles(device, {3, 0, 5, 1}), target = particles(device, {2, 2, 0});
    const aether_view targetIds = column(target, "id"), sourceKinds = column(source, "kind");
    ASSERT_OK(aether_batch_append_chosen(target, source, AETHER_BY_INDICES, &targetIds, nullptr, 0));
    EXPECT_EQ(idsOf(target), (Ids{2, 2, 0, 5, 5, 3}));
    ASSERT_OK(aether_batch_move_chosen(target, source, AETHER_BY_MASK, &sourceKinds, nullptr, 0));
    EXPECT_EQ(idsOf(target), (Ids{2, 2, 0, 5, 5, 3, 3, 1}));
    EXPECT_EQ(idsOf(source), (Ids{0, 5}));

    // A batch that grows by its own samples, as its own column lists them.
    const Batch full = particles(device, idsFrom(0, 32));
    const aether_view ownIds = column(full, "id");
    const auto backwards = get<aether_view>(aether_view_slice, &ownIds, 0, 31, 2, -1);
    ASSERT_OK(aether_batch_append_chosen(full, full, AETHER_BY_INDICES, &backwards, nullptr, 0));
    Ids wanted = idsFrom(0, 32);
    wanted.insert(wanted.end(), {31, 30});
    EXPECT_EQ(idsOf(full), wanted);

    // An older view of the room that the samples go to.
    const Batch emptied = particles(device, {1, 0});
    const aether_view stale = column(emptied, "id");
    ASSERT_OK(aether_batch_resize(emptied, 0, nullptr, 0));
    ASSERT_OK(
        aether_batch_append_chosen(emptied, particles(device, {901, 902}), AETHER_BY_INDICES, &stale, nullptr, 0));
    EXPECT_EQ(idsOf(emptied), (Ids{902, 901}));
}

TEST_P(Editing, AMoveLeavesViewsValidAndAnExportItsSamples)
{
    const Batch source = particles(device, {1, 2, 3}), target = particles(device, {7});
    const aether_view sourceIds = column(source, "id"), targetIds = column(target, "id");
    const Operand first(device, AETHER_I32, Values{0});
    ASSERT_OK(aether_batch_move_chosen(target, source, AETHER_BY_INDICES, first, nullptr, 0));
    EXPECT_EQ(column(source, "id").data, sourceIds.data);
    EXPECT_EQ(column(target, "id").data, targetIds.data);

    const Buffer exported(aether_buffer_from_batch, static_cast<aether_batch*>(source), "id");
    ASSERT_OK(aether_batch_move_chosen(target, source, AETHER_BY_INDICES, first, nullptr, 0));
    EXPECT_EQ(values(info(exported).view), (Values{2, 3}));
    EXPECT_EQ(idsOf(source), Ids{3});
    EXPECT_EQ(idsOf(target), (Ids{7, 1, 2}));
}

TEST_P(Editing, ARefusedCopyOrMoveChangesNeitherBatch)
{
    const Batch source = particles(device, {4, 3, 1}), target = particles(device, idsFrom(0, 32));
    const Batch fewer(aether_batch_create, kParticleFields.data(), 2, device);
    std::vector fields = kParticleFields;
    fields[0].item = vectors(2);
    const Batch flat(aether_batch_create, fields.data(), fields.size(), device);
    const auto move = [&](const Batch& to, aether_choice how, const Values& list, aether_dtype dtype = AETHER_I32) {
        return aether_batch_move_chosen(to, source, how, Operand(device, dtype, list), nullptr, AETHER_ASYNC);
    };
    EXPECT_REFUSED(move(target, AETHER_BY_INDICES, {2, 0, 2}), INVALID_ARGUMENT, "index 2 comes twice");
    EXPECT_REFUSED(move(target, AETHER_BY_INDICES, {0, 3}), INVALID_ARGUMENT, "index 3 is out of range for extent 3");
    EXPECT_REFUSED(move(target, AETHER_BY_INDICES, {1, 0, 1}, AETHER_BOOL), UNSUPPORTED, "must be integers");
    EXPECT_REFUSED(move(target, AETHER_BY_MASK, {1, 0}), INVALID_ARGUMENT, "2 entries for 3 samples");
    EXPECT_REFUSED(move(target, 0, {1}), INVALID_ARGUMENT, "unknown choice 0");
    EXPECT_REFUSED(move(source, AETHER_BY_INDICES, {1}), INVALID_ARGUMENT, "the batch that they are in");
    EXPECT_REFUSED(move(fewer, AETHER_BY_INDICES, {1}), INVALID_ARGUMENT, "no column \"id\"");
    EXPECT_REFUSED(move(flat, AETHER_BY_INDICES, {1}), INVALID_ARGUMENT, "column \"position\": shape mismatch");
    const Operand zero(device, AETHER_I32, Values{0});
    EXPECT_REFUSED(aether_batch_append_chosen(target, particles(device), AETHER_BY_INDICES, zero, nullptr, 0),
                   INVALID_ARGUMENT, "index 0 is out of range for extent 0");
    EXPECT_EQ(idsOf(source), (Ids{4, 3, 1}));
    EXPECT_EQ(idsOf(target), idsFrom(0, 32));
    EXPECT_EQ(info(target).capacity, 32U);
}

TEST(GpuEditing, OnlyTheChosenSamplesCrossTheBus)
{
    const Batch source = particles(gpu(0), idsFrom(0, 10'000)), target = particles(AETHER_CPU);
    const Operand indices(AETHER_CPU, AETHER_I32, {9999, 5});
    const Stream elsewhere(aether_stream_create, 2);
    ASSERT_OK(aether_memory_reset_peak(AETHER_CPU));
    ASSERT_OK(aether_batch_append_chosen(target, source, AETHER_BY_INDICES, indices, elsewhere, AETHER_ASYNC));
    EXPECT_LT(stats(AETHER_CPU).peak - stats(AETHER_CPU).current, 10'000U);
    ASSERT_OK(aether_batch_move_chosen(target, source, AETHER_BY_INDICES, indices, elsewhere, AETHER_ASYNC));
    EXPECT_EQ(idsOf(target), (Ids{9999, 5, 9999, 5}));
    EXPECT_EQ(info(source).samples, 9998U);
}

// Each added column holds its sample's id, so it shows whether it has moved with the others.
TEST_P(Editing, AddedColumnsFollowTheirSamplesThroughAnyCalls)
{
    const Batch batch = particles(device);
    Ids model;
    std::vector<std::string> added;
    const auto writeIds = [&](const std::string& name) {
        const aether_view to = column(batch, name.c_str()), ids = column(batch, "id");
        ASSERT_OK(aether_view_copy(&to, &ids, nullptr, 0));
    };
    for (int round = 0; round < (isFast ? 300 : 80) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const aether_flags flags = oneOf({AETHER_BLOCKING, AETHER_ASYNC});
        switch (below(7)) {
        case 0: {
            added.push_back(std::to_string(round));
            const aether_field field{added.back().c_str(), {oneOf({AETHER_I32, AETHER_F64}), 0, {}, 0}, 0, false};
            ASSERT_OK(aether_batch_add_column(batch, &field, nullptr, flags));
            EXPECT_EQ(values(column(batch, field.name)), Values(model.size()));
            writeIds(added.back());
            break;
        }
        case 1:
            if (added.empty()) break;
            std::ranges::shuffle(added, random);
            ASSERT_OK(aether_batch_drop_column(batch, added.back().c_str()));
            added.pop_back();
            break;
        case 2: {
            const Ids fresh = idsFrom(round * 1000, below(150));
            ASSERT_OK(appendParticles(batch, fresh, flags));
            model.insert(model.end(), fresh.begin(), fresh.end());
            std::ranges::for_each(added, writeIds);
            break;
        }
        case 3: {
            const Values picks = numbersBelow(std::max<int64_t>(std::ssize(model), 1), std::ssize(model));
            ASSERT_OK(aether_batch_reorder(batch, anyList(anyIndexType(), picks), nullptr, flags));
            model = picked(model, picks);
            break;
        }
        case 4: {
            const aether_view kinds = column(batch, "kind");
            ASSERT_OK(aether_batch_keep(batch, &kinds, nullptr, flags));
            std::erase_if(model, [](int32_t id) { return Particle::of(id).kind == 0; });
            break;
        }
        case 5:
            ASSERT_OK(aether_batch_sort_by(batch, added.empty() ? "id" : added[0].c_str(), nullptr, flags));
            std::ranges::sort(model);
            break;
        default: ASSERT_OK(aether_batch_shrink(batch, nullptr, flags));
        }
        EXPECT_EQ(idsOf(batch), model);
        EXPECT_EQ(info(batch).columns, kParticleFields.size() + added.size());
        for (const std::string& name : added) EXPECT_EQ(values(column(batch, name.c_str())), asValues(model));
    }
}

TEST_P(Editing, AddingOrDroppingAColumnLeavesTheOthersWhereTheyAre)
{
    const Batch batch = particles(device, {3, 1, 2});
    const aether_view ids = column(batch, "id");
    ASSERT_OK(aether_batch_add_column(batch, &kForce, nullptr, 0));
    const aether_view force = column(batch, "force");
    count(force);
    const Buffer weights(aether_buffer_from_batch, static_cast<aether_batch*>(batch), "weight");
    const auto weight = get<aether_field>(aether_batch_get_column, static_cast<aether_batch*>(batch), 1);
    ASSERT_OK(aether_batch_drop_column(batch, weight.name));
    EXPECT_EQ(column(batch, "id").data, ids.data);
    EXPECT_EQ(column(batch, "force").data, force.data);
    EXPECT_EQ(force.strides[0], info(batch).capacity);
    EXPECT_EQ(values(info(weights).view), (Values{0, -2, -1}));
    EXPECT_STREQ(get<aether_field>(aether_batch_get_column, static_cast<aether_batch*>(batch), 3).name, "force");
}

TEST_P(Editing, AnAddedColumnIsAsMuchTheBatchsAsTheOthers)
{
    const Batch batch = particles(device, {3, 1, 2});
    const aether_field next{"next", {AETHER_I32, 0, {}, 0}, 0, false};
    ASSERT_OK(aether_batch_add_column(batch, &next, nullptr, 0));
    const aether_view rotation = column(batch, "next");
    assign(rotation, {1, 2, 0});
    EXPECT_REFUSED(aether_batch_bin_by(batch, "kind", &rotation, nullptr, 0), INVALID_ARGUMENT, "lies in the batch");
    ASSERT_OK(aether_batch_reorder(batch, &rotation, nullptr, AETHER_ASYNC));
    EXPECT_EQ(idsOf(batch), (Ids{1, 2, 3}));

    const Buffer exported(aether_buffer_from_batch, static_cast<aether_batch*>(batch), "next");
    ASSERT_OK(aether_batch_sort_by(batch, "next", nullptr, 0));
    EXPECT_EQ(idsOf(batch), (Ids{2, 3, 1}));
    EXPECT_EQ(values(info(exported).view), (Values{2, 0, 1}));
}

TEST_P(Editing, ADroppedColumnsMemoryComesBack)
{
    constexpr size_t kSamples = 3200;
    const Batch batch = particles(device, idsFrom(0, kSamples));
    const size_t before = stats(device).current;
    ASSERT_OK(aether_batch_add_column(batch, &kForce, nullptr, 0));
    ASSERT_OK(aether_batch_drop_column(batch, "force"));
    aether_memory_trim();
    EXPECT_EQ(stats(device).current, before);
    ASSERT_OK(aether_batch_drop_column(batch, "position"));
    ASSERT_OK(aether_batch_shrink(batch, nullptr, 0));
    EXPECT_EQ(stats(device).current, before - kSamples * sizeof(Particle::position));
    EXPECT_EQ(values(column(batch, "id")), counting(kSamples));
}

TEST_P(Editing, ABadColumnIsRefused)
{
    const Batch batch = particles(device, {3, 1}), single(aether_batch_create, &kForce, 1, device);
    const auto add = [&](const char* name, aether_item item) {
        const aether_field field{name, item, 0, false};
        return aether_batch_add_column(batch, &field, nullptr, 0);
    };
    EXPECT_REFUSED(add("id", vectors(2)), INVALID_ARGUMENT, "there is a column \"id\" already");
    EXPECT_REFUSED(add("", vectors(2)), INVALID_ARGUMENT, "is empty");
    EXPECT_REFUSED(add("deep", {AETHER_F64, 9, {}, 0}), INVALID_ARGUMENT, "column \"deep\": item rank 9");
    EXPECT_REFUSED(add("wide", vectors(size_t{1} << 57)), OVERFLOW, "overflow");
    EXPECT_REFUSED(aether_batch_drop_column(batch, "mass"), INVALID_ARGUMENT, "no column \"mass\"");
    EXPECT_REFUSED(aether_batch_drop_column(single, "force"), INVALID_ARGUMENT, "is its only one");
    EXPECT_EQ(info(batch).columns, kParticleFields.size());
    EXPECT_EQ(idsOf(batch), (Ids{3, 1}));
}

TEST_P(Editing, ASortByAnyKeysIsStableWithNanLast)
{
    const char* const names[] = {"a", "b", "c"};
    for (int round = 0; round < (isFast ? 150 : 16) && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const int64_t samples = below(isFast && round % 30 == 0 ? 50'000 : 300);
        const Batch batch = particles(device, idsFrom(0, samples));
        std::vector<aether_sort_key> keys;
        std::vector<Values> columns;
        for (const char* const name : std::span(names, 1 + below(3))) {
            const aether_field field{name, {anyRealType(), 0, {}, 0}, 0, false};
            ASSERT_OK(aether_batch_add_column(batch, &field, nullptr, 0));
            Values entries(samples);
            for (double& entry : entries)
                entry = oneOf({-HUGE_VAL, -2.0, -0.0, 0.0, 1.0, 100.0, HUGE_VAL, std::nan(""), -std::nan("")});
            assign(column(batch, name), entries);
            keys.push_back({name, below(2) == 0});
            columns.push_back(values(column(batch, name)));
        }
        const aether_flags flags = oneOf({AETHER_BLOCKING, AETHER_ASYNC});
        ASSERT_OK(aether_batch_sort_by_keys(batch, keys.data(), keys.size(), nullptr, flags));

        Ids wanted = idsFrom(0, samples);
        std::ranges::stable_sort(wanted, [&](int32_t first, int32_t second) {
            for (size_t key = 0; key < keys.size(); ++key) {
                const double a = columns[key][first], b = columns[key][second];
                if (std::isnan(a) != std::isnan(b)) return std::isnan(b);
                if (a < b || b < a) return (b < a) == keys[key].descending;
            }
            return false;
        });
        EXPECT_EQ(idsOf(batch), wanted);
    }
}

TEST_P(Editing, ABadKeyAnywhereLeavesTheOrder)
{
    const Batch batch = particles(device, {3, 1, 2});
    const aether_sort_key keys[] = {{"mass", false}, {"position", true}, {"id", false}};
    EXPECT_REFUSED(aether_batch_sort_by_keys(batch, keys, 0, nullptr, 0), INVALID_ARGUMENT, "a sort needs a key");
    EXPECT_REFUSED(aether_batch_sort_by_keys(batch, keys, 1, nullptr, 0), INVALID_ARGUMENT, "no column \"mass\"");
    EXPECT_REFUSED(aether_batch_sort_by_keys(batch, keys + 1, 2, nullptr, 0), INVALID_ARGUMENT, "one value for each");
    EXPECT_EQ(idsOf(batch), (Ids{3, 1, 2}));
}

TEST(QueuedEditing, OnlyTheSortIsCaptured)
{
    const Batch batch = particles(gpu(0), {1, 2, 6, 7}), other = particles(gpu(0), {9});
    const Operand first(gpu(0), AETHER_I32, Values{0});
    const aether_sort_key keys[] = {{"kind", false}, {"id", true}};
    const Capture capture(gpu(0));
    capture.begin();
    EXPECT_REFUSED(aether_batch_add_column(batch, &kForce, capture.stream, AETHER_ASYNC), UNSUPPORTED, "captured");
    EXPECT_REFUSED(aether_batch_move_chosen(batch, other, AETHER_BY_INDICES, first, capture.stream, AETHER_ASYNC),
                   UNSUPPORTED, "captured");
    ASSERT_OK(aether_batch_sort_by_keys(batch, keys, 2, capture.stream, AETHER_ASYNC));
    capture.replay(2);
    EXPECT_EQ(idsOf(batch), (Ids{6, 1, 7, 2}));
}
