// Keeps an index up with its run, without taking time from training.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

#include "analysis/index/index_file.h"

namespace reins::index {

// Extends the index until no whole line is left, or `go_on`, which is asked after each chunk, says no. A long
// stretch is done on another thread at the lowest priority, while this one waits.
void catch_up(IndexFile& file, const std::function<bool()>& go_on);

// Does that again and again, on a thread and a connection of its own.
class Indexer {
public:
    Indexer(const fs::path& database, const fs::path& samples, bool is_behind);

    // A live run's next step does not count. Throws what has stopped the thread.
    bool is_behind() const;

private:
    void follow(IndexFile& file, const std::stop_token& stop);

    std::atomic<bool> is_behind_;
    std::atomic<bool> has_failed_ = false;
    std::exception_ptr failure_;
    std::jthread thread_;
};

}  // namespace reins::index
