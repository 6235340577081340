// The files of a run, its lock, and the list of the user's runs.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "schema/records/records.h"
#include "schema/records/status.h"

namespace reins {

inline constexpr int kRunFormat = 1;
// The ranks' rendezvous file. With several nodes, this is the prefix of a file name in the run folder.
inline constexpr const char* kRendezvousFile = "rendezvous";

class RunFolder {
public:
    explicit RunFolder(const fs::path& root);
    // Accepts a folder, a folder name in runs_folder(), or a known run's title. Throws InputError if there is
    // no readable run.
    static RunFolder open(const std::string& folder_or_name);

    // An anchored folder is accessed through a descriptor that stays open until the process exits, so it can
    // be renamed at any time. Its files have paths under /proc, which with_real_paths() makes readable.
    static RunFolder anchored_at(int descriptor);
    RunFolder anchored() const;

    // The current path, for users and other programs.
    fs::path root() const;
    // The path through which this process opens the folder.
    const fs::path& access_path() const { return path_; }
    fs::path file(const fs::path& name) const { return path_ / name; }
    fs::path relative_path(const fs::path& file) const { return file.lexically_relative(path_); }
    fs::path config() const { return file("config.json"); }
    fs::path manifest() const { return file("manifest.json"); }
    fs::path status() const { return file("status.json"); }
    fs::path stream(Stream stream) const { return file(to_string(stream) + ".jsonl"); }
    fs::path logs() const { return file("logs"); }
    fs::path rank_log(int rank) const { return logs() / ("rank-" + std::to_string(rank) + ".log"); }
    fs::path checkpoints() const { return file("checkpoints"); }

    bool holds_run() const;

    // The supervisor holds the lock until it exits. Returns an empty descriptor if another process still
    // holds the lock after `timeout`.
    Descriptor try_lock(std::chrono::milliseconds timeout = {}) const;
    bool is_locked() const;

    // From status.json. A run that should be live but whose supervisor is gone reads as failed.
    Status read_status() const;
    // Stores that failure, unless it is already stored or another process holds the lock past `timeout`.
    void record_lost_supervisor(std::chrono::milliseconds timeout = {}) const;

private:
    RunFolder() = default;

    fs::path path_;
    bool is_anchored_ = false;
};

struct RunName {
    std::string run;
    std::optional<std::string> step;  // the text after the @, unchecked
};

// Splits "RUN@40" or "RUN@best". A name stays whole if it is a run's own, or if RUN is not a run.
RunName split_run_name(const std::string& name);

// Remembers a run outside runs_folder(), so that run lists show it.
void remember_run(const RunFolder& run);
void forget_run(const RunFolder& run);
// The runs in runs_folder(), and the remembered ones that still exist.
std::vector<RunFolder> known_runs();

}  // namespace reins
