#include "app/window/local_runs.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "app/widgets/formatting.h"

namespace reins::app {

LocalRuns::Entry LocalRuns::read(const RunFolder& folder) const {
    // Taken first, so that a change during the read shows at the next poll.
    const std::string stamp = summary_stamp(folder);
    const auto known = entries_.find(qt(folder.root().string()));
    if (known != entries_.end() && known->second.stamp == stamp) return known->second;
    RunSummary summary = summarize(folder);
    const bool settled = is_settled(summary);
    return {settled ? stamp : std::string(), to_listed_run({}, std::move(summary))};
}

std::vector<ListedRun> LocalRuns::poll() {
    const std::scoped_lock lock(mutex_);
    const std::vector<RunFolder> folders = listed_folders();
    std::vector<Entry> entries(folders.size());
    std::atomic<size_t> next = 0;
    const auto read_some = [&] {
        for (size_t i = next++; i < folders.size(); i = next++) entries[i] = read(folders[i]);
    };
    // The first poll parses every run, while the user waits for the table.
    const unsigned threads =
        entries_.empty() && folders.size() > 32 ? std::thread::hardware_concurrency() : 1;
    std::vector<std::future<void>> others(std::clamp(threads, 1U, 8U) - 1);
    for (std::future<void>& other : others) other = std::async(std::launch::async, read_some);
    read_some();
    for (std::future<void>& other : others) other.get();

    entries_.clear();
    std::vector<ListedRun> runs;
    runs.reserve(entries.size());
    for (Entry& entry : entries) {
        runs.push_back(entry.run);
        entries_.emplace(runs.back().folder, std::move(entry));
    }
    sort_newest_first(runs);
    return runs;
}

std::vector<ListedRun> list_runs() {
    std::vector<ListedRun> runs = LocalRuns().poll();
    std::erase_if(runs, [](const ListedRun& run) { return !run.is_run; });
    return runs;
}

}  // namespace reins::app
