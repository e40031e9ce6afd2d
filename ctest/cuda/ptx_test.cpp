// Small kernels, written as PTX. On the simulator they test its interpreter; on a GPU, our reading of the PTX ISA.
#include "support/driver.h"

#include <cstring>

using namespace test;

namespace {

constexpr unsigned kSnippetThreads = 64;

// A snippet has its thread's number in `thread`, and leaves its result in `r` or `wide`. `slot` is where that goes.
std::string moduleAround(const std::string& snippet)
{
    return R"(.version 8.0
        .target sm_50
        .address_size 64
        .func (.param .b32 result) twice(.param .b32 term) {
            .reg .b32 t; ld.param.b32 t, [term]; add.u32 t, t, t; st.param.b32 [result], t; ret;
        }
        .visible .entry run(.param .u64 results) {
            .reg .pred p; .reg .b16 h; .reg .b32 r, s, thread; .reg .f32 f; .reg .b64 wide, slot;
            .shared .align 4 .b8 room[256];
            mov.u32 thread, %tid.x;
            ld.param.u64 slot, [results];
            mad.wide.u32 slot, thread, 8, slot;
            mov.b32 r, 0;
            mov.b64 wide, 0;
            )" +
           snippet + R"(
            { .reg .b64 low; cvt.u64.u32 low, r; or.b64 wide, wide, low; }
            st.u64 [slot], wide;
            ret;
        })";
}

struct Outcome {
    int status = 0;
    std::vector<uint64_t> results;
};

Outcome runSnippet(const std::string& snippet)
{
    const Current current(gpu(0));
    const Chunk memory = allocate(gpu(0), 8 * kSnippetThreads);
    void* address = info(memory).data;
    void* arguments[] = {static_cast<void*>(&address)};
    void* module = nullptr;
    void* function = nullptr;
    if (const int status = driver("cuModuleLoadData", &module, moduleAround(snippet).c_str())) return {status, {}};
    EXPECT_EQ(driver("cuModuleGetFunction", &function, module, "run"), 0);
    const int status =
        driver("cuLaunchKernel", function, 1, 1, 1, kSnippetThreads, 1, 1, 0, nullptr, arguments, nullptr);
    std::vector<uint64_t> results(kSnippetThreads);
    const aether_view to = view(results.data(), AETHER_U64, {kSnippetThreads});
    const aether_view from = view(memory, AETHER_U64, {kSnippetThreads});
    EXPECT_OK(aether_view_copy(&to, &from, nullptr, 0));
    driver("cuModuleUnload", module);
    return {status, results};
}

template <class Rule> void expectByThread(const std::string& snippet, Rule rule)
{
    const Outcome outcome = runSnippet(snippet);
    ASSERT_EQ(outcome.status, 0) << snippet;
    for (unsigned thread = 0; thread < kSnippetThreads; ++thread)
        ASSERT_EQ(outcome.results[thread], rule(thread)) << snippet << " in thread " << thread;
}

} // namespace

TEST(Ptx, InstructionsGiveTheValuesOfTheIsa)
{
    const std::pair<const char*, uint64_t> cases[] = {
        {"mul.hi.s32 r, -2, 0x40000000;", 0xffffffff},
        {"mul.hi.u64 wide, -1, -1;", 0xfffffffffffffffe},
        {"mul.wide.s32 wide, -3, 5;", uint64_t(-15)},
        {"add.cc.u32 s, -1, 1; addc.u32 r, 5, 0;", 6},
        {"sub.cc.u32 s, 0, 1; subc.u32 r, 5, 0;", 4},
        {"div.s32 r, -7, 2;", 0xfffffffd},
        {"rem.u32 r, -7, 10;", 9},
        {"min.s32 r, -1, 1;", 0xffffffff},
        {"min.u32 r, -1, 1;", 1},
        {"abs.s32 r, -9;", 9},
        {"shr.s32 r, -8, 40;", 0xffffffff},
        {"shl.b32 r, 1, 32;", 0},
        {"shf.r.wrap.b32 r, 0x11223344, 0x55667788, 40;", 0x88112233},
        {"shf.l.clamp.b32 r, 0x11223344, 0x55667788, 40;", 0x11223344},
        {"bfe.s32 r, 0xa50, 4, 8;", 0xffffffa5},
        {"bfi.b32 r, 0xabc, 0xffff0000, 12, 8;", 0xfffbc000},
        {"prmt.b32 r, 0x83828180, 0x07060504, 0x8471;", 0xff040781},
        {"brev.b32 s, 6; clz.b32 r, s;", 1},
        {"bfind.shiftamt.u32 r, 16;", 27},
        {"mov.b64 wide, {1, 2};", 0x200000001},
        {"mov.b32 s, 0x180; cvt.s32.s8 r, s;", 0xffffff80},
        {"add.rz.f32 r, 0f3F800000, 0f33C00000;", 0x3f800000},
        {"add.rn.f32 r, 0f3F800000, 0f33C00000;", 0x3f800001},
        {"fma.rn.f32 r, 0f3F800001, 0f3F800001, 0fBF800002;", 0x28800000},
        {"mul.ftz.f32 r, 0f80000001, 0f40000000;", 0x80000000},
        {"min.f32 r, 0f7FC00000, 0f40000000;", 0x40000000},
        {"mov.f32 f, 0f7FC00000; setp.ltu.f32 p, f, f; selp.b32 r, 1, 2, p;", 1},
        {"mov.f32 f, 0f7FC00000; setp.ne.f32 p, f, f; selp.b32 r, 1, 2, p;", 2},
        {"mov.f32 f, 0f4F800000; cvt.rzi.s32.f32 r, f;", 0x7fffffff},
        {"mov.f32 f, 0fC0200000; cvt.rni.s32.f32 r, f;", 0xfffffffe},
        {"mov.f32 f, 0fC0200000; cvt.rmi.f32.f32 r, f;", 0xc0400000},
        {"mov.b32 s, 0x1000001; cvt.rp.f32.u32 r, s;", 0x4b800001},
        {"mov.f32 f, 0f477FF000; cvt.rn.f16.f32 h, f; cvt.u32.u16 r, h;", 0x7c00},
        {"st.shared.u32 [room], 5; { .reg .b64 at; cvta.shared.u64 at, room; ld.u32 r, [at]; }", 5},
        {"st.u32 [slot], 1; atom.add.f32 f, [slot], 0f00000001; ld.u32 r, [slot];", 0},
    };
    for (const auto& each : cases) expectByThread(each.first, [&](unsigned) { return each.second; });
}

TEST(Ptx, LanesPartAndMeetAgain)
{
    const std::string countDown =
        "mov.u32 s, thread; again: add.u32 r, r, s; setp.ne.u32 p, s, 0; sub.u32 s, s, 1; @p bra again;";
    const auto triangle = [](unsigned thread) { return thread * (thread + 1) / 2; };
    expectByThread(countDown, triangle);
    expectByThread(countDown + "shfl.sync.bfly.b32 r, r, 1, 31, -1;",
                   [&](unsigned thread) { return triangle(thread ^ 1); });
    expectByThread("shfl.sync.down.b32 r|p, thread, 3, 0x181f, -1; @!p mov.u32 r, 99;",
                   [](unsigned thread) { return thread % 8 < 5 ? thread + 3 : 99; });
    expectByThread("shfl.sync.up.b32 r, thread, 2, 0, -1;",
                   [](unsigned thread) { return thread % 32 < 2 ? thread : thread - 2; });
    expectByThread("setp.lt.u32 p, thread, 35; vote.sync.ballot.b32 r, p, -1;",
                   [](unsigned thread) { return thread < 32 ? ~0U : 7; });
    expectByThread(
        "{ .param .b32 a; .param .b32 b; st.param.b32 [a], thread; call.uni (b), twice, (a); ld.param.b32 r, [b]; }",
        [](unsigned thread) { return 2 * thread; });
}

TEST(Ptx, WarpsSeeEachOthersStoresOnlyAfterABarrier)
{
    const std::string write = "mov.u32 s, room; mad.lo.u32 s, thread, 4, s; st.shared.u32 [s], thread;";
    const std::string readMirrored = "mov.u32 s, room; mad.lo.s32 s, thread, -4, s; ld.shared.u32 r, [s+252];";
    expectByThread(write + "bar.sync 0;" + readMirrored, [](unsigned thread) { return 63 - thread; });
    SKIP_UNLESS_SIMULATED();
    EXPECT_NE(runSnippet(write + readMirrored).results[0], 63U);
}

TEST(Ptx, WhatTheSimulatorDoesNotKnowIsAnError)
{
    SKIP_UNLESS_SIMULATED();
    constexpr int kInvalidPtx = 218;
    for (const char* snippet : {"sad.u32 r, r, r, r;", "add.sat.s32 r, r, r;", "mov.u32 r, %clock;", "bra nowhere;",
                                "atom.add.f64 wide, [slot], wide;"})
        EXPECT_EQ(runSnippet(snippet).status, kInvalidPtx) << snippet;
}

TEST(Ptx, WhatWouldFaultOrHangOnAGpuEndsTheProcess)
{
    SKIP_IF_EMULATED("cannot run this program again");
    SKIP_UNLESS_SIMULATED();
    const std::pair<const char*, const char*> cases[] = {
        {"ld.u8 r, [slot+8];", "not allocated"},
        {"ld.u8 r, [slot+-1];", "not allocated"},
        {"ld.shared.u32 r, [room+256];", "overruns"},
        {"mov.u64 wide, room; ld.u32 r, [wide];", "not allocated"},
        {"ld.u32 r, [slot+2];", "misaligned"},
        {"ld.shared.u32 r, [slot];", "another state space"},
        {"setp.eq.u32 p, thread, 7; @p bra past; bar.sync 0; past:", "not all threads reach"},
        {"setp.lt.u32 p, thread, 32; @p bra past; bar.sync 0; past:", "not all threads reach"},
        {"setp.eq.u32 p, thread, 7; @p bra past; bar.warp.sync -1; past: bar.sync 0;", "never come"},
    };
    for (const auto& each : cases) EXPECT_DEATH(runSnippet(each.first), each.second) << each.first;
}
