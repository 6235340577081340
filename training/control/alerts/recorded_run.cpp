#include "control/alerts/recorded_run.h"

#include <algorithm>

#include "base/json/json_limits.h"
#include "control/alerts/sample_stats.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

constexpr int64_t kReadChunkBytes = 1 << 20;

std::optional<StepMetrics> step_metrics(const FileLine& line) {
    const Json metrics = json_or_discarded(line.text);
    if (!metrics.is_object() || !metrics.value("step", Json()).is_number_integer()) return std::nullopt;
    return metrics_from_json(metrics);
}

// Removes the resets before `step` from `resets`, and applies them.
void apply_history_resets(std::set<int>& resets, int step, AlertMonitor& monitor) {
    if (std::erase_if(resets, [step](int reset) { return reset < step; }) > 0) monitor.reset_history();
}

}  // namespace

// Read from the notes of a resume or a fork, which are the only record of such a change.
std::set<int> history_resets(const RunFolder& run) {
    std::set<int> steps;
    for (const Json& event : events_of_type(run, "info")) {
        const auto text = event["text"].get<std::string>();
        const std::string key = text.substr(0, text.find(" changed from "));
        if (key == "rewards" || key == "data.train" || key == "data.eval" || key == "eval.sets" ||
            key == "environment" || (key.starts_with("generation.") && key != text))
            steps.insert(event["step"].get<int>());
    }
    return steps;
}

AlertMonitor restore_monitor(const RunFolder& run, const Json& config) {
    AlertMonitor monitor(config);
    monitor.set_weight_changes(weight_changes(run));
    std::vector<Alert> recorded;
    for (const Json& event : events_of_type(run, "alert")) recorded.push_back(alert_from_event(event));
    std::set<int> resets = history_resets(run);
    int last_step = 0;
    for (int64_t offset = 0; monitor.applies();) {
        const std::vector<FileLine> lines = read_lines(run.stream(Stream::Metrics), offset, kReadChunkBytes);
        if (lines.empty()) break;
        offset = lines.back().next;
        for (const FileLine& line : lines) {
            const std::optional<StepMetrics> metrics = step_metrics(line);
            if (!metrics) continue;
            last_step = metrics->step();
            apply_history_resets(resets, last_step, monitor);
            monitor.restore_step(*metrics, recorded);
        }
    }
    apply_history_resets(resets, last_step + 1, monitor);
    return monitor;
}

AlertReplay::AlertReplay(RunFolder run, std::vector<std::string> assignments)
    : run_(std::move(run)), assignments_(std::move(assignments)), cursor_(new_cursor()) {}

AlertReplay::Cursor AlertReplay::new_cursor() const {
    Json config = read_json_file(run_.config());
    for (const std::string& assignment : assignments_) apply_assignment(config, assignment);
    return {AlertMonitor(config)};
}

// The file may have grown past the old offset again, so its size alone is not enough.
bool AlertReplay::was_rolled_back() const {
    if (cursor_.last_metrics.next == 0) return false;
    const std::vector<FileLine> current =
        read_lines(run_.stream(Stream::Metrics), cursor_.last_metrics.offset, 1);
    return current.empty() || current.front().text != cursor_.last_metrics.text;
}

std::vector<Alert> AlertReplay::catch_up() {
    if (was_rolled_back()) cursor_ = new_cursor();
    std::vector<Alert> new_alerts;
    while (true) {
        const std::vector<FileLine> lines =
            read_lines(run_.stream(Stream::Metrics), cursor_.last_metrics.next, kReadChunkBytes);
        if (lines.empty()) return new_alerts;
        cursor_.last_metrics = lines.back();
        cursor_.monitor.set_weight_changes(weight_changes(run_));
        std::set<int> resets = history_resets(run_);
        resets.erase(resets.begin(), resets.lower_bound(cursor_.last_step));
        for (const FileLine& line : lines) {
            std::optional<StepMetrics> metrics = step_metrics(line);
            cursor_.damaged_lines += metrics ? 0 : 1;
            if (!metrics) continue;
            cursor_.last_step = metrics->step();
            if (cursor_.monitor.applies() && !has_sample_metrics(*metrics))
                add_sample_metrics(take_samples(cursor_.last_step), *metrics);
            apply_history_resets(resets, cursor_.last_step, cursor_.monitor);
            for (const Alert& alert : cursor_.monitor.add_step(*metrics)) {
                if (std::ranges::count(reported_, alert) > 0) continue;
                reported_.push_back(alert);
                new_alerts.push_back(alert);
            }
        }
    }
}

// A watched job may log metrics less often than samples. A line of metrics then gets the latest step's
// samples.
std::vector<SampleSummary> AlertReplay::take_samples(int step) {
    std::vector<SampleSummary> samples;
    for (std::deque<SampleSummary>& ahead = cursor_.samples_ahead;;) {
        for (; !ahead.empty(); ahead.pop_front()) {
            if (ahead.front().step > step) return samples;
            if (!samples.empty() && samples.back().step != ahead.front().step) samples.clear();
            samples.push_back(std::move(ahead.front()));
        }
        const std::vector<FileLine> lines =
            read_lines(run_.stream(Stream::Samples), cursor_.samples_offset, kReadChunkBytes);
        if (lines.empty()) return samples;
        cursor_.samples_offset = lines.back().next;
        for (const FileLine& line : lines) {
            const std::optional<SampleRecord> sample = read_sample_head(line.text);
            if (auto summary = sample ? summarize_sample(*sample) : std::nullopt)
                ahead.push_back(std::move(*summary));
            cursor_.damaged_lines += sample ? 0 : 1;
        }
    }
}

}  // namespace reins
