// Loads, stores, atomic operations and texture fetches. Each access is held to its alignment, its state space and the
// exact size of its allocation.
#include "../traffic.h"
#include "actions.h"

#include <cstring>
#include <span>

namespace sim::ptx {
namespace {

enum class Space { Generic, Global, Shared, Local, Parameter };

Space takeSpace(Opcode& opcode)
{
    if (opcode.take("global") || opcode.take("const")) return Space::Global;
    if (opcode.take("shared")) return Space::Shared;
    if (opcode.take("local")) return Space::Local;
    return opcode.take("param") ? Space::Parameter : Space::Generic;
}

// Memory that a kernel may use, and the address that it has there.
struct Region {
    Space space = Space::Generic;
    u64 start = 0;
    std::span<char> bytes;

    bool has(u64 address, u32 count) const
    {
        return address - start < bytes.size() && address - start + count <= bytes.size();
    }
};

Region globalRegion(Warp& warp, u64 address)
{
    const auto regionOf = [](const Opened& memory) {
        return Region{Space::Global, reinterpret_cast<u64>(memory.kernelAddress()), memory.bytes()};
    };
    std::list<Opened>& opened = warp.grid().opened;
    for (const Opened& memory : opened)
        if (regionOf(memory).has(address, 1)) return regionOf(memory);
    if (!isMappedForKernels(reinterpret_cast<void*>(address)))
        warp.fault("uses memory that is not allocated for a GPU");
    return regionOf(opened.emplace_back(reinterpret_cast<void*>(address), 0, warp.grid().launch.device));
}

Region regionOf(Warp& warp, u32 lane, u64 address, bool isGeneric)
{
    const u64 start = address / kWindowBytes * kWindowBytes;
    const u64 window = isGeneric ? start - kToGeneric : start;
    if (window == kSharedWindow) return {Space::Shared, start, warp.grid().shared};
    if (window == kLocalWindow) return {Space::Local, start, warp.localMemory(lane)};
    if (window == kArgumentWindow) return {Space::Parameter, start, warp.grid().arguments};
    return globalRegion(warp, address);
}

enum class Use { Read, Write, Atomic, Swap };

struct Access {
    Space space;
    Use use;
    Type type;
    u32 elements;

    u32 bytes() const { return type.bytes() * elements; }

    // A GPU changes a byte atomically only within the aligned word around it, which may pass the end of an allocation.
    // The canaries there show that such a swap leaves them as they were.
    u32 bytesInBounds() const { return use == Use::Swap && bytes() == 4 ? 1 : bytes(); }

    // The parameters of a call are in local memory.
    bool allows(Space found) const
    {
        if (found == Space::Parameter && use != Use::Read) return false;
        return space == Space::Generic || space == found || (space == Space::Parameter && found == Space::Local);
    }

    // Where each active lane's bytes are on the host.
    std::array<char*, kLanes> locate(Warp& warp, const Instruction& instruction) const
    {
        std::array<char*, kLanes> places{};
        const Lanes& bases = warp.input(0);
        const u32 count = bytes();
        Region region;
        forEachLane(warp.active(), [&](u32 lane) {
            const u64 address = (bases[lane] + instruction.offset) & instruction.addressMask;
            if (!region.has(address, count) || region.space == Space::Local) {
                region = regionOf(warp, lane, address, space == Space::Generic);
                if (!allows(region.space)) warp.fault("uses an address of another state space");
                if (!region.has(address, bytesInBounds())) warp.fault("overruns its memory");
            }
            if ((address & (count - 1)) != 0) warp.fault("makes a misaligned access");
            places[lane] = &region.bytes[address - region.start];
        });
        const bool isShared = region.space == Space::Shared;
        if (use == Use::Atomic || use == Use::Swap)
            traffic::noteAtomic();
        else if (isShared || region.space == Space::Global)
            traffic::noteRequest({isShared, use == Use::Write, count, places});
        return places;
    }
};

// Calls `use` with a value of the unsigned type that is as wide as `type`.
template <class Use> Action withWord(Type type, Use use)
{
    if (type.bits == 8) return use(std::uint8_t{});
    if (type.bits == 16) return use(std::uint16_t{});
    return type.bits == 32 ? use(u32{}) : use(u64{});
}

template <class Word> Action load(Access access)
{
    return [access](Warp& warp, const Instruction& instruction) {
        const auto places = access.locate(warp, instruction);
        const Type type = access.type;
        for (u32 element = 0; element < access.elements; ++element) {
            Lanes& values = warp[instruction.outputs.at(element)];
            forEachLane(warp.active(), [&](u32 lane) {
                Word word = 0;
                std::memcpy(&word, places[lane] + element * sizeof word, sizeof word);
                values[lane] = type.widen(word);
            });
        }
    };
}

template <class Word> Action store(Access access)
{
    return [access](Warp& warp, const Instruction& instruction) {
        const auto places = access.locate(warp, instruction);
        for (u32 element = 0; element < access.elements; ++element) {
            const Lanes& values = warp.input(1 + element);
            forEachLane(warp.active(), [&](u32 lane) {
                const auto word = static_cast<Word>(values[lane]);
                std::memcpy(places[lane] + element * sizeof word, &word, sizeof word);
            });
        }
    };
}

// From what was in memory and the one or two operands, to what is stored.
using Change = std::function<u64(u64 old, u64 first, u64 second)>;

// The addition of floats takes subnormal ones for zero, and that of doubles is newer than our oldest GPUs.
Change floatAddition(const Opcode& opcode, Type type, u32 target)
{
    opcode.require(type.bits == 32 || (type.bits == 64 && target >= 60));
    if (type.bits == 64)
        return [](u64 old, u64 term, u64) { return resultBits(realIn<double>(old) + realIn<double>(term)); };
    return [](u64 old, u64 term, u64) {
        return flushedSingle(resultBits(realIn<float>(flushedSingle(old)) + realIn<float>(flushedSingle(term))));
    };
}

Change takeChange(Opcode& opcode, Type type, u32 target)
{
    const std::string_view name = opcode.takeAny({"add", "cas", "exch", "and", "or", "xor", "min", "max"});
    if (name == "add" && type.isFloat()) return floatAddition(opcode, type, target);
    if (name == "add") return [](u64 old, u64 term, u64) { return old + term; };
    if (name == "cas")
        return [=](u64 old, u64 expected, u64 wanted) { return old == type.widen(expected) ? wanted : old; };
    if (name == "exch") return [](u64, u64 wanted, u64) { return wanted; };
    if (name == "and") return [](u64 old, u64 bits, u64) { return old & bits; };
    if (name == "or") return [](u64 old, u64 bits, u64) { return old | bits; };
    if (name == "xor") return [](u64 old, u64 bits, u64) { return old ^ bits; };
    opcode.require(!name.empty());
    const bool wantsLess = name == "min";
    return [=](u64 old, u64 other, u64) { return (type.rank(old) < type.rank(other)) == wantsLess ? old : other; };
}

Action atomic(Access access, Change change)
{
    return [access, change = std::move(change)](Warp& warp, const Instruction& instruction) {
        const auto places = access.locate(warp, instruction);
        Lanes olds{};
        forEachLane(warp.active(), [&](u32 lane) {
            std::memcpy(&olds[lane], places[lane], access.bytes());
            const u64 changed = change(olds[lane], warp.input(1)[lane], warp[instruction.inputs.back()][lane]);
            std::memcpy(places[lane], &changed, access.bytes());
        });
        if (!instruction.outputs.empty()) warp.output(0, olds);
    };
}

// From a texture over linear memory. Beyond its end there are zeroes.
void fetchTexel(Warp& warp, const Instruction& instruction)
{
    std::array<Lanes, 4> channels{};
    forEachLane(warp.active(), [&](u32 lane) {
        const std::optional<Texels> texels = texelsOf(warp.input(0)[lane]);
        if (!texels) warp.fault("uses a texture that does not exist, or that would turn integers into fractions");
        const Type type{texels->isSigned ? 's' : 'u', 8 * texels->channelBytes};
        const u64 offset = u64{static_cast<u32>(warp.input(1)[lane])} * texels->channels * type.bytes();
        if (offset >= texels->bytes) return;
        const u64 address = reinterpret_cast<u64>(texels->data) + offset;
        const Region region = globalRegion(warp, address);
        for (u32 channel = 0; channel < texels->channels; ++channel) {
            u64 bits = 0;
            std::memcpy(&bits, &region.bytes[address - region.start + channel * type.bytes()], type.bytes());
            channels.at(channel)[lane] = type.widen(bits);
        }
    });
    for (u32 channel = 0; channel < instruction.outputs.size(); ++channel) warp.output(channel, channels.at(channel));
}

} // namespace

Action decodeAccess(Opcode& opcode, u32 target)
{
    const std::string_view name = opcode.name();
    if (name == "tex") {
        opcode.require(opcode.take("1d") && opcode.take("v4") && opcode.takeType().bits == 32 && opcode.take("s32"));
        return fetchTexel;
    }
    if (name == "atom" || name == "red") {
        const Access access{takeSpace(opcode), opcode.has("cas") ? Use::Swap : Use::Atomic, opcode.takeType(), 1};
        opcode.takeAny({"cta", "gpu", "sys"});
        return atomic(access, takeChange(opcode, access.type, target));
    }
    if (name != "ld" && name != "st") return {};
    // These are for caches, of which there are none here.
    opcode.takeAny({"volatile", "nc"});
    opcode.takeAny({"ca", "cg", "cs", "cv"});
    const u32 elements = opcode.take("v4") ? 4 : opcode.take("v2") ? 2 : 1;
    const Access access{takeSpace(opcode), name == "ld" ? Use::Read : Use::Write, opcode.takeType(), elements};
    return withWord(access.type,
                    [&]<class Word>(Word) { return name == "ld" ? load<Word>(access) : store<Word>(access); });
}

} // namespace sim::ptx
