// The files of a run, its lock, and the list of the user's runs.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "schema/records/records.h"
#include "schema/records/status.h"

namespace reins {

inline constexpr int kRunFormat = 1;
// Where the ranks meet. On several machines, the name of a file in the run folder starts with this.
inline constexpr const char* kRendezvousFile = "rendezvous";

class RunFolder {
public:
    explicit RunFolder(const fs::path& root);
    // A folder, the name of one in runs_folder(), or a known run's title. Throws InputError if it holds no
    // run that can be read.
    static RunFolder open(const std::string& folder_or_name);

    // An anchored folder is reached through a descriptor that stays open until the process ends, so it may be
    // renamed at any moment. Its files have paths under /proc; with_real_paths() names them for people.
    static RunFolder anchored_at(int descriptor);
    RunFolder anchored() const;

    // Where it is now, for people and for other programs.
    fs::path root() const;
    // What this process opens it by.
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

    // The supervisor holds the lock for as long as it lives. The descriptor is empty if another process keeps
    // it past `patience`.
    Descriptor try_lock(std::chrono::milliseconds patience = {}) const;
    bool is_locked() const;

    // From status.json. A run that should be live but whose supervisor is gone reads as failed.
    Status read_status() const;
    // Writes that failure down, unless it is on record or another process keeps the lock past `patience`.
    void record_lost_supervisor(std::chrono::milliseconds patience = {}) const;

private:
    RunFolder() = default;

    fs::path path_;
    bool is_anchored_ = false;
};

// Remembers a run that lies outside runs_folder(), so that lists show it.
void remember_run(const RunFolder& run);
void forget_run(const RunFolder& run);
// The runs in runs_folder(), and the remembered ones that still exist.
std::vector<RunFolder> known_runs();

}  // namespace reins
