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

void show_figures(const Json& metrics, Status& status) {
    const auto figure = [&](const char* name) { return number_from_json(metrics.value(name, Json())); };
    status.reward = figure("reward/mean");
    status.kl = figure("kl/sequence");
    status.loss = status.reward ? std::nullopt : figure("loss/total");
}

}  // namespace

std::string describe_ending(const Status& ended) {
    const std::string kept = ended.checkpoint_step
                                 ? fmt::format("Its last checkpoint is of step {}.", *ended.checkpoint_step)
                                 : "It has no checkpoint.";
    return fmt::format("The run {} after step {}. {}", to_string(ended.state), ended.step, kept);
}

Supervisor::Supervisor(PreparedRun prepared, RunObserver observer, Crew* crew)
    : prepared_(std::move(prepared)),
      config_(typed_config(prepared_.plan.config)),
      observer_(std::move(observer)),
      crew_(crew),
      log_(folder_),
      reserve_(reserve_room(folder_, prepared_.plan.devices.size())),
      server_(
          runtime_.socket(), folder_, [this](const std::string& name) { return on_command(name); },
          [this](const Json& wanted) { return with_real_paths(on_set(wanted)); }),
      status_{.name = config_.name,
              .steps = config_.steps,
              .pid = ::getpid(),
              .socket = runtime_.socket(),
              .started = seconds_since_1970()} {
    go_on_from(prepared_.checkpoint_step);
    const RunPlan& plan = prepared_.plan;
    set_state(RunState::Starting,
              fmt::format("Starting {} rank{} on {} in {}.", plan.devices.size(),
                          plan.devices.size() == 1 ? "" : "s",
                          config_.devices.type == "cpu" ? "the CPU" : "CUDA", config_.policy.precision));
    mark_as_supervised(prepared_.lock);
    if (crew_ != nullptr) crew_->claim_run();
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
        discard_checkpoint_remains(folder_);
        end_run(RunState::Stopped);
        return 0;
    } catch (const RanksFailed& failure) {
        exit_status = failure.refused ? 2 : 1;
    } catch (const InputError& error) {
        own_failure = {std::nullopt, error.what()};
        exit_status = 2;
    } catch (const std::exception& error) {
        own_failure = {std::nullopt, with_disk_advice(error.what(), saving_step())};
    }
    ranks_.end(false);
    discard_checkpoint_remains(folder_);
    reserve_ = {};
    // If others take that room first, the status is put right by whoever reads it next.
    try {
        if (own_failure) set_diagnosis(own_failure);
        end_run(RunState::Failed);
    } catch (const std::exception& error) {
        std::cerr << "error: " << status_.diagnosis->text << "\nThat could not be recorded. "
                  << with_real_paths(error.what()) << '\n';
    }
    return exit_status;
}

void Supervisor::go_on_from(std::optional<int> checkpoint_step) {
    status_.checkpoint_step = checkpoint_step;
    status_.step = checkpoint_step.value_or(0);
    const Json last = Json::parse(last_lines(folder_.stream(Stream::Metrics), 1), nullptr, false);
    show_figures(last.is_object() ? last : Json::object(), status_);
}

void Supervisor::start_ranks() {
    if (const auto failure = tensorboard_.match_metrics()) warn_once(*failure);
    Launch launch = launch_of(prepared_.plan);
    launch.created = creation_time(folder_);
    if (status_.checkpoint_step)
        launch.checkpoint = folder_.relative_path(checkpoint_folder(folder_, *status_.checkpoint_step));

    // This is called from inside libcurl, which an exception must not cross.
    std::exception_ptr interruption;
    const auto on_progress = [&](const std::string& file, int64_t done, int64_t total) {
        status_.download = {file, done, total};
        try {
            attend(0);
        } catch (...) {
            interruption = std::current_exception();
        }
        return !interruption;
    };
    try {
        for (const auto& entry : prepared_.plan.models) {
            launch.model_folders[entry.first] = blaming(model_setting(entry.first), [&] {
                return fetch_pinned(entry.second, Fetch::Everything, on_progress).folder;
            });
        }
    } catch (const DownloadCancelled&) {
        std::rethrow_exception(interruption);
    }
    status_.download.reset();

    keep_reachable();
    pace_ = {};
    if (crew_ != nullptr) {
        start_with_crew(launch);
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
    const Json& details = reports.front().details;
    record_libraries(folder_, details);
    for (const Report& report : reports) {
        for (const std::string& warning : report.warnings) warn_once(warning);
    }
    const Json& weights = details.at("weights");
    record_event("info",
                 fmt::format("Each rank holds {} of weights. {} parameters are trained.",
                             format_bytes(weights.at("weight_bytes")),
                             fmt::group_digits(weights.at("trained_parameters").get<int64_t>())),
                 weights);
}

void Supervisor::train() {
    recall_course();
    set_state(RunState::Running, "Training.");
    if (!status_.checkpoint_step && config_.evaluates()) do_step(0);
    for (wait_between_steps(); status_.step < config_.steps && !wants_stop_; wait_between_steps()) {
        const double began = steady_seconds();
        do_step(status_.step + 1);
        if (is_due(status_.step, config_.checkpoint_every)) begin_save(true);

        constexpr size_t remembered_steps = 20;
        step_seconds_.push_back(steady_seconds() - began);
        if (step_seconds_.size() > remembered_steps) step_seconds_.pop_front();
        status_.seconds_left = std::reduce(step_seconds_.begin(), step_seconds_.end()) /
                               static_cast<double>(step_seconds_.size()) * (config_.steps - status_.step);
    }
    save_checkpoint();
}

// Step 0 is the evaluation before the first update.
void Supervisor::do_step(int step) {
    std::vector<Order> orders;
    if (step > 0) orders.push_back({Order::Action::Train, step, std::exchange(changes_, {})});
    next_step_ = step + 1;
    if (config_.evaluates() && (step == 0 || step == config_.steps || is_due(step, config_.eval_every))) {
        orders.push_back({Order::Action::Evaluate, step});
    }
    Json metrics = {{"step", step}};
    std::string samples;
    std::vector<std::string> warnings;
    std::string broken_reward;
    for (const Order& order : orders) {
        const std::vector<Report> reports = carry_out(order);
        broken_reward = reports.front().broken_reward;
        if (!broken_reward.empty() && &order == &orders.front()) fail_for_reward(broken_reward);
        if (order.action == Order::Action::Train) {
            std::vector<Effort> efforts(reports.size());
            std::ranges::transform(reports, efforts.begin(), &Report::effort);
            pace_.add_step(efforts);
        }
        metrics.update(reports.front().metrics);
        std::ranges::copy(reports.front().warnings, std::back_inserter(warnings));
        for (size_t batch = 0; batch < reports.front().samples.size(); ++batch) {
            for (const Report& report : reports) samples += report.samples.at(batch);
        }
    }
    if (watch_->applies()) add_sample_figures(samples, metrics);
    // Whoever sees a step's metrics can read its samples.
    log_.append(Stream::Samples, samples);
    log_.append(Stream::Metrics, to_line(metrics));
    status_.step = step;
    show_figures(metrics, status_);
    if (const auto failure = tensorboard_.add(metrics)) warnings.push_back(*failure);
    for (const std::string& warning : warnings) warn_once(warning);
    raise_alerts(metrics);
    if (!broken_reward.empty()) {
        record_event("warning",
                     fmt::format("Step {} has no held-out figures, since a reward {} in its evaluation.",
                                 step, interrupts_rewards_ ? "was interrupted" : "broke"));
        fail_for_reward(broken_reward);
    }
    publish();
}

// The ranks are well, and have not changed since the last whole step.
void Supervisor::fail_for_reward(const std::string& cause) {
    await_save();
    if (status_.step > 0) save_checkpoint();
    if (interrupts_rewards_) {
        record_event("info", fmt::format("A slow reward was interrupted, so the run stops after step {}.",
                                         status_.step));
        throw Abandoned();
    }
    throw std::runtime_error(cause);
}

void Supervisor::wait_between_steps() {
    while (true) {
        if (wants_checkpoint_) begin_save(true);
        if (!wants_pause_ || wants_stop_ || status_.step == config_.steps) break;
        if (status_.state != RunState::Paused && !save_)
            set_state(RunState::Paused, fmt::format("Paused after step {}.", status_.step));
        attend(100);
    }
    if (status_.state == RunState::Paused && !wants_stop_) set_state(RunState::Running, "Training again.");
}

void Supervisor::end_run(RunState state) {
    const int culprit = status_.diagnosis ? status_.diagnosis->rank.value_or(-1) : -1;
    for (RankStatus& rank : status_.ranks) {
        const bool is_culprit = state == RunState::Failed && rank.rank == culprit;
        rank.state = is_culprit ? RankState::Dead : RankState::Ok;
        if (!is_culprit) rank.beat.phase = "ended";
        rank.beat.collective.clear();
        rank.beat.gpu.reset();
        rank.beat.memory_bytes = 0;
    }
    if (state != RunState::Failed) status_.diagnosis.reset();
    status_.socket.clear();
    status_.download.reset();
    status_.seconds_left.reset();
    status_.state = state;
    set_state(state, describe_ending(status_));
    server_.drain();
}

std::vector<Report> Supervisor::carry_out(const Order& order) {
    ranks_.order(order);
    return await_reports();
}

std::vector<Report> Supervisor::await_reports() {
    while (!ranks_.all_reported()) attend(100);
    return ranks_.take_reports();
}

void Supervisor::attend(int wait_ms) {
    std::vector<pollfd> descriptors = {{StopSignals::descriptor(), POLLIN, 0}};
    ranks_.add_descriptors(descriptors);
    if (crew_ != nullptr) crew_->add_descriptors(descriptors);
    server_.add_descriptors(descriptors);
    ::poll(descriptors.data(), descriptors.size(), wait_ms);

    keep_reachable();
    while (const int signal = StopSignals::take()) {
        if (signal == SIGINT && std::exchange(interrupted_, true)) gives_up_ = true;
        request_stop(fmt::format("SIG{}", sigabbrev_np(signal)), signal);
    }
    attend_ranks();
    server_.serve();
    take_filed_commands();
    if (gives_up_) throw Abandoned();
    interrupt_slow_rewards();
    if (steady_seconds() - published_ > 0.5) publish();
}

void Supervisor::attend_ranks() {
    ranks_.listen();
    commit_if_whole();
    Verdict verdict = judge_ranks(ranks_.signs(), config_.health, ranks_.listened());
    for (RankStatus& rank : status_.ranks) {
        rank.state = verdict.states[rank.rank];
        if (rank.state == RankState::Ok && pace_.is_slow(rank.rank)) rank.state = RankState::Slow;
        rank.beat = ranks_.signs()[rank.rank].beat;
        rank.pid = ranks_.pid(rank.rank);
    }
    hangs_ = verdict.diagnosis.has_value();
    if (!hangs_) verdict.diagnosis = pace_.diagnosis();
    if (crew_ != nullptr) verdict = attend_crew(std::move(verdict));
    if (!wants_stop_) ranks_.end_terminated();
    if (verdict.diagnosis && tells_of_full_disk(verdict.diagnosis->text)) {
        verdict.diagnosis->text = with_disk_advice(verdict.diagnosis->text, saving_step());
        ranks_.end(false);  // or they would fill the reserve too
        reserve_ = {};
    }
    set_diagnosis(verdict.diagnosis);
    // A failure in a later step must not cost the run a checkpoint that is still being written.
    const bool saves_on = save_ && can_finish_save(ranks_.signs(), config_.health, ranks_.listened());
    if (verdict.fatal && !saves_on) throw RanksFailed{verdict.refused};
}

void Supervisor::request_stop(const std::string& source, int signal) {
    const bool is_first = !std::exchange(wants_stop_, true);
    if (is_first) record_event("info", fmt::format("A stop was asked for by {}.", source));
    if (signal != 0 && signal != SIGINT && !signalled_at_) signalled_at_ = steady_seconds();
    // A stall may be one long call. So steps that are not saved are given up only at a user's second request,
    // or where a silent rank cannot save them. A scheduler and a closed terminal may signal twice.
    const bool is_silent = std::ranges::count(status_.ranks, RankState::Silent, &RankStatus::state) > 0;
    const bool has_unsaved = status_.step > status_.checkpoint_step.value_or(0);
    const bool insists = !is_first && signal == 0;
    gives_up_ = gives_up_ || status_.state == RunState::Starting ||
                (hangs_ && (is_silent || insists || (!has_unsaved && (signal == 0 || signal == SIGINT))));
    published_ = 0;
}

// A scheduler's SIGKILL follows its SIGTERM within seconds, so a slow reward must not hold up the save.
void Supervisor::interrupt_slow_rewards() {
    constexpr double patience = 10;
    const bool is_in_reward =
        std::ranges::any_of(status_.ranks, [](const RankStatus& rank) { return !rank.beat.reward.empty(); });
    if (!wants_stop_ || interrupts_rewards_ || !is_in_reward || status_.state != RunState::Running ||
        !(hangs_ || (signalled_at_ && steady_seconds() - *signalled_at_ >= patience)))
        return;
    interrupts_rewards_ = true;
    ranks_.interrupt_rewards();
}

std::string Supervisor::on_command(const std::string& command) {
    if (has_ended(status_.state)) return "The run has ended.";
    if (command == "stop") {
        request_stop("a command");
    } else if (command == "checkpoint") {
        wants_checkpoint_ = true;
    } else if (command == "pause" || command == "resume") {
        if (wants_stop_) return "The run is stopping.";
        wants_pause_ = command == "pause";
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
    // A stack can come after its diagnosis.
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
    tell_of_moved_folder();
    const bool pausing = wants_pause_ && status_.state != RunState::Paused;
    const bool saving = wants_checkpoint_ || (save_ && save_->was_asked_for);
    status_.pending = has_ended(status_.state) ? ""
                      : wants_stop_            ? "stop"
                      : pausing                ? "pause"
                      : saving                 ? "checkpoint"
                                               : "";
    published_ = steady_seconds();
    Json whole = to_json(status_);
    if (std::string text = to_line(whole); text != sent_status_) {
        // The timelines are most of it, and change all the time. While the run lives, the socket alone has
        // them.
        for (Json& rank : whole["ranks"]) {
            if (!has_ended(status_.state)) rank["timeline"].clear();
        }
        write_file_atomically(folder_.status(), to_pretty(whole));
        sent_status_ = std::move(text);
        server_.publish(status_);
    }
    observer_.on_status(status_);
}

}  // namespace reins
