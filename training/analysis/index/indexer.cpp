#include "analysis/index/indexer.h"

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>

namespace reins::index {
namespace {

constexpr int64_t kLargeBacklogBytes = 16 << 20;
constexpr std::chrono::milliseconds kIndexPollInterval(100);

// On Linux this affects only the calling thread, including its I/O priority. It cannot be undone.
void lower_thread_priority() {
    constexpr int lowest = 19;
    ::setpriority(PRIO_PROCESS, ::gettid(), lowest);
}

}  // namespace

void catch_up(IndexFile& file, const std::function<bool()>& should_continue) {
    const auto index_chunk = [&] { return file.extend() && should_continue(); };
    while (index_chunk()) {
        if (file.bytes_behind() < kLargeBacklogBytes) continue;
        std::async(std::launch::async, [&] {
            lower_thread_priority();
            while (index_chunk()) {
            }
        }).get();
        return;
    }
}

Indexer::Indexer(const fs::path& database, const fs::path& samples, bool is_behind)
    : is_behind_(is_behind), thread_([this, database, samples](const std::stop_token& stop) {
          try {
              IndexFile file(database, samples);
              follow(file, stop);
          } catch (...) {
              failure_ = std::current_exception();
              has_failed_ = true;
          }
      }) {}

void Indexer::follow(IndexFile& file, const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
        catch_up(file, [&] {
            is_behind_ = true;
            return !stop.stop_requested();
        });
        is_behind_ = false;
        never.wait_for(lock, stop, kIndexPollInterval, [] { return false; });
    }
}

bool Indexer::is_behind() const {
    if (has_failed_) std::rethrow_exception(failure_);
    return is_behind_;
}

}  // namespace reins::index
