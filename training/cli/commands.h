// The `reins` commands, without their flag parsing. Each returns an exit status or throws.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "schema/run/run_folder.h"

namespace reins {

inline constexpr const char* kTrustHelp = "Allow executing the code of a run that you did not start";

struct ConfigSource {
    std::string file_or_preset;
    std::vector<std::string> assignments;
    bool trusts = false;  // --trust

    Json load() const;
    // Like load(), for commands that execute rewards: a config stored in a run must be trusted first.
    Json load_to_run() const;
};

// check.cpp
struct CheckFlags {
    std::optional<std::string> hardware;
    std::optional<std::string> out;
    bool quick = false;
};
int check_command(const ConfigSource& source, const CheckFlags& flags, bool in_json);

// start.cpp
int train_command(const ConfigSource& source, const std::optional<std::string>& out, bool detach);
// resume and fork read --set and --trust from `changes`.
int resume_command(const std::string& run, const ConfigSource& changes, bool detach);
struct ForkFlags {
    std::optional<std::string> step;
    std::optional<int> before;
    std::optional<std::string> out;
    std::vector<int64_t> without;  // rows to add to data.exclude_rows
    bool plan_only = false;
};
int fork_command(const std::string& run, const ForkFlags& flags, const ConfigSource& changes, bool detach);

// stored_config.cpp
int trust_command(const std::string& run, bool check_only);

// dry_run.cpp
int dry_run_command(const ConfigSource& source, bool as_json);

// queue.cpp
int queue_add_command(const ConfigSource& source, const std::vector<std::string>& sweeps, bool quick);
int queue_list_command(bool as_json);
int queue_remove_command(const std::vector<std::string>& names);
int queue_pending_command();
int queue_wait_command(int64_t batch);
int queue_start_command(const std::string& id);

// pickers.cpp
int devices_command(bool as_json);
int models_command(bool as_json);
int tools_command(const std::string& file, const std::string& interpreter, bool as_json);
int finished_command(const std::string& run);

// listing.cpp
int list_command(bool as_json);
int poll_command(const std::vector<std::string>& stamps);
int rename_command(const std::string& run, const std::string& title);
int note_command(const std::string& run, const std::optional<std::string>& notes);
int remember_command(const std::string& run);
int forget_command(const std::string& run);
int trash_command(const std::string& run, bool check_only, bool force);

// runs.cpp
int status_command(const std::string& run, bool as_json);
int pause_command(const std::string& run);
int checkpoint_command(const std::string& run);
int stop_command(const std::string& run);
int pin_command(const std::string& run, const std::optional<std::string>& step, bool pinned);
int export_command(const std::string& run, const std::string& out, const std::optional<std::string>& step,
                   const std::string& moved_model, bool merge, bool adapter_only);

// alerts.cpp
int alerts_command(const std::string& run, const std::vector<std::string>& assignments, bool follow);

// set.cpp
int set_command(const std::string& run, const std::vector<std::string>& assignments);

// data.cpp
int data_command(const std::vector<std::string>& files, const std::vector<std::string>& assignments);

// eval.cpp
int eval_command(const std::string& run, const std::optional<std::string>& step, const ConfigSource& changes,
                 bool save);

// import.cpp
int import_command(const std::vector<std::string>& files, const std::vector<std::string>& assignments,
                   bool as_json);

// tokenize.cpp
int tokenize_command(const std::string& model, const std::optional<std::string>& template_file);

// probes.cpp
int logprobs_command(const std::string& model_argument, const std::string& device);
int score_command(const ConfigSource& source);
int generate_command(const std::string& run, const std::optional<std::string>& step,
                     const ConfigSource& changes, const std::string& device);

// reference.cpp
struct CommandSpec;
int reference_command(const std::string& page, const CommandSpec& program);

}  // namespace reins
