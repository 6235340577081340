// Runs a job from its first download to its last checkpoint, and is the only writer of its records.
#pragma once

#include <set>

#include "assets/checkpoints/checkpoint.h"
#include "base/process/signals.h"
#include "control/alerts/alert_monitor.h"
#include "control/ranks/rank_group.h"
#include "control/ranks/straggler_detector.h"
#include "control/records/record_log.h"
#include "control/records/socket_server.h"
#include "control/records/tensorboard_log.h"
#include "control/runs/run_setup.h"

namespace reins {

class NodeGroup;

// Callbacks for showing a run in a terminal.
struct RunObserver {
    std::function<void(const Status&)> on_status = [](const Status&) {};
    std::function<void(const Json& event)> on_event = [](const Json&) {};
};

// "The run stopped after step 9. Its last checkpoint is of step 9."
std::string describe_ending(const Status& ended);

class Supervisor {
public:
    // After construction the run is `starting` and its socket is open. Under a launcher, `nodes` starts the
    // ranks.
    Supervisor(PreparedRun prepared, RunObserver observer, NodeGroup* nodes = nullptr);

    // Returns the exit status, after every rank has exited.
    int run();

private:
    // Exceptions that unwind the step loop. The status already has the diagnosis.
    struct RanksFailed {};
    struct Abandoned {};
    // A checkpoint that the ranks are writing, with the run's state after that step.
    struct PendingSave {
        int step = 0;
        RecordSizes record_bytes;
        RunPlan plan;
        bool was_requested = false;
    };

    void continue_from(std::optional<int> checkpoint_step);
    void start_ranks();
    void train();
    void do_step(int step);
    [[noreturn]] void fail_for_reward(const std::string& cause);
    void wait_between_steps();
    void end_run(RunState state);

    std::vector<Report> execute(const RankCommand& command);
    std::vector<Report> await_reports();
    // Handles signals, ranks, clients and the status once. Throws if the run cannot continue.
    void poll_once(int wait_ms);
    void poll_ranks();
    std::string on_command(const std::string& command);
    void request_stop(const std::string& source, int signal = 0);
    void interrupt_slow_rewards();

    // supervisor_checkpoints.cpp
    // Both save the last complete step, after any earlier save. begin_save() returns when training may
    // continue, and save_checkpoint() when the checkpoint is committed.
    void begin_save(bool may_write_in_background);
    void save_checkpoint();
    void await_save();
    std::optional<int> saving_step() const { return save_ ? std::optional(save_->step) : std::nullopt; }
    void commit_if_complete();
    void prune_checkpoints();

    // supervisor_recovery.cpp
    void train_with_restarts();
    void prepare_restart(int number);
    void report_moved_folder();
    void keep_reachable();

    // supervisor_live_settings.cpp
    // Restores the alerts and the live settings to their state at the checkpoint.
    void restore_live_state();
    void raise_alerts(const StepMetrics& metrics);
    // Returns why the change is refused, or "".
    std::string on_set(const Json& requested);
    void record_change(const std::string& key, const Json& was, const Json& value);

    // supervisor_nodes.cpp
    void start_on_nodes(const Launch& launch);
    HealthVerdict poll_nodes(HealthVerdict on_ranks);
    void poll_command_files();

    void set_state(RunState state, const std::string& text);
    void record_event(const std::string& type, const std::string& text, const Json& details = Json::object());
    void record(const Json& event);
    void warn_once(const std::string& text);
    void set_diagnosis(std::optional<Diagnosis> diagnosis);
    void publish();

    // Declared first, so that the run's lock is released last.
    PreparedRun prepared_;
    const RunFolder& folder_ = prepared_.run;
    fs::path recorded_path_ = folder_.root();  // the path that the run lists and the events have
    Config config_;
    RunObserver observer_;
    NodeGroup* nodes_;
    StopSignals signals_;
    RecordLog log_;
    TensorBoardLog tensorboard_{folder_};
    Descriptor reserve_;  // disk space for recording a failure
    RuntimeFolder runtime_;
    SocketServer server_;
    RankGroup ranks_;
    std::optional<PendingSave> save_;
    std::vector<int> known_checkpoints_ = checkpoint_steps(folder_);  // to notice those that the user deletes
    StragglerDetector stragglers_;
    std::optional<AlertMonitor> alert_monitor_;
    std::vector<Alert> recorded_alerts_;     // alerts recorded before the ranks last started
    std::map<std::string, double> changes_;  // sent with the next Train command
    int next_step_ = 1;                      // the first step that has not been sent to the ranks

    Status status_;
    double published_ = 0;
    double last_command_poll_ = 0;
    std::optional<Status> sent_status_;
    std::deque<double> step_seconds_;
    std::set<std::string> warned_;
    bool pause_requested_ = false;
    bool checkpoint_requested_ = false;
    bool stop_requested_ = false;
    std::optional<double> signalled_at_;
    bool interrupts_rewards_ = false;
    bool interrupted_ = false;
    bool hangs_ = false;     // a rank is silent or stalled
    bool abandons_ = false;  // end at once, without a checkpoint
};

}  // namespace reins
