// What small calls allocate.
#include "heap.h"
#include "support/c_api.h"

using namespace test;

namespace {

// The first call may set things up.
template <class Body> long allocationsOf(const Body& body)
{
    EXPECT_OK(body());
    const long before = heap::allocations();
    const aether_status status = body();
    const long made = heap::allocations() - before;
    EXPECT_OK(status);
    return made;
}

class Allocations : public testing::Test {
    void SetUp() override
    {
#ifdef AETHER_SANITIZED
        GTEST_SKIP() << "AddressSanitizer owns malloc";
#endif
    }
};

} // namespace

TEST_F(Allocations, NoneInASmallCopyOrOperation)
{
    const Chunk a = allocate(AETHER_CPU, 8192), b = allocate(AETHER_CPU, 8192);
    const aether_view dense = view(a, AETHER_F64, {3, 100}), same = view(b, AETHER_F64, {3, 100});
    const aether_view crossed = view(b, AETHER_F64, {3, 100}, {1, 3}), narrow = view(b, AETHER_F32, {3, 100}, {1, 4});
    EXPECT_EQ(allocationsOf([&] { return aether_chunk_fill(a, "abcd", 4, nullptr, 0); }), 0);
    EXPECT_EQ(allocationsOf([&] { return aether_chunk_copy(b, a, nullptr, 0); }), 0);
    for (const aether_view& src : {same, crossed, narrow})
        EXPECT_EQ(allocationsOf([&] { return aether_view_copy(&dense, &src, nullptr, 0); }), 0);
    for (const aether_view& term : {same, crossed})
        EXPECT_EQ(allocationsOf([&] {
                      return aether_view_eval(&dense, AETHER_OP_ADD_SCALED, &dense, &term, {2, 0}, nullptr, 0);
                  }),
                  0);
}

TEST_F(Allocations, OneForAnImportAndOneForAnExport)
{
    Lender lender({2, 3});
    const Buffer buffer = lender.import();
    const auto import = [&] {
        aether_buffer* out = nullptr;
        const aether_status status = lender.import(&out);
        aether_buffer_free(out);
        return status;
    };
    const auto give = [&] {
        DLManagedTensorVersioned* out = nullptr;
        const aether_status status = aether_buffer_to_dlpack(buffer, nullptr, &out);
        out->deleter(out);
        return status;
    };
    EXPECT_EQ(allocationsOf(import), 1);
    EXPECT_EQ(allocationsOf(give), 1);
}
