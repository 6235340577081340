// Random numbers that depend only on a key, so they are the same on any rank or machine, and after a resume.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <utility>
#include <vector>

namespace reins {

// What a stream is for. The values determine what a seed produces: add new ones, but never renumber.
enum class RandomPurpose : uint64_t {
    DataOrder = 1,
    PromptPrefix = 2,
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
    Random(RandomPurpose purpose, std::initializer_list<uint64_t> key)
        : state_(static_cast<uint64_t>(purpose)) {
        for (const uint64_t part : key) state_ = next() ^ part;
        state_ = next();
    }

    uint64_t next() {
        uint64_t z = state_ += 0x9E3779B97F4A7C15;
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
        z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
        return z ^ (z >> 31);
    }

    // Lets a GPU kernel continue the stream: next() adds its constant to the state, and hashes the sum.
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
