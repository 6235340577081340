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

// A stretch of one phase on a rank.
struct PhaseSpan {
    std::string phase;
    double start = 0;  // seconds since 1970
    double seconds = 0;
    double waited = 0;  // of those seconds, for other ranks
};

// What a rank says of itself, four times a second and at each new phase, from a thread of its own.
struct Heartbeat {
    // load, generate, reward, reference, update, evaluate, checkpoint, idle; "ended" once it has gone in
    // order
    std::string phase = "load";
    std::string collective;  // the one it is in, as "#12 all_reduce of 4096 Float at gradients"; else empty
    int64_t collectives_enqueued = 0;
    int64_t collectives_completed = 0;
    int64_t progress = 0;          // ticks per token, model unit and file
    double tokens_per_second = 0;  // response tokens of its last step, over that step's time
    int64_t memory_bytes = 0;      // of its GPU, or resident on the CPU
    int64_t peak_memory_bytes = 0;
    std::string reward;  // the name of the one that it is in; else empty
    std::optional<GpuHealth> gpu;
    std::vector<PhaseSpan> timeline;  // its latest phases but idle, oldest first; the last may still grow
};

struct RankStatus {
    int rank = 0;
    int pid = 0;
    RankState state = RankState::Ok;
    std::string device;  // "cpu" or "cuda:0"
    int threads = 0;
    Heartbeat beat;    // its fields stand beside the others in JSON
    std::string host;  // of a job that a launcher started; else empty
};

struct Diagnosis {
    std::optional<int> rank;
    std::string text;   // names who, what and the way on
    std::string log;    // the end of that rank's log
    std::string stack;  // of a rank that stalled or crashed, innermost call first
};

// Work with a known size before training starts.
struct Download {
    std::string file;
    int64_t done_bytes = 0;
    int64_t total_bytes = 0;
};

struct Status {
    std::string name;
    RunState state = RunState::Starting;
    int step = 0;  // the last whole one
    int steps = 0;
    int pid = 0;          // the supervisor's
    std::string socket;   // empty once the run has ended
    std::string pending;  // "pause", "stop" or "checkpoint" while it waits for the step's end; else empty
    std::optional<Download> download;
    std::optional<double> reward;  // of the last step
    std::optional<double> kl;
    std::optional<double> seconds_left;
    std::optional<int> checkpoint_step;
    double started = 0;  // seconds since 1970, as all times are
    std::vector<RankStatus> ranks;
    std::optional<Diagnosis> diagnosis;
    std::optional<double> loss;  // of the last step, where it has no reward
    std::string watched;  // the trainer of a run that Reins only watches, as "TRL's GRPOTrainer"; else empty
};

Json to_json(const Heartbeat& beat);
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
