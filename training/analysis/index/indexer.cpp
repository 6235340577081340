#include "analysis/index/indexer.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <future>

#include "analysis/follow/run_subscription.h"

namespace reins::index {
namespace {

constexpr int64_t kLargeBacklogBytes = 16 << 20;
// Samples are collected for this long, so that a fast run does not make many tiny chunks.
constexpr std::chrono::milliseconds kIndexInterval(100);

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
              follow(file, RunFolder(samples.parent_path()), stop);
          } catch (...) {
              failure_ = std::current_exception();
              has_failed_ = true;
          }
      }) {}

void Indexer::follow(IndexFile& file, const RunFolder& run, const std::stop_token& stop) {
    using Clock = std::chrono::steady_clock;
    const Descriptor stopped(::eventfd(0, EFD_CLOEXEC));
    const std::stop_callback wake(stop, [&] { ::eventfd_write(stopped.get(), 1); });
    RunSubscription subscription({Stream::Samples});
    Clock::time_point next_status;
    Clock::time_point next_chunk;
    while (!stop.stop_requested()) {
        try {
            if (Clock::now() >= next_status) {
                next_status = Clock::now() + std::chrono::seconds(1);
                subscription.update(run, run.read_status());
            }
            subscription.receive();
        } catch (const std::exception&) {
            subscription.disconnect();  // the samples can be indexed without a readable status
        }
        if (Clock::now() >= next_chunk || subscription.queued_bytes() >= kChunkBytes) {
            if (subscription.is_live()) {
                const std::vector<FileLine> lines =
                    subscription.take(Stream::Samples, file.indexed_bytes(), kChunkBytes);
                // Another process that shares the index may have added only some of these lines.
                if (!lines.empty() && !file.append(lines))
                    catch_up(file, [&] { return !stop.stop_requested(); });
            } else {
                catch_up(file, [&] {
                    is_behind_ = true;
                    return !stop.stop_requested();
                });
                is_behind_ = false;
                protocol::Offsets ends{};
                ends.at(static_cast<size_t>(Stream::Samples)) = file.indexed_bytes();
                subscription.reached_end_of_files(run, ends);
            }
            next_chunk = Clock::now() + kIndexInterval;
        }
        is_subscribed_ = subscription.is_live();
        std::array<pollfd, 2> watched{{{stopped.get(), POLLIN, 0}, {subscription.descriptor(), POLLIN, 0}}};
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(next_chunk - Clock::now()).count();
        ::poll(watched.data(), watched.size(), static_cast<int>(std::max<int64_t>(left, 0)));
    }
}

bool Indexer::is_behind() const {
    if (has_failed_) std::rethrow_exception(failure_);
    return is_behind_;
}

}  // namespace reins::index
