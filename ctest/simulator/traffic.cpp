#include "traffic.h"

#include "driver.h"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>
#include <utility>

namespace sim::traffic {
namespace {

constexpr std::size_t kSector = 32;
constexpr std::size_t kBanks = 32;
constexpr std::size_t kBankBytes = 4;

// The bytes that are used of each sector, as a mask.
using Sectors = std::map<std::uintptr_t, std::uint32_t>;

// A byte that nothing ever touches is a gap, and counts neither as used nor as wasted.
class Use {
public:
    void add(const Sectors& touched)
    {
        for (const auto& [sector, mask] : touched) {
            used_ += std::popcount(mask);
            sectors_[sector].elements |= mask;
            ++sectors_[sector].touches;
        }
    }

    double share() const
    {
        double moved = 0;
        for (const auto& [address, sector] : sectors_) moved += sector.touches * std::popcount(sector.elements);
        return moved > 0 ? used_ / moved : 1;
    }

    double distinctBytes() const
    {
        double bytes = 0;
        for (const auto& [address, sector] : sectors_) bytes += std::popcount(sector.elements);
        return bytes;
    }

private:
    struct Sector {
        std::uint32_t elements = 0;
        double touches = 0;
    };
    std::unordered_map<std::uintptr_t, Sector> sectors_;
    double used_ = 0;
};

struct Counts {
    Use blockReads;
    Use warpReads;
    Use writes;
    Sectors readInPhase;
    double bankTurns = 0;
    double bankPhases = 0;
    double instructions = 0;
    double atomics = 0;
    // What the running warp has loaded since it last waited, the sum of those amounts, and the sum of their squares.
    double inFlight = 0;
    double loaded = 0;
    double loadedSquares = 0;
};

// Null outside a measurement.
Counts* counts = nullptr;

void addSectors(const Request& request, Sectors& sectors)
{
    const std::uint32_t mask = (1U << request.bytes) - 1;
    for (const char* const pointer : request.addresses) {
        const auto address = reinterpret_cast<std::uintptr_t>(pointer);
        if (address != 0) sectors[address / kSector] |= mask << address % kSector;
    }
}

// Shared memory serves 128 bytes at a time, so a request of wide accesses takes several phases. A phase takes a turn
// for each distinct word that its busiest bank is asked for.
void countConflicts(const Request& request)
{
    const std::size_t together = kWarp * kBankBytes / std::max(request.bytes, kBankBytes);
    for (std::size_t first = 0; first < kWarp; first += together) {
        std::vector<std::uintptr_t> words;
        for (std::size_t lane = first; lane < first + together; ++lane) {
            const auto address = reinterpret_cast<std::uintptr_t>(request.addresses[lane]);
            for (std::size_t byte = 0; byte < request.bytes && address != 0; byte += kBankBytes)
                words.push_back((address + byte) / kBankBytes);
        }
        if (words.empty()) continue;
        std::ranges::sort(words);
        words.erase(std::unique(words.begin(), words.end()), words.end());
        std::array<int, kBanks> asked{};
        for (const std::uintptr_t word : words) ++asked[word % kBanks];
        counts->bankTurns += std::ranges::max(asked);
        ++counts->bankPhases;
    }
}

} // namespace

void noteRequest(const Request& request)
{
    if (counts == nullptr) return;
    // A store needs what was loaded before it.
    if (request.writes) noteWait();
    if (request.shared) return countConflicts(request);
    Sectors sectors;
    addSectors(request, sectors);
    if (request.writes) return counts->writes.add(sectors);
    counts->warpReads.add(sectors);
    addSectors(request, counts->readInPhase);
    for (const auto& [sector, mask] : sectors) counts->inFlight += std::popcount(mask);
}

void noteAtomic()
{
    if (counts != nullptr) ++counts->atomics;
}

void noteInstruction()
{
    if (counts != nullptr) ++counts->instructions;
}

void noteWait()
{
    if (counts == nullptr) return;
    counts->loaded += counts->inFlight;
    counts->loadedSquares += counts->inFlight * counts->inFlight;
    counts->inFlight = 0;
}

void endPhase()
{
    if (counts == nullptr) return;
    counts->blockReads.add(counts->readInPhase);
    counts->readInPhase.clear();
}

EXPORT void simBeginTraffic()
{
    delete counts;
    counts = new Counts;
}

EXPORT void simEndTraffic(TrafficReport* report)
{
    const std::unique_ptr<Counts> all(std::exchange(counts, nullptr));
    *report = {
        .blockReads = all->blockReads.share(),
        .warpReads = all->warpReads.share(),
        .writes = all->writes.share(),
        .bankTurns = all->bankPhases > 0 ? all->bankTurns / all->bankPhases : 1,
        .bytesInFlight = all->loadedSquares / std::max(all->loaded, 1.0) / kWarp,
        .instructions = all->instructions * kWarp,
        .atomics = all->atomics * kWarp,
        .bytesRead = all->warpReads.distinctBytes(),
        .bytesWritten = all->writes.distinctBytes(),
    };
}

} // namespace sim::traffic
