// Runs a job from its first download to its last checkpoint, and is the one writer of its records.
#pragma once

#include <set>

#include "base/process/signals.h"
#include "control/alerts/alert_monitor.h"
#include "control/ranks/rank_group.h"
#include "control/ranks/straggler_detector.h"
#include "control/records/record_log.h"
#include "control/records/socket_server.h"
#include "control/records/tensorboard_log.h"
#include "control/runs/run_setup.h"

namespace reins {

class Crew;

// For a terminal.
struct RunObserver {
    std::function<void(const Status&)> on_status = [](const Status&) {};
    std::function<void(const Json& event)> on_event = [](const Json&) {};
};

// "The run stopped after step 9. Its last checkpoint is of step 9."
std::string describe_ending(const Status& ended);

class Supervisor {
public:
    // Once it is made, the run is `starting` and can be reached. Under a launcher, `crew` starts the ranks.
    Supervisor(PreparedRun prepared, RunObserver observer, Crew* crew = nullptr);

    // Returns the exit status, when every rank is gone.
    int run();

private:
    // These unwind the step loop. The diagnosis is in the status by then.
    struct RanksFailed {
        bool refused;
    };
    struct Abandoned {};
    // A checkpoint that the ranks are writing, with the run as it was after that step.
    struct OpenSave {
        int step = 0;
        RecordSizes record_bytes;
        RunPlan plan;
        bool was_asked_for = false;
    };

    void go_on_from(std::optional<int> checkpoint_step);
    void start_ranks();
    void train();
    void do_step(int step);
    [[noreturn]] void fail_for_reward(const std::string& cause);
    void wait_between_steps();
    void end_run(RunState state);

    std::vector<Report> carry_out(const Order& order);
    std::vector<Report> await_reports();
    // One round of signals, ranks, clients and status. Throws if the run cannot go on.
    void attend(int wait_ms);
    void attend_ranks();
    std::string on_command(const std::string& command);
    void request_stop(const std::string& source, int signal = 0);
    void interrupt_slow_rewards();

    // supervisor_checkpoints.cpp
    // Both save the last whole step, after any earlier save. The first returns when training may go on, and
    // the second when the checkpoint counts.
    void begin_save(bool may_write_in_background);
    void save_checkpoint();
    void await_save();
    std::optional<int> saving_step() const { return save_ ? std::optional(save_->step) : std::nullopt; }
    void commit_if_whole();
    void prune_checkpoints();

    // supervisor_recovery.cpp
    void train_with_restarts();
    void prepare_restart(int number);
    void tell_of_moved_folder();
    void keep_reachable();

    // supervisor_steering.cpp
    // Takes up the alerts and the changed settings where the checkpoint left them.
    void recall_course();
    void raise_alerts(const Json& metrics);
    // Returns why the change is refused, or "".
    std::string on_set(const Json& wanted);
    void record_change(const std::string& key, const Json& was, const Json& value);

    // supervisor_machines.cpp
    void start_with_crew(const Launch& launch);
    Verdict attend_crew(Verdict on_ranks);
    void take_filed_commands();

    void set_state(RunState state, const std::string& text);
    void record_event(const std::string& type, const std::string& text, const Json& details = Json::object());
    void record(const Json& event);
    void warn_once(const std::string& text);
    void set_diagnosis(std::optional<Diagnosis> diagnosis);
    void publish();

    // The lock is first here, so that it is the last to go.
    PreparedRun prepared_;
    const RunFolder& folder_ = prepared_.run;
    fs::path known_at_ = folder_.root();  // where the lists and the events have it
    Config config_;
    RunObserver observer_;
    Crew* crew_;
    StopSignals signals_;
    RecordLog log_;
    TensorBoardLog tensorboard_{folder_};
    Descriptor reserve_;  // room on the disk for the record of a failure
    RuntimeFolder runtime_;
    SocketServer server_;
    RankGroup ranks_;
    std::optional<OpenSave> save_;
    Pace pace_;
    std::optional<AlertWatch> watch_;
    std::vector<Alert> said_;                // before the ranks were last started
    std::map<std::string, double> changes_;  // for the next training order
    int next_step_ = 1;                      // the first that has not been ordered

    Status status_;
    double published_ = 0;
    double looked_for_commands_ = 0;
    std::string sent_status_;
    std::deque<double> step_seconds_;
    std::set<std::string> warned_;
    bool wants_pause_ = false;
    bool wants_checkpoint_ = false;
    bool wants_stop_ = false;
    std::optional<double> signalled_at_;
    bool interrupts_rewards_ = false;
    bool interrupted_ = false;
    bool hangs_ = false;     // a rank is silent or stalled
    bool gives_up_ = false;  // ends at once, with no checkpoint
};

}  // namespace reins
