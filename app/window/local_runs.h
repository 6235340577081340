// Reads the runs of this machine, and on later polls only those that have changed.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "app/window/listed_run.h"

namespace reins::app {

class LocalRuns {
public:
    // Newest first, with the folders that hold no run. Reads files, and may be called from any thread.
    std::vector<ListedRun> poll();

private:
    struct Entry {
        std::string stamp;  // empty if the run must be read again at every poll
        ListedRun run;
    };

    Entry read(const RunFolder& folder) const;

    std::mutex mutex_;
    std::map<QString, Entry> entries_;  // by folder
};

// Reads every run. A run whose status is damaged is listed as failed, with the reason as its diagnosis.
std::vector<ListedRun> list_runs();

}  // namespace reins::app
