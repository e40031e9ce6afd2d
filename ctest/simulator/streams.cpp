// Streams, events and graph capture. Work runs only when something waits for it, and only as far as that needs.
#include "driver.h"

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

namespace sim {
namespace {

struct Stream;

// The first `count` operations of a stream.
struct Point {
    std::shared_ptr<Stream> stream;
    std::size_t count = 0;
};

// It ends with its last reference.
using UserObject = std::shared_ptr<void>;

struct Graph {
    std::vector<Work> nodes;
    std::vector<UserObject> objects;
    // A graph that allocates cannot be cloned, be a child, or have two executable forms. Unless it frees all that it
    // allocates, it can be launched only once.
    bool hasMemoryNodes = false;
    int unfreed = 0;
    bool wasLaunched = false;
    // Shared with its executable forms.
    std::shared_ptr<char> identity = std::make_shared<char>();
};

struct Capture {
    Graph graph;
    bool open = true, valid = true;
};

struct Stream : std::enable_shared_from_this<Stream> {
    Context* context = nullptr;
    unsigned long long id = 0;
    bool legacy = false, blocking = true;
    std::deque<std::pair<std::vector<Point>, Work>> queued;
    std::size_t done = 0;
    std::shared_ptr<Capture> capture;
    // Counts of captured operations: all of this stream's, and those that another stream has waited for.
    std::size_t captured = 0, joined = 0;

    Point tail() { return {shared_from_this(), done + queued.size()}; }
};

struct Event {
    Context* context;
    Point point;
    std::shared_ptr<Capture> capture;
};

constexpr int kRelaxed = 2;
thread_local int captureMode = 0;

// Includes destroyed streams that still have work.
std::vector<std::shared_ptr<Stream>>& streams()
{
    static auto* const all = new std::vector<std::shared_ptr<Stream>>;
    return *all;
}

Stream& makeStream(bool legacy, bool blocking)
{
    Context& owner = current();
    Stream& stream = *streams().emplace_back(std::make_shared<Stream>());
    static unsigned long long made = 0;
    stream.id = ++made;
    stream.context = &owner;
    stream.legacy = legacy;
    stream.blocking = blocking;
    return stream;
}

std::set<void*>& liveHandles()
{
    static auto* const handles = new std::set<void*>;
    return *handles;
}

Stream& resolve(void* handle)
{
    const auto number = reinterpret_cast<std::uintptr_t>(handle);
    if (number > 2) {
        if (!liveHandles().contains(handle)) violation("a stream is used after it was destroyed");
        return *static_cast<Stream*>(handle);
    }
    static auto* const defaults = new std::map<std::pair<Context*, std::thread::id>, Stream*>;
    Stream*& stream = (*defaults)[{&current(), number == 2 ? std::this_thread::get_id() : std::thread::id()}];
    if (stream == nullptr) stream = &makeStream(number != 2, true);
    return *stream;
}

void run(const Point& point)
{
    while (point.stream && point.stream->done < point.count) {
        auto [dependencies, work] = std::move(point.stream->queued.front());
        for (const Point& dependency : dependencies) run(dependency);
        if (work) work();
        point.stream->queued.pop_front();
        ++point.stream->done;
    }
}

// Fails the call, and ruins each capture whose stream `conflicts` picks.
void refuseIfCapturing(const std::function<bool(const Stream&)>& conflicts, Result result)
{
    bool any = false;
    for (const auto& stream : streams()) {
        if (!stream->capture || !conflicts(*stream)) continue;
        stream->capture->valid = false;
        any = true;
    }
    require(!any, result);
}

bool ordersWithLegacy(const Stream& legacy, const Stream& other)
{
    return legacy.legacy && other.blocking && other.context == legacy.context && &other != &legacy;
}

void push(Stream& stream, Work work, std::vector<Point> dependencies = {})
{
    refuseIfCapturing([&](const Stream& other) { return ordersWithLegacy(stream, other); }, CaptureImplicit);
    if (stream.capture) {
        if (!work) return;
        stream.capture->graph.nodes.push_back(std::move(work));
        ++stream.captured;
        return;
    }
    for (const auto& other : streams())
        if (ordersWithLegacy(stream, *other) || ordersWithLegacy(*other, stream)) dependencies.push_back(other->tail());
    stream.queued.emplace_back(std::move(dependencies), std::move(work));
}

Event& completable(Event* event)
{
    if (event->capture) event->capture->valid = false;
    require(!event->capture, CapturedEvent);
    unsafeDuringCapture();
    return *event;
}

} // namespace

Context& contextOf(void* stream) { return *resolve(stream).context; }

bool isCapturing(void* stream) { return resolve(stream).capture != nullptr; }

void enqueue(void* stream, Work work) { push(resolve(stream), std::move(work)); }

void addMemoryNode(void* stream, int allocations)
{
    Graph& graph = resolve(stream).capture->graph;
    graph.hasMemoryNodes = true;
    graph.unfreed += allocations;
}

void finish(void* stream) { run(resolve(stream).tail()); }

long pendingWork()
{
    long count = 0;
    for (const auto& stream : streams())
        count += std::ranges::count_if(stream->queued, [](const auto& entry) { return bool(entry.second); });
    return count;
}

void cannotBeCaptured(void* handle)
{
    const Stream& stream = resolve(handle);
    refuseIfCapturing([&](const Stream& other) { return &other == &stream; }, CaptureUnsupported);
}

void unsafeDuringCapture()
{
    refuseIfCapturing([](const Stream&) { return captureMode != kRelaxed; }, CaptureUnsupported);
}

EXPORT long simPending()
{
    long count = 0;
    call(__func__, [&] { count = pendingWork(); });
    return count;
}

EXPORT Result cuThreadExchangeStreamCaptureMode(int* mode)
{
    return call(__func__, [&] { std::swap(*mode, captureMode); });
}

EXPORT Result cuCtxSynchronize()
{
    return call(__func__, [&] {
        const Context* const own = &current();
        refuseIfCapturing([&](const Stream& stream) { return stream.context == own; }, CaptureUnsupported);
        for (const auto& stream : streams())
            if (stream->context == own) run(stream->tail());
    });
}

EXPORT Result cuStreamCreate(void** out, unsigned flags)
{
    return call(__func__, [&] {
        *out = &makeStream(false, flags == 0);
        liveHandles().insert(*out);
        ++liveObjects();
    });
}

EXPORT Result cuStreamDestroy_v2(void* stream)
{
    return call(__func__, [&] {
        require(liveHandles().erase(stream) == 1, InvalidHandle);
        if (static_cast<Stream*>(stream)->queued.empty())
            std::erase_if(streams(), [&](const auto& each) { return each.get() == stream; });
        --liveObjects();
    });
}

EXPORT Result cuStreamGetCtx(void* stream, Context** out)
{
    return call(__func__, [&] { *out = &contextOf(stream); });
}

EXPORT Result cuStreamGetId(void* stream, unsigned long long* id)
{
    return call(__func__, [&] { *id = resolve(stream).id; });
}

EXPORT Result cuStreamSynchronize(void* handle)
{
    return call(__func__, [&] {
        cannotBeCaptured(handle);
        unsafeDuringCapture();
        enqueue(handle, {});
        finish(handle);
    });
}

EXPORT Result cuStreamIsCapturing(void* handle, int* status)
{
    return call(__func__, [&] {
        const Stream& stream = resolve(handle);
        for (const auto& other : streams())
            require(!other->capture || !ordersWithLegacy(stream, *other), CaptureImplicit);
        *status = !stream.capture ? 0 : stream.capture->valid ? 1 : 2;
    });
}

EXPORT Result cuStreamWaitEvent(void* handle, Event* event, unsigned flags)
{
    return call(__func__, [&] {
        Stream& stream = resolve(handle);
        require(flags == 0, InvalidValue);
        if (!event->capture) {
            refuseIfCapturing([&](const Stream& other) { return &other == &stream; }, CaptureIsolation);
            return push(stream, {}, {event->point});
        }
        require(event->capture->open, InvalidValue);
        require(!stream.legacy, CaptureImplicit);
        require(!stream.capture || stream.capture == event->capture, CaptureMerge);
        stream.capture = event->capture;
        event->point.stream->joined = std::max(event->point.stream->joined, event->point.count);
    });
}

EXPORT Result cuEventCreate(Event** out, unsigned /*flags*/)
{
    return call(__func__, [&] {
        *out = new Event{&current(), {}, {}};
        ++liveObjects();
    });
}

EXPORT Result cuEventDestroy_v2(Event* event)
{
    return call(__func__, [&] {
        delete event;
        --liveObjects();
    });
}

EXPORT Result cuEventRecord(Event* event, void* handle)
{
    return call(__func__, [&] {
        Stream& stream = resolve(handle);
        require(event->context == stream.context, InvalidHandle);
        push(stream, {});
        event->capture = stream.capture;
        event->point = stream.capture ? Point{stream.shared_from_this(), stream.captured} : stream.tail();
    });
}

EXPORT Result cuEventQuery(Event* event)
{
    return call(__func__, [&] {
        const Point& point = completable(event).point;
        require(!point.stream || point.stream->done >= point.count, NotReady);
    });
}

EXPORT Result cuEventSynchronize(Event* event)
{
    return call(__func__, [&] { run(completable(event).point); });
}

EXPORT Result cuStreamBeginCapture_v2(void* handle, int /*mode*/)
{
    return call(__func__, [&] {
        require(!resolve(handle).legacy && !resolve(handle).capture, CaptureUnsupported);
        resolve(handle).capture = std::make_shared<Capture>();
    });
}

EXPORT Result cuStreamEndCapture(void* handle, Graph** graph)
{
    return call(__func__, [&] {
        const Stream& origin = resolve(handle);
        const auto capture = origin.capture;
        require(capture != nullptr, InvalidValue);
        bool joined = true;
        for (const auto& stream : streams()) {
            if (stream->capture != capture) continue;
            joined = joined && (stream.get() == &origin || stream->joined == stream->captured);
            stream->capture = nullptr;
            stream->joined = stream->captured;
        }
        capture->open = false;
        require(capture->valid, CaptureInvalidated);
        require(joined, CaptureUnjoined);
        *graph = new Graph(std::move(capture->graph));
    });
}

EXPORT Result cuGraphInstantiateWithFlags(Graph** out, Graph* graph, unsigned long long /*flags*/)
{
    return call(__func__, [&] {
        require(!graph->hasMemoryNodes || graph->identity.use_count() == 1, NotSupported);
        *out = new Graph(*graph);
    });
}

EXPORT Result cuGraphClone(Graph** out, Graph* graph)
{
    return call(__func__, [&] {
        require(!graph->hasMemoryNodes, NotSupported);
        *out = new Graph(*graph);
    });
}

EXPORT Result cuGraphLaunch(Graph* graph, void* stream)
{
    return call(__func__, [&] {
        require(!std::exchange(graph->wasLaunched, true) || graph->unfreed == 0, InvalidValue);
        for (const Work& work : graph->nodes) enqueue(stream, [work, held = graph->objects] { work(); });
    });
}

EXPORT Result cuGraphDestroy(Graph* graph)
{
    return call(__func__, [&] { delete graph; });
}

EXPORT Result cuGraphExecDestroy(Graph* graph) { return cuGraphDestroy(graph); }

EXPORT Result cuStreamGetCaptureInfo_v2(void* handle, int* status, void* /*id*/, Graph** graph, void* /*dependencies*/,
                                        void* /*count*/)
{
    return call(__func__, [&] {
        const auto& capture = resolve(handle).capture;
        *status = !capture ? 0 : capture->valid ? 1 : 2;
        if (*status == 1) *graph = &capture->graph;
    });
}

EXPORT Result cuUserObjectCreate(UserObject** out, void* context, void (*destroy)(void*), unsigned references,
                                 unsigned flags)
{
    return call(__func__, [&] {
        require(references == 1 && flags == 1, InvalidValue);
        *out = new UserObject(context, [destroy](void* given) {
            const long before = simCalls("cu");
            destroy(given);
            if (simCalls("cu") != before) violation("the destructor of a user object calls CUDA");
        });
    });
}

EXPORT Result cuUserObjectRelease(UserObject* object, unsigned /*count*/)
{
    return call(__func__, [&] { delete object; });
}

// Only the form that moves the caller's one reference to the graph.
EXPORT Result cuGraphRetainUserObject(Graph* graph, UserObject* object, unsigned count, unsigned flags)
{
    return call(__func__, [&] {
        require(count == 1 && flags == 1, InvalidValue);
        graph->objects.push_back(*object);
        delete object;
    });
}

} // namespace sim
