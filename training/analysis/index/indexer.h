// Keeps an index up to date with its run, without slowing training.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

#include "analysis/index/index_file.h"
#include "schema/run/run_folder.h"

namespace reins::index {

// Extends the index until no complete line is left, or `should_continue`, called after each chunk, returns
// false. A large backlog is indexed on another thread at the lowest priority, while the caller waits.
void catch_up(IndexFile& file, const std::function<bool()>& should_continue);

// On its own thread and connection, indexes the history in samples.jsonl, and then the samples that a live
// run pushes over its socket. Without a socket it polls the file.
class Indexer {
public:
    Indexer(const fs::path& database, const fs::path& samples, bool is_behind);

    // Whether there is a backlog beyond a live run's newest step. Rethrows the error that stopped the thread.
    bool is_behind() const;
    bool is_subscribed() const { return is_subscribed_; }

private:
    void follow(IndexFile& file, const RunFolder& run, const std::stop_token& stop);

    std::atomic<bool> is_behind_;
    std::atomic<bool> is_subscribed_ = false;
    std::atomic<bool> has_failed_ = false;
    std::exception_ptr failure_;
    std::jthread thread_;
};

}  // namespace reins::index
