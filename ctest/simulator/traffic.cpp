#include "traffic.h"

#include "driver.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <unordered_map>

namespace sim::traffic {

bool counting = false;

namespace {

constexpr std::size_t kSector = 32, kWarp = 32, kBanks = 32, kBankBytes = 4, kMaxThreads = 256;

// The bytes that are used of each sector, as a mask.
using Sectors = std::map<std::uintptr_t, std::uint32_t>;

struct Request {
    bool shared = false, writes = false;
    std::size_t bytes = 0;
    std::array<std::uintptr_t, kWarp> addresses{}; // 0 for a thread that takes no part
};

struct Thread {
    std::size_t requests = 0, loaded = 0;
    bool waited = false;
};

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

private:
    struct Sector {
        std::uint32_t elements = 0;
        double touches = 0;
    };
    std::unordered_map<std::uintptr_t, Sector> sectors_;
    double used_ = 0;
};

struct Counts {
    std::array<Thread, kMaxThreads> threads;
    std::array<std::vector<Request>, kMaxThreads / kWarp> warps;
    Use blockReads, warpReads, writes;
    double bankTurns = 0, bankPhases = 0;
    double loadedBeforeWaiting = 0, loadingThreads = 0;
};

Counts& counts()
{
    static auto* const instance = new Counts;
    return *instance;
}

void addSectors(const Request& request, Sectors& sectors)
{
    const std::uint32_t mask = (1U << request.bytes) - 1;
    for (const std::uintptr_t address : request.addresses)
        if (address != 0) sectors[address / kSector] |= mask << address % kSector;
}

// Shared memory serves 128 bytes at a time, so a request of wide accesses takes several phases. A phase takes a turn
// for each distinct word that its busiest bank is asked for.
void countConflicts(const Request& request)
{
    const std::size_t together = kWarp * kBankBytes / std::max(request.bytes, kBankBytes);
    for (std::size_t first = 0; first < kWarp; first += together) {
        std::vector<std::uintptr_t> words;
        for (std::size_t lane = first; lane < first + together; ++lane)
            for (std::size_t byte = 0; byte < request.bytes && request.addresses[lane] != 0; byte += kBankBytes)
                words.push_back((request.addresses[lane] + byte) / kBankBytes);
        if (words.empty()) continue;
        std::ranges::sort(words);
        words.erase(std::unique(words.begin(), words.end()), words.end());
        std::array<int, kBanks> asked{};
        for (const std::uintptr_t word : words) ++asked[word % kBanks];
        counts().bankTurns += std::ranges::max(asked);
        ++counts().bankPhases;
    }
}

} // namespace

void note(unsigned thread, bool shared, bool writes, const char* address, std::size_t bytes, bool active)
{
    Thread& state = counts().threads.at(thread);
    std::vector<Request>& requests = counts().warps[thread / kWarp];
    if (state.requests == requests.size()) requests.push_back({shared, writes, bytes, {}});
    Request& request = requests[state.requests++];
    if (request.shared != shared || request.writes != writes || request.bytes != bytes)
        violation("the threads of a warp make different accesses, so their traffic cannot be counted");
    if (!active) return;
    request.addresses[thread % kWarp] = reinterpret_cast<std::uintptr_t>(address);
    // A store needs what was loaded before it.
    state.waited = state.waited || (writes && state.loaded > 0);
    if (!shared && !writes && !state.waited) state.loaded += bytes;
}

void endPhase()
{
    Counts& all = counts();
    Sectors readByBlock;
    for (std::vector<Request>& requests : all.warps) {
        for (const Request& request : requests) {
            if (request.shared) {
                countConflicts(request);
                continue;
            }
            Sectors sectors;
            addSectors(request, sectors);
            (request.writes ? all.writes : all.warpReads).add(sectors);
            if (!request.writes) addSectors(request, readByBlock);
        }
        requests.clear();
    }
    all.blockReads.add(readByBlock);
    for (Thread& thread : all.threads) {
        all.loadedBeforeWaiting += static_cast<double>(thread.loaded);
        all.loadingThreads += thread.loaded > 0 ? 1 : 0;
        thread = {};
    }
}

struct Report {
    // The shares that were used of the touched sectors. In the first, a block's repeated reads of a sector count once.
    double blockReads, warpReads, writes;
    double bankTurns;           // for each phase of a request to shared memory, on average
    double loadedBeforeWaiting; // bytes, for each thread that loads
};

EXPORT void simBeginTraffic()
{
    counts() = {};
    counting = true;
}

EXPORT void simEndTraffic(Report* report)
{
    const Counts& all = counts();
    counting = false;
    *report = {all.blockReads.share(), all.warpReads.share(), all.writes.share(),
               all.bankPhases > 0 ? all.bankTurns / all.bankPhases : 1,
               all.loadedBeforeWaiting / std::max(all.loadingThreads, 1.0)};
}

} // namespace sim::traffic
