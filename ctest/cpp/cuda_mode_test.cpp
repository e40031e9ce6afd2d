// The wrappers in CUDA mode, from a host compiler, with the per-thread default stream.
#include "support.h"
#include "support/driver.h"

#include <aether/chunk/Fill.h>

#include <bit>

using namespace aether;

namespace {

const Device pinned(kDLCUDAHost);
Device gpu(int index) { return {kDLCUDA, test::gpu(index).id}; }

class CudaMode : public testing::Test {
protected:
    test::Stream owned{aether_stream_create, 0};
    Stream stream = static_cast<Stream>(static_cast<void*>(owned));

    void synchronize() const { EXPECT_OK(aether_stream_synchronize(stream)); }
    static int& first(const Chunk& chunk) { return *reinterpret_cast<int*>(chunk.data()); }
};

struct Recording {
    std::vector<Stream> streams;
    static void copy(Chunk& dst, const Chunk& src) { aether::copy(dst, src); }
    void copyAsync(Chunk& dst, const Chunk& src, Stream stream)
    {
        streams.push_back(stream);
        aether::copyAsync(dst, src, stream);
    }
};

struct BlockingOnly {
    void copy(Chunk&, const Chunk&);
};

static_assert(transport<Recording> && !transport<BlockingOnly> && !std::is_copy_constructible_v<StreamTransport>);
static_assert(std::is_same_v<Stream, cudaStream_t> && backend_enabled<kDLCUDA> &&
              dtype::Fetch<double>::needsConversion);

} // namespace

TEST_F(CudaMode, ChunksFillAndCopyOnAStream)
{
    const int value = 0x01020304;
    Chunk device = Chunk::allocate(gpu(0), 64, stream), host = Chunk::allocate(pinned, 64, 4096),
          pageable = Chunk::allocate(cpu, 64);
    EXPECT_TRUE(device.streamOrdered() && device.stream() == stream &&
                reinterpret_cast<uintptr_t>(host.data()) % 4096 == 0);
    fill(device, std::as_bytes(std::span(&value, 1)), stream);
    copyAsync(host, device, stream);
    synchronize();
    EXPECT_EQ(first(host), value);
    EXPECT_ERROR(copy(pageable, device), "illegal device pair");
    EXPECT_ERROR(copyAsync(pageable, host, stream),
                 "copyAsync failed on CUDAHost[0] -> CPU[0], size=64 bytes (no async path");
    EXPECT_ERROR(Chunk::allocate(gpu(0), 8, 512), "alignment > 256");
    EXPECT_EQ(Chunk::allocate(gpu(0), 8, Stream{}).stream(), nullptr);
}

TEST_F(CudaMode, ANullStreamIsTheFilesOwnDefault)
{
    SKIP_UNLESS_SIMULATED();
    const test::Current current(AETHER_CUDA(0));
    Array<int> array(1);
    const long before = test::sim("simPending");
    array.upload(Stream{});
    EXPECT_EQ(test::sim("simPending"), before + 1);
    EXPECT_EQ(detail::toC(Stream{}), cudaStreamPerThread);
    const test::Calls waits("cuStreamSynchronize");
    Chunk a = Chunk::allocate(pinned, 8), b = Chunk::allocate(cpu, 8);
    copy(a, b);
    EXPECT_EQ(waits(), 0) << "a copy between host kinds makes no CUDA call";
}

TEST_F(CudaMode, AnArrayIsMirroredOnAChosenGpu)
{
    Array<double, 2> array(0, gpu(1));
    for (int i = 0; i < 32; ++i) array.push_back({i, -i});
    EXPECT_TRUE(array.hostView().device() == pinned && array.deviceView().device() == gpu(1) &&
                Array<int>(1).deviceView().device() == gpu(0));
    array.upload();
    const RuntimeView onGpu = fromView(array.devicePacked());
    eval::runtimeEval(eval::RuntimeOp::Scale, onGpu, {}, onGpu, 10);
    EXPECT_ERROR(eval::runtimeEval(eval::RuntimeOp::Add, onGpu,
                                   fromView(make_view<double, 2, dyn>(counting(64).data(), cpu, 32)), onGpu),
                 "all on one GPU");
    array.push_back({0, 0});
    array.downloadRange(3, 1, stream);
    synchronize();
    EXPECT_TRUE(array.hostView()(1, 3) == -30 && array.hostView()(1, 4) == -4);
}

TEST_F(CudaMode, AViewCopyLeavesTheGapsAlone)
{
    Array<int, 2> array(32), larger(64);
    for (size_t s = 0; s < 32; ++s) array.hostView()[at(s)] = 1;
    array.upload();
    for (size_t s = 0; s < 32; ++s) array.hostView()[at(s)] = 2;
    array.resize(3), larger.resize(3);
    copyAsync(array.hostView(), std::as_const(array).deviceView(), stream);
    synchronize();
    EXPECT_TRUE(array.hostView()(1, 2) == 1 && array.hostSpare()(0, 0) == 2);
    EXPECT_ERROR(copyAsync(larger.hostView(), array.deviceView(), stream), "strides mismatch at mode 0");
    EXPECT_ERROR(copyAsync(array.hostSpare(), array.deviceView(), stream), "extents mismatch at mode 1");
    transfer(larger.deviceView(), array.hostView(), stream);
    larger.download(stream);
    synchronize();
    EXPECT_EQ(larger.hostView()(1, 2), 1);
}

TEST_F(CudaMode, CountersAndTexturesLiveOnAGpu)
{
    accum::AppendCounter counter(4, gpu(1));
    EXPECT_TRUE(counter.rawCount() == 0 && !counter.overflowed());
    DeviceFlag flag;
    const uint32_t raised = 1;
    transfer(make_view<uint32_t>(std::bit_cast<uint32_t*>(flag.deviceView()), gpu(0)),
             make_view<const uint32_t>(&raised, cpu));
    EXPECT_ERROR(flag.checkAndClear("step"), "step failed on DeviceFlag, size=4 bytes");
    EXPECT_FALSE(flag.isSet());

    const Chunk table = Chunk::allocate(gpu(0), 64);
    auto binding = TextureBinding<double>::bind(table, 8);
    const auto heir = std::move(binding);
    EXPECT_TRUE(heir.valid() && !binding.valid()); // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
    EXPECT_ERROR(TextureBinding<double>::bind(table, 9), "texture span");
    EXPECT_TRUE(cuda::launchConfig(257).blocks == 2 && cuda::bundleLaunchConfig(513, 2, 128).blocks == 3);
}

TEST_F(CudaMode, CopyOrderedTakesPageableMemory)
{
    StreamTransport transport(true);
    Chunk in = Chunk::allocate(cpu, 4), a = Chunk::allocate(gpu(0), 4), b = Chunk::allocate(gpu(1), 4),
          out = Chunk::allocate(cpu, 4);
    first(in) = 5;
    transport.copyOrdered(a, in, stream);
    first(in) = 6;
    transport.copyAsync(b, a, stream);
    EXPECT_NE(transport.lastEvent(), nullptr);
    transport.copyOrdered(out, b, stream);
    EXPECT_EQ(first(out), 5);
    Chunk small;
    EXPECT_ERROR(transport.copy(small, a), "size mismatch");
    EXPECT_ERROR(transport.copyOrdered(small, a, stream),
                 "copyOrdered failed on CUDA[0] -> CPU[0], size=4 bytes (size mismatch");
    transport.wait(transport.lastEvent());
    transport = StreamTransport();
    EXPECT_EQ(transport.lastEvent(), nullptr);
}

TEST_F(CudaMode, PartitionsAndReplicasUseStreamsAndUsersTransports)
{
    PartitionedArray<int, dyn> array({gpu(0), gpu(2)}, 4, 2);
    std::iota(array.hostView().data(), array.hostView().data() + 4, 0);
    EXPECT_ERROR(array.scatter({stream}), "1 streams for 2 parts");
    array.scatter({stream, stream});
    Recording recording;
    array.exchange(0, 1, recording, stream);
    array.moveTo(1, gpu(1), recording, stream);
    array.gather({stream, stream});
    synchronize();
    EXPECT_TRUE(array.hostView()(0) == 2 && array.hostView()(3) == 1 && array.device(1) == gpu(1));
    EXPECT_EQ(recording.streams, std::vector(3, stream));

    BounceBuffer bounce;
    bounce.ensure(4), bounce.ensure(2);
    first(bounce.chunk()) = 9;
    Replica<int> onGpus({gpu(0), gpu(3)}, 1);
    ReplicaSet back({pinned, cpu}, 4);
    onGpus.broadcast(bounce.chunk(), stream);
    onGpus.transport().fence();
    EXPECT_ERROR(back.broadcast(onGpus.chunk(1)), "illegal device pair");
    EXPECT_EQ(first(back.chunk(0)), 9);
}
