// What a measurement of the simulator's counters gives a test.
#pragma once

struct TrafficReport {
    // The shares that were used of the touched sectors. In the first, a block's repeated reads of a sector count once.
    double blockReads;
    double warpReads;
    double writes;
    // For each phase of a request to shared memory, on average.
    double bankTurns;
    // What a thread has asked for when it waits, on average over the bytes that are loaded.
    double bytesInFlight;
    // A warp's counts as 32, whichever of its threads take part.
    double instructions;
    double atomics;
    // Of global memory. Each counts once.
    double bytesRead;
    double bytesWritten;
};
