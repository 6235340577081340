// Messages between the supervisor and a rank. Both come from one build, so the format is not public.
//
// The supervisor sends a Launch and then one RankCommand at a time; every rank answers each with a Report. So
// no collective is open between commands, and pausing just means not sending the next command. Only a
// checkpoint write may continue after its Report.
//
// The Launch and the commands are JSON lines. A rank's messages are binary frames, since the ranks are idle
// while the supervisor reads their reports.
#pragma once

#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"
#include "base/process/crash_record.h"
#include "schema/ranks/token_budget.h"
#include "schema/records/sample_batch.h"
#include "schema/records/status.h"
#include "schema/records/step_metrics.h"
#include "schema/run/checkpoint_shard.h"

namespace reins {

// The descriptors that a rank inherits.
inline constexpr int kRankChannel = 3;
inline constexpr int kRankCrashFile = 4;
inline constexpr int kRankRunFolder = 5;

struct Launch {
    Json config;      // resolved, with no "auto" left for device, ranks and precision
    std::string run;  // for `reins generate`; a rank that trains inherits the folder
    std::map<std::string, std::string> model_folders;  // by the keys of PlannedModels
    // `checkpoint` and `rendezvous` are absolute, or relative to the run's folder.
    std::string checkpoint;  // to resume from; empty for a new run
    std::string rendezvous;  // the file through which the ranks find each other
    int rank = 0;
    int ranks = 1;
    int threads = 1;
    std::string device = "cpu";
    // When the run was created. Chat templates use it as today's date, so a resume sees the same prompts.
    std::time_t created = std::time(nullptr);
    TokenBudget budget;
    int local_ranks = 1;   // the ranks on this node, which share its memory
    bool replays = false;  // the ranks load no rewards, and their Train commands are replays
};

struct RunPlan;
// A Launch with the plan's settings, threads and budget.
Launch launch_of(const RunPlan& plan);

// In a `reins score` request, this key holds the requests for the sample's group. In the answer, it holds
// their answers.
inline constexpr const char* kGroupRequest = "reins/group";

// In a `reins score` request, this key holds an episode's "turns", "finish" and "environment_reward", where
// they cannot be taken for columns.
inline constexpr const char* kEpisodeRequest = "reins/episode";

struct RankCommand {
    // Terminate and InterruptRewards take effect immediately and get no report. Terminate lets the rank exit
    // on the SIGTERM that it received.
    enum class Action { Train, Evaluate, Save, Exit, Terminate, InterruptRewards };
    Action action = Action::Exit;
    int step = 0;
    std::map<std::string, double> changes;  // new values of live settings, from this step on
    bool in_background = false;             // a Save may be reported before its shard is written
    Json replay;                            // a ReplayStep, if the ranks replay
};

// The work that a rank did in a training step, and the time that it took.
struct StepWork {
    double seconds = 0;  // excluding waits for other ranks
    int64_t tokens = 0;  // tokens run through a model
    int64_t scored = 0;  // samples scored by the rewards
};

// What one rank holds.
struct WeightStats {
    int64_t weight_bytes = 0;
    int64_t nf4_bytes = 0;
    int64_t offloaded_bytes = 0;
    int64_t trained_parameters = 0;
};

struct LaunchDetails {
    std::string libtorch_version;
    std::string nccl_version;  // empty on the CPU
    std::string kernels;       // the backend's name
    WeightStats weights;
};

struct Report {
    StepMetrics metrics;                   // the same on every rank
    std::vector<SampleBatch> samples;      // this rank's, one for each rollout or batch
    std::vector<std::string> warnings;     // the same on every rank
    std::optional<LaunchDetails> details;  // after a Launch
    // The reward failure that aborted the command on all ranks. Nothing changed, so the last step can still
    // be saved.
    std::string reward_error;
    StepWork work;
    Json explanation;  // rank 0's Explanation of a replayed step, if it was requested
};

// All ranks' samples in the order of samples.jsonl: by batch, and then by rank.
SampleBatch merged_samples(const std::vector<Report>& reports);

struct RankFailure {
    enum class Kind {
        Own,                 // this rank is the cause
        Refused,             // the user's input is the cause
        PeerLost,            // a consequence of another rank's failure
        CollectiveMismatch,  // every rank reports the same failure
    };
    Kind kind = Kind::Own;
    std::string phase;
    std::string text;
    int outlier_rank = -1;  // for a mismatch, the rank that differs from the majority, if any
};

// What to change when a rank runs out of memory in this phase.
std::string memory_advice(const std::string& phase);

struct RankStalled {
    std::string stack;
};
// The rank received SIGTERM, and keeps running for now.
struct RankTerminated {};
// A background checkpoint write has made progress. A CheckpointShard follows when it is complete.
struct SaveProgress {};

// From a rank, except for a Crash, which the rank's parent adds.
using RankMessage = std::variant<Heartbeat, Report, RankFailure, RankStalled, RankTerminated, SaveProgress,
                                 CheckpointShard, Crash>;

std::string encode_rank_message(const RankMessage& message);
// Throws std::runtime_error if the frame is damaged.
RankMessage decode_rank_message(std::string_view frame);

void to_json(Json& json, const Launch& value);
void from_json(const Json& json, Launch& value);
void to_json(Json& json, const RankCommand& value);
void from_json(const Json& json, RankCommand& value);
void to_json(Json& json, const WeightStats& value);
void from_json(const Json& json, WeightStats& value);

}  // namespace reins
