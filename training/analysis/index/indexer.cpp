#include "analysis/index/indexer.h"

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>

namespace reins::index {
namespace {

constexpr int64_t kLongStretchBytes = 16 << 20;
constexpr std::chrono::milliseconds kLookEvery(100);

// On Linux it is the thread's own, and its priority for the disk follows. It cannot be raised again.
void lower_thread_priority() {
    constexpr int lowest = 19;
    ::setpriority(PRIO_PROCESS, ::gettid(), lowest);
}

}  // namespace

void catch_up(IndexFile& file, const std::function<bool()>& go_on) {
    const auto do_a_chunk = [&] { return file.extend() && go_on(); };
    while (do_a_chunk()) {
        if (file.bytes_behind() < kLongStretchBytes) continue;
        std::async(std::launch::async, [&] {
            lower_thread_priority();
            while (do_a_chunk()) {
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
        never.wait_for(lock, stop, kLookEvery, [] { return false; });
    }
}

bool Indexer::is_behind() const {
    if (has_failed_) std::rethrow_exception(failure_);
    return is_behind_;
}

}  // namespace reins::index
