// Bounds the memory and the time of one rendering, also within a single filter or operator.
#pragma once

#include <cstddef>

namespace reins::jinja {

struct Limits {
    size_t largest_value = size_t{64} << 20;  // many times the longest context of any model
    size_t held_bytes = size_t{512} << 20;    // of all values and output at one time
    double seconds = 20;                      // that the thread computes, so a busy machine does not count
};

// While it lives, its limits hold on this thread. It must outlive the values that are made meanwhile.
// Without one, as in parsing, only the usual largest_value holds.
class Allowance {
public:
    explicit Allowance(const Limits& limits);
    Allowance(const Allowance&) = delete;
    Allowance& operator=(const Allowance&) = delete;
    ~Allowance();

private:
    friend class Holding;
    friend void spend(size_t bytes);
    friend void check_size(size_t bytes, size_t times);

    Limits limits_;
    double deadline_;
    size_t held_ = 0;
    size_t unclocked_ = 0;  // work since the last look at the clock
};

// All below throw TemplateError past a limit.

// Counts memory against the allowance while it lives.
class Holding {
public:
    explicit Holding(size_t bytes = 0);
    Holding(const Holding&) = delete;
    Holding& operator=(const Holding&) = delete;
    ~Holding();

    void add(size_t bytes);

private:
    Allowance* allowance_;
    size_t bytes_ = 0;
};

// Notes work on about so many bytes, and now and then looks at the clock.
void spend(size_t bytes);

// For a value of so many bytes, or so many times that.
void check_size(size_t bytes, size_t times = 1);

}  // namespace reins::jinja
