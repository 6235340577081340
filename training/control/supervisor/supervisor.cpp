#include "control/supervisor/supervisor.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <iostream>
#include <numeric>

#include "assets/checkpoints/checkpoint.h"
#include "assets/models/planned_model.h"
#include "control/alerts/sample_stats.h"
#include "control/nodes/node_group.h"
#include "control/records/full_disk.h"
#include "schema/run/lock_holder.h"

namespace reins {
namespace {

constexpr int kLogLinesShown = 16;

bool is_due(int step, int every) {
    return every > 0 && step % every == 0;
}

void show_metrics(const StepMetrics& metrics, Status& status) {
    status.reward = metrics.get("reward/mean");
    status.kl = metrics.get("kl/sequence");
    status.loss = status.reward ? std::nullopt : metrics.get("loss/total");
}

// The timelines are most of the status, and change constantly. While the run is live, they are sent only over
// the socket.
Status status_for_file(Status status) {
    if (has_ended(status.state)) return status;
    for (RankStatus& rank : status.ranks) rank.heartbeat.timeline.clear();
    return status;
}

}  // namespace

std::string describe_ending(const Status& ended) {
    const std::string kept = ended.checkpoint_step
                                 ? fmt::format("Its last checkpoint is of step {}.", *ended.checkpoint_step)
                                 : "It has no checkpoint.";
    return fmt::format("The run {} after step {}. {}", to_string(ended.state), ended.step, kept);
}

Supervisor::Supervisor(PreparedRun prepared, RunObserver observer, NodeGroup* nodes)
    : prepared_(std::move(prepared)),
      config_(typed_config(prepared_.plan.config)),
      observer_(std::move(observer)),
      nodes_(nodes),
      log_(folder_, [this](Stream stream, int64_t offset,
                           std::string_view lines) { server_.push(stream, offset, lines); }),
      reserve_(reserve_disk_space(folder_, prepared_.plan.devices.size())),
      server_(
          runtime_.socket(), folder_, [this](const std::string& name) { return on_command(name); },
          [this](const Json& requested) { return with_real_paths(on_set(requested)); }),
      status_{.name = config_.name,
              .steps = config_.steps,
              .pid = ::getpid(),
              .socket = runtime_.socket(),
              .started = seconds_since_1970()} {
    continue_from(prepared_.checkpoint_step);
    const RunPlan& plan = prepared_.plan;
    set_state(RunState::Starting,
              fmt::format("Starting {} rank{} on {} in {}.", plan.devices.size(),
                          plan.devices.size() == 1 ? "" : "s",
                          config_.devices.type == "cpu" ? "the CPU" : "CUDA", config_.policy.precision));
    mark_as_supervised(prepared_.lock);
    if (nodes_ != nullptr) nodes_->claim_run();
    for (const std::string& note : prepared_.notes) record_event("info", note);
    for (const Problem& problem : plan.problems)
        record_event("warning", describe(problem), {{"key", problem.key}});
}

int Supervisor::run() {
    std::optional<Diagnosis> own_failure;
    int exit_status = 1;
    try {
        train_with_restarts();
        ranks_.end(true);
        end_run(status_.step == config_.steps ? RunState::Finished : RunState::Stopped);
        return 0;
    } catch (const Abandoned&) {
        ranks_.end(false);
        remove_incomplete_checkpoints(folder_);
        end_run(RunState::Stopped);
        return 0;
    } catch (const RanksFailed&) {
        exit_status = status_.diagnosis.value().exit_status();
    } catch (const InputError& error) {
        own_failure = {std::nullopt, error.what()};
        exit_status = 2;
    } catch (const std::exception& error) {
        own_failure = {std::nullopt, with_disk_advice(error.what(), saving_step())};
    }
    ranks_.end(false);
    remove_incomplete_checkpoints(folder_);
    reserve_ = {};
    // If another process takes the freed space first, the next reader of the status repairs it.
    try {
        if (own_failure) set_diagnosis(own_failure);
        end_run(RunState::Failed);
    } catch (const std::exception& error) {
        std::cerr << "error: " << status_.diagnosis->text << "\nThat could not be recorded. "
                  << with_real_paths(error.what()) << '\n';
    }
    return exit_status;
}

void Supervisor::continue_from(std::optional<int> checkpoint_step) {
    status_.checkpoint_step = checkpoint_step;
    status_.step = checkpoint_step.value_or(0);
    const Json last = Json::parse(last_lines(folder_.stream(Stream::Metrics), 1), nullptr, false);
    show_metrics(metrics_from_json(last), status_);
}

void Supervisor::start_ranks() {
    if (const auto failure = tensorboard_.sync_with_metrics()) warn_once(*failure);
    Launch launch = launch_of(prepared_.plan);
    launch.created = creation_time(folder_);
    if (status_.checkpoint_step)
        launch.checkpoint = folder_.relative_path(checkpoint_folder(folder_, *status_.checkpoint_step));

    // This is called from inside libcurl, which an exception must not cross.
    std::exception_ptr interruption;
    const auto on_progress = [&](const std::string& file, int64_t done, int64_t total) {
        status_.download = {file, done, total};
        try {
            poll_once(0);
        } catch (...) {
            interruption = std::current_exception();
        }
        return !interruption;
    };
    try {
        for (const auto& entry : prepared_.plan.models) {
            launch.model_folders[entry.first] = with_setting_key(model_setting(entry.first), [&] {
                return fetch_pinned(entry.second, Fetch::Everything, on_progress).folder;
            });
        }
    } catch (const DownloadCancelled&) {
        std::rethrow_exception(interruption);
    }
    status_.download.reset();

    keep_reachable();
    stragglers_ = {};
    if (nodes_ != nullptr) {
        start_on_nodes(launch);
    } else {
        ranks_.start(folder_, launch, prepared_.plan.devices);
        for (const std::string& device : prepared_.plan.devices) {
            const auto rank = static_cast<int>(status_.ranks.size());
            status_.ranks.push_back(
                {.rank = rank, .pid = ranks_.pid(rank), .device = device, .threads = launch.threads});
        }
    }
    publish();
    const std::vector<Report> reports = await_reports();
    const LaunchDetails& details = reports.front().details.value();
    record_libraries(folder_, details);
    for (const Report& report : reports) {
        for (const std::string& warning : report.warnings) warn_once(warning);
    }
    const WeightStats& weights = details.weights;
    record_event(
        "info",
        fmt::format("Each rank holds {} of weights. {} parameters are trained.",
                    format_bytes(weights.weight_bytes), fmt::group_digits(weights.trained_parameters)),
        weights);
}

void Supervisor::train() {
    restore_live_state();
    set_state(RunState::Running, "Training.");
    if (!status_.checkpoint_step && config_.evaluates()) do_step(0);
    for (wait_between_steps(); status_.step < config_.steps && !stop_requested_; wait_between_steps()) {
        const double began = steady_seconds();
        do_step(status_.step + 1);
        if (is_due(status_.step, config_.checkpoint_every)) begin_save(true);

        constexpr size_t averaged_steps = 20;
        step_seconds_.push_back(steady_seconds() - began);
        if (step_seconds_.size() > averaged_steps) step_seconds_.pop_front();
        status_.seconds_left = std::reduce(step_seconds_.begin(), step_seconds_.end()) /
                               static_cast<double>(step_seconds_.size()) * (config_.steps - status_.step);
    }
    save_checkpoint();
}

// Step 0 is the evaluation before the first update.
void Supervisor::do_step(int step) {
    std::vector<RankCommand> commands;
    if (step > 0) commands.push_back({RankCommand::Action::Train, step, std::exchange(changes_, {})});
    next_step_ = step + 1;
    if (config_.evaluates() && (step == 0 || step == config_.steps || is_due(step, config_.eval_every))) {
        commands.push_back({RankCommand::Action::Evaluate, step});
    }
    StepMetrics metrics = metrics_of_step(step);
    SampleBatch samples;
    std::vector<std::string> warnings;
    std::string reward_error;
    for (const RankCommand& command : commands) {
        const std::vector<Report> reports = execute(command);
        reward_error = reports.front().reward_error;
        if (!reward_error.empty() && &command == &commands.front()) fail_for_reward(reward_error);
        if (command.action == RankCommand::Action::Train) {
            std::vector<StepWork> work(reports.size());
            std::ranges::transform(reports, work.begin(), &Report::work);
            stragglers_.add_step(work);
        }
        metrics.update(reports.front().metrics);
        std::ranges::copy(reports.front().warnings, std::back_inserter(warnings));
        samples.append(merged_samples(reports));
    }
    if (alert_monitor_->applies()) add_sample_metrics(samples.summaries, metrics);
    // Samples are written first, so that a reader who sees a step's metrics can read its samples.
    log_.append(Stream::Samples, samples.lines);
    log_.append(Stream::Metrics, metrics_line(metrics));
    status_.step = step;
    show_metrics(metrics, status_);
    if (const auto failure = tensorboard_.add(metrics)) warnings.push_back(*failure);
    for (const std::string& warning : warnings) warn_once(warning);
    raise_alerts(metrics);
    if (!reward_error.empty()) {
        record_event("warning", fmt::format("Step {} has no eval metrics, since a {} {} in its evaluation.",
                                            step, config_.environment ? "reward or tool" : "reward",
                                            interrupts_rewards_ ? "was interrupted" : "failed"));
        fail_for_reward(reward_error);
    }
}

// The ranks are healthy, and their state is that of the last complete step.
void Supervisor::fail_for_reward(const std::string& cause) {
    await_save();
    if (status_.step > 0) save_checkpoint();
    if (interrupts_rewards_) {
        record_event("info", fmt::format("A slow {} was interrupted, so the run stops after step {}.",
                                         config_.environment ? "reward or tool" : "reward", status_.step));
        throw Abandoned();
    }
    throw std::runtime_error(cause);
}

void Supervisor::wait_between_steps() {
    while (true) {
        if (checkpoint_requested_) begin_save(true);
        if (!pause_requested_ || stop_requested_ || status_.step == config_.steps) break;
        if (status_.state != RunState::Paused && !save_)
            set_state(RunState::Paused, fmt::format("Paused after step {}.", status_.step));
        poll_once(100);
    }
    if (status_.state == RunState::Paused && !stop_requested_)
        set_state(RunState::Running, "Training again.");
}

void Supervisor::end_run(RunState state) {
    const int culprit = status_.diagnosis ? status_.diagnosis->rank.value_or(-1) : -1;
    for (RankStatus& rank : status_.ranks) {
        const bool is_culprit = state == RunState::Failed && rank.rank == culprit;
        rank.state = is_culprit ? RankState::Dead : RankState::Ok;
        if (!is_culprit) rank.heartbeat.phase = "ended";
        rank.heartbeat.collective.clear();
        rank.heartbeat.gpu.reset();
        rank.heartbeat.memory_bytes = 0;
    }
    if (state != RunState::Failed) status_.diagnosis.reset();
    status_.socket.clear();
    status_.download.reset();
    status_.seconds_left.reset();
    status_.state = state;
    set_state(state, describe_ending(status_));
    server_.drain();
}

std::vector<Report> Supervisor::execute(const RankCommand& command) {
    ranks_.broadcast(command);
    // Replacing status.json waits for the disk, so the last step's status is written while the ranks work.
    publish();
    return await_reports();
}

std::vector<Report> Supervisor::await_reports() {
    while (!ranks_.all_reported()) poll_once(100);
    return ranks_.take_reports();
}

void Supervisor::poll_once(int wait_ms) {
    std::vector<pollfd> descriptors = {{signals_.descriptor(), POLLIN, 0}};
    ranks_.add_descriptors(descriptors);
    if (nodes_ != nullptr) nodes_->add_descriptors(descriptors);
    server_.add_descriptors(descriptors);
    ::poll(descriptors.data(), descriptors.size(), wait_ms);

    keep_reachable();
    while (const int signal = signals_.take()) {
        if (signal == SIGINT && std::exchange(interrupted_, true)) abandons_ = true;
        request_stop(fmt::format("SIG{}", sigabbrev_np(signal)), signal);
    }
    poll_ranks();
    server_.serve();
    poll_command_files();
    if (abandons_) throw Abandoned();
    interrupt_slow_rewards();
    if (steady_seconds() - published_ > 0.5) publish();
}

void Supervisor::poll_ranks() {
    ranks_.poll_messages();
    commit_if_complete();
    HealthVerdict verdict = diagnose_ranks(ranks_.observations(), config_.health, ranks_.last_poll());
    for (RankStatus& rank : status_.ranks) {
        rank.state = verdict.states[rank.rank];
        if (rank.state == RankState::Ok && stragglers_.is_slow(rank.rank)) rank.state = RankState::Slow;
        rank.heartbeat = ranks_.observations()[rank.rank].heartbeat;
        rank.pid = ranks_.pid(rank.rank);
    }
    hangs_ = verdict.diagnosis.has_value();
    if (!hangs_) verdict.diagnosis = stragglers_.diagnosis();
    if (nodes_ != nullptr) verdict = poll_nodes(std::move(verdict));
    if (!stop_requested_) ranks_.end_terminated();
    if (verdict.diagnosis && is_disk_full_error(verdict.diagnosis->text)) {
        verdict.diagnosis->text = with_disk_advice(verdict.diagnosis->text, saving_step());
        ranks_.end(false);  // or they would fill the reserved space too
        reserve_ = {};
    }
    set_diagnosis(verdict.diagnosis);
    // A failure in a later step must not lose a checkpoint that is still being written.
    const bool is_still_saving =
        save_ && can_finish_save(ranks_.observations(), config_.health, ranks_.last_poll());
    if (verdict.fatal && !is_still_saving) throw RanksFailed();
}

void Supervisor::request_stop(const std::string& source, int signal) {
    const bool is_first = !std::exchange(stop_requested_, true);
    if (is_first) record_event("info", fmt::format("A stop was requested by {}.", source));
    if (signal != 0 && signal != SIGINT && !signalled_at_) signalled_at_ = steady_seconds();
    // A stall may be one long call. So unsaved steps are abandoned only at a user's second request, or if a
    // silent rank cannot save them. A repeated signal does not count: a scheduler or a closed terminal may
    // send two.
    const bool is_silent = std::ranges::count(status_.ranks, RankState::Silent, &RankStatus::state) > 0;
    const bool has_unsaved = status_.step > status_.checkpoint_step.value_or(0);
    const bool is_forced = !is_first && signal == 0;
    abandons_ = abandons_ || status_.state == RunState::Starting ||
                (hangs_ && (is_silent || is_forced || (!has_unsaved && (signal == 0 || signal == SIGINT))));
    published_ = 0;
}

// A scheduler's SIGKILL follows its SIGTERM within seconds, so a slow reward or tool must not delay the save.
void Supervisor::interrupt_slow_rewards() {
    constexpr double grace_seconds = 10;
    const bool is_waiting = std::ranges::any_of(status_.ranks, [](const RankStatus& rank) {
        return !rank.heartbeat.reward.empty() || rank.heartbeat.phase == "tools";
    });
    if (!stop_requested_ || interrupts_rewards_ || !is_waiting || status_.state != RunState::Running ||
        !(hangs_ || (signalled_at_ && steady_seconds() - *signalled_at_ >= grace_seconds)))
        return;
    interrupts_rewards_ = true;
    ranks_.interrupt_rewards();
}

std::string Supervisor::on_command(const std::string& command) {
    if (has_ended(status_.state)) return "The run has ended.";
    if (command == "stop") {
        request_stop("a command");
    } else if (command == "checkpoint") {
        checkpoint_requested_ = true;
    } else if (command == "pause" || command == "resume") {
        if (stop_requested_) return "The run is stopping.";
        pause_requested_ = command == "pause";
    } else {
        return "The commands are pause, resume, checkpoint, stop and set.";
    }
    publish();
    return "";
}

void Supervisor::set_state(RunState state, const std::string& text) {
    status_.state = state;
    record_event("state", text, {{"state", to_string(state)}});
    publish();
}

void Supervisor::record_event(const std::string& type, const std::string& text, const Json& details) {
    record(make_event(status_.step, type, with_real_paths(text), details));
}

void Supervisor::record(const Json& event) {
    log_.append(Stream::Events, to_line(event));
    observer_.on_event(event);
}

void Supervisor::warn_once(const std::string& text) {
    if (warned_.insert(text).second) record_event("warning", text);
}

void Supervisor::set_diagnosis(std::optional<Diagnosis> diagnosis) {
    if (diagnosis) diagnosis->text = with_real_paths(diagnosis->text);
    const auto text_of = [](const std::optional<Diagnosis>& some) { return some ? some->text : ""; };
    const bool is_new = text_of(diagnosis) != text_of(status_.diagnosis);
    // A stack trace can arrive after its diagnosis.
    if (!is_new && (!diagnosis || diagnosis->stack == status_.diagnosis->stack)) return;
    status_.diagnosis = std::move(diagnosis);
    if (!status_.diagnosis) return record_event("info", "The alarm has cleared: all ranks keep up again.");
    Diagnosis& now = *status_.diagnosis;
    if (now.rank) now.log = last_lines(folder_.rank_log(*now.rank), kLogLinesShown);
    if (is_new)
        record_event("diagnosis", now.text,
                     {{"rank", now.rank ? Json(*now.rank) : Json()}, {"log", now.log}, {"stack", now.stack}});
}

void Supervisor::publish() {
    report_moved_folder();
    const bool pausing = pause_requested_ && status_.state != RunState::Paused;
    const bool saving = checkpoint_requested_ || (save_ && save_->was_requested);
    status_.pending = has_ended(status_.state) ? ""
                      : stop_requested_        ? "stop"
                      : pausing                ? "pause"
                      : saving                 ? "checkpoint"
                                               : "";
    published_ = steady_seconds();
    if (status_ != sent_status_) {
        write_file_atomically(folder_.status(), to_pretty(to_json(status_for_file(status_))));
        sent_status_ = status_;
        server_.publish(status_);
    }
    observer_.on_status(status_);
}

}  // namespace reins
