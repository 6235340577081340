// What the supervisor and a rank say to each other. Both come from one build, so this is no public format.
//
// The supervisor sends a Launch and then one Order at a time; every rank answers each with a Report. So
// between orders no collective is open, and a pause is just an order that is not sent yet. Only the writing
// of a checkpoint may go on after its Report.
#pragma once

#include <ctime>
#include <map>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"
#include "schema/ranks/token_budget.h"

namespace reins {

// The descriptors that a rank inherits.
inline constexpr int kRankChannel = 3;
inline constexpr int kRankCrashFile = 4;
inline constexpr int kRankRunFolder = 5;

struct Launch {
    Json config;      // resolved, with device, ranks and precision settled
    std::string run;  // for `reins generate`; a rank that trains inherits the folder
    std::map<std::string, std::string> model_folders;  // by the keys of PlannedModels
    // `checkpoint` and `rendezvous` are absolute, or relative to the run's folder.
    std::string checkpoint;  // to resume from; else empty
    std::string rendezvous;  // a file that the ranks meet at
    int rank = 0;
    int ranks = 1;
    int threads = 1;
    std::string device = "cpu";
    // When the run was made. Chat templates get it as today, so that a resume sees the same prompts.
    std::time_t created = std::time(nullptr);
    TokenBudget budget;
    int local_ranks = 1;  // on this rank's machine, whose memory they share
};

struct RunPlan;
// With the plan's settings, threads and budget.
Launch launch_of(const RunPlan& plan);

// In a request of `reins score`, the requests of the sample's group; in the answer, their answers.
inline constexpr const char* kGroupRequest = "reins/group";

struct Order {
    // Terminate and InterruptRewards take effect at once and get no report. Terminate lets the rank die of
    // its SIGTERM.
    enum class Action { Train, Evaluate, Save, Exit, Terminate, InterruptRewards };
    Action action = Action::Exit;
    int step = 0;
    std::map<std::string, double> changes;  // live settings that have another value from this step on
    bool in_background = false;             // a Save may be reported before its part is written
};

// What a training step asked of a rank, and what that took it.
struct Effort {
    double seconds = 0;  // without its waits for other ranks
    int64_t tokens = 0;  // that it put through a model
    int64_t scored = 0;  // samples that it put through the rewards
};

struct Report {
    Json metrics = Json::object();      // the same on every rank
    std::vector<std::string> samples;   // this rank's record lines, a text for each rollout or batch
    std::vector<std::string> warnings;  // the same on every rank
    Json details = Json::object();      // after a Launch: versions, weights and kernels
    // Why the order was given up on all ranks, with nothing changed. The last step can still be saved.
    std::string broken_reward;
    Effort effort;
};

struct RankFailure {
    enum class Kind {
        Own,
        Refused,   // the user's input is at fault
        PeerLost,  // only the echo of another rank's failure
        Mismatch,  // all ranks have it alike
    };
    Kind kind = Kind::Own;
    std::string phase;
    std::string text;
    int odd_rank = -1;  // of a mismatch, the one that differs from most others, if one does
};

// What to change when a rank runs out of memory in this phase.
std::string memory_advice(const std::string& phase);

// {"type", "body"} comes from a rank. The types: heartbeat, report, failure; stack, with its text, when it
// stalls; and terminated, when it is sent SIGTERM and goes on for now. After a crash, its parent adds
// crashed, with the signal and the stack. After a Save: saving, whenever a background write has made
// progress; and saved, with the CheckpointPart.
Json rank_message(const char* type, Json body);

void to_json(Json& json, const Launch& value);
void from_json(const Json& json, Launch& value);
void to_json(Json& json, const Order& value);
void from_json(const Json& json, Order& value);
void to_json(Json& json, const Report& value);
void from_json(const Json& json, Report& value);
void to_json(Json& json, const RankFailure& value);
void from_json(const Json& json, RankFailure& value);

}  // namespace reins
