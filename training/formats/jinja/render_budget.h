// Bounds the memory and the time of one rendering, also within a single filter or operator.
#pragma once

#include <cstddef>

namespace reins::jinja {

struct Limits {
    size_t max_value_bytes = size_t{64} << 20;    // many times the longest context of any model
    size_t max_memory_bytes = size_t{512} << 20;  // all live values and output together
    double seconds = 20;                          // of thread CPU time, so machine load does not count
};

// Applies limits to this thread while it lives. It must outlive the values created meanwhile. Without a
// budget, as during parsing, only the default max_value_bytes applies.
class RenderBudget {
public:
    explicit RenderBudget(const Limits& limits);
    RenderBudget(const RenderBudget&) = delete;
    RenderBudget& operator=(const RenderBudget&) = delete;
    ~RenderBudget();

private:
    friend class MemoryCharge;
    friend void charge_work(size_t bytes);
    friend void check_size(size_t bytes, size_t times);

    Limits limits_;
    double deadline_;
    size_t memory_bytes_ = 0;
    size_t unchecked_work_ = 0;  // work since the last clock check
};

// Everything below throws TemplateError when a limit is exceeded.

// Counts memory against the budget while it lives.
class MemoryCharge {
public:
    explicit MemoryCharge(size_t bytes = 0);
    MemoryCharge(const MemoryCharge&) = delete;
    MemoryCharge& operator=(const MemoryCharge&) = delete;
    ~MemoryCharge();

    void add(size_t bytes);

private:
    RenderBudget* budget_;
    size_t bytes_ = 0;
};

// Records work on about `bytes` bytes, and periodically checks the time limit.
void charge_work(size_t bytes);

// Checks the size limit for a value of `bytes * times` bytes.
void check_size(size_t bytes, size_t times = 1);

}  // namespace reins::jinja
