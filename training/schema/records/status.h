// What a run and its ranks are doing: the content of status.json, of `reins status` and of status messages.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/hardware/nvml.h"
#include "base/json/json.h"

namespace reins {

enum class RunState { Starting, Running, Paused, Finished, Stopped, Failed };
enum class RankState { Ok, Slow, Waiting, Stalled, Silent, Dead };

std::string to_string(RunState state);
std::string to_string(RankState state);
bool has_ended(RunState state);

// A span of time that a rank spent in one phase.
struct PhaseSpan {
    std::string phase;
    double start = 0;  // seconds since 1970
    double seconds = 0;
    double waited = 0;  // the part of `seconds` spent waiting for other ranks
    std::string tool;   // in the tools phase, the last tool that it waited for

    bool operator==(const PhaseSpan&) const = default;
};

// A rank's report on itself, sent from a separate thread four times a second and at each new phase.
struct Heartbeat {
    // load, generate, tools, reward, reference, update, evaluate, checkpoint or idle; "ended" after a clean
    // exit
    std::string phase = "load";
    std::string collective;  // the current one, such as "#12 all_reduce of 4096 Float at gradients", or empty
    int64_t collectives_enqueued = 0;
    int64_t collectives_completed = 0;
    int64_t progress = 0;          // ticks per token, model unit and file
    double tokens_per_second = 0;  // the last step's response tokens, divided by that step's time
    int64_t memory_bytes = 0;      // GPU memory, or resident memory on the CPU
    int64_t peak_memory_bytes = 0;
    std::string reward;  // the name of the reward that is running, or empty
    std::optional<GpuHealth> gpu;
    std::vector<PhaseSpan> timeline;  // recent phases except idle, oldest first; the last may still grow
    std::string tool;                 // in the tools phase, the tool that has been running longest, or empty

    bool operator==(const Heartbeat&) const = default;
};

struct RankStatus {
    int rank = 0;
    int pid = 0;
    RankState state = RankState::Ok;
    std::string device;  // "cpu" or "cuda:0"
    int threads = 0;
    Heartbeat heartbeat;  // flattened into the rank's JSON object
    std::string host;     // empty unless a launcher started the job

    bool operator==(const RankStatus&) const = default;
};

struct Diagnosis {
    std::optional<int> rank;
    std::string text;             // which rank, what happened, and what to do next
    std::string log;              // the end of that rank's log
    std::string stack;            // of a rank that stalled or crashed, innermost call first
    bool is_input_error = false;  // the user's input is the cause; not stored

    int exit_status() const { return is_input_error ? 2 : 1; }

    bool operator==(const Diagnosis&) const = default;
};

// Progress of a download before training starts.
struct Download {
    std::string file;
    int64_t done_bytes = 0;
    int64_t total_bytes = 0;

    bool operator==(const Download&) const = default;
};

struct Status {
    std::string name;
    RunState state = RunState::Starting;
    int step = 0;  // the last completed step
    int steps = 0;
    int pid = 0;          // the supervisor's
    std::string socket;   // empty once the run has ended
    std::string pending;  // "pause", "stop" or "checkpoint" while waiting for the step to end, or empty
    std::optional<Download> download;
    std::optional<double> reward;  // of the last step
    std::optional<double> kl;
    std::optional<double> seconds_left;
    std::optional<int> checkpoint_step;
    double started = 0;  // seconds since 1970, as all times are
    std::vector<RankStatus> ranks;
    std::optional<Diagnosis> diagnosis;
    std::optional<double> loss;  // of the last step, if the run has no reward
    std::string watched;  // for a run that Reins only watches, its trainer, such as "TRL's GRPOTrainer"

    bool operator==(const Status&) const = default;
};

Json to_json(const Heartbeat& heartbeat);
Json to_json(const Status& status);
// Fields that are absent keep their defaults. Throws Json::exception on a wrong type.
Heartbeat heartbeat_from_json(const Json& json);
Status status_from_json(const Json& json);

double seconds_since_1970();
// "45 s", "4 min", "2 h 10 min"
std::string format_duration(double seconds);
// "353 MB", "3.1 GB"
std::string format_bytes(int64_t bytes);

}  // namespace reins
