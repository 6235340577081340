// Keeps an index up to date with its run, without slowing training.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

#include "analysis/index/index_file.h"

namespace reins::index {

// Extends the index until no complete line is left, or `should_continue`, called after each chunk, returns
// false. A large backlog is indexed on another thread at the lowest priority, while the caller waits.
void catch_up(IndexFile& file, const std::function<bool()>& should_continue);

// Calls catch_up() repeatedly, on its own thread and connection.
class Indexer {
public:
    Indexer(const fs::path& database, const fs::path& samples, bool is_behind);

    // Whether there is a backlog beyond a live run's newest step. Rethrows the error that stopped the thread.
    bool is_behind() const;

private:
    void follow(IndexFile& file, const std::stop_token& stop);

    std::atomic<bool> is_behind_;
    std::atomic<bool> has_failed_ = false;
    std::exception_ptr failure_;
    std::jthread thread_;
};

}  // namespace reins::index
