// Random numbers that depend on a key alone, so that they are the same on any rank, machine and resume.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <utility>
#include <vector>

namespace reins {

// What a stream is for. The values are part of what a seed means: add, never renumber.
enum class Draw : uint64_t {
    DataOrder = 1,
    PromptCut = 2,
    LengthLimit = 3,
    Token = 4,
    MiniBatches = 5,
    Adapter = 6,
    Column = 7,
    KeptTokens = 8
};

// SplitMix64, started from a hash of the key.
class Random {
public:
    Random(Draw purpose, std::initializer_list<uint64_t> key) : state_(static_cast<uint64_t>(purpose)) {
        for (const uint64_t part : key) state_ = next() ^ part;
        state_ = next();
    }

    uint64_t next() {
        uint64_t z = state_ += 0x9E3779B97F4A7C15;
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
        z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
        return z ^ (z >> 31);
    }

    // From which a device can go on: next() adds its constant to it, and hashes the sum.
    uint64_t state() const { return state_; }

    // Strictly between 0 and 1.
    double uniform() { return (static_cast<double>(next() >> 12) + 0.5) * 0x1p-52; }
    // Both ends included.
    int64_t between(int64_t low, int64_t high) {
        return low + static_cast<int64_t>(next() % static_cast<uint64_t>(high - low + 1));
    }

    std::vector<int64_t> permutation(int64_t size) {
        std::vector<int64_t> order(size);
        std::iota(order.begin(), order.end(), 0);
        for (int64_t i = size - 1; i > 0; --i) std::swap(order[i], order[between(0, i)]);
        return order;
    }

private:
    uint64_t state_;
};

}  // namespace reins
