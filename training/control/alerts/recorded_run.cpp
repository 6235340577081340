#include "control/alerts/recorded_run.h"

#include <algorithm>

#include "base/json/json_limits.h"
#include "control/alerts/sample_stats.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

constexpr int64_t kBytesAtOnce = 1 << 20;

std::optional<Json> step_metrics(const FileLine& line) {
    Json metrics = json_or_discarded(line.text);
    if (!metrics.is_object() || !metrics.value("step", Json()).is_number_integer()) return std::nullopt;
    return metrics;
}

// `starts` keeps those that are still to come.
void pass_fresh_starts(std::set<int>& starts, int step, AlertWatch& watch) {
    if (std::erase_if(starts, [step](int start) { return start < step; }) > 0) watch.start_afresh();
}

}  // namespace

// From the notes of a resume or a fork, which are the only record of this in any version.
std::set<int> fresh_starts(const RunFolder& run) {
    std::set<int> steps;
    for (const Json& event : events_of_type(run, "info")) {
        const auto text = event["text"].get<std::string>();
        const std::string key = text.substr(0, text.find(" changed from "));
        if (key == "rewards" || key == "data.train" || key == "data.eval" || key == "eval.sets" ||
            (key.starts_with("generation.") && key != text))
            steps.insert(event["step"].get<int>());
    }
    return steps;
}

AlertWatch recalled_watch(const RunFolder& run, const Json& config) {
    AlertWatch watch(config);
    std::vector<Alert> recorded;
    for (const Json& event : events_of_type(run, "alert")) recorded.push_back(alert_from_event(event));
    std::set<int> starts = fresh_starts(run);
    int last_step = 0;
    for (int64_t offset = 0; watch.applies();) {
        const std::vector<FileLine> lines = read_lines(run.stream(Stream::Metrics), offset, kBytesAtOnce);
        if (lines.empty()) break;
        offset = lines.back().next;
        for (const FileLine& line : lines) {
            const std::optional<Json> metrics = step_metrics(line);
            if (!metrics) continue;
            last_step = metrics->at("step");
            pass_fresh_starts(starts, last_step, watch);
            watch.recall_step(*metrics, recorded);
        }
    }
    pass_fresh_starts(starts, last_step + 1, watch);
    return watch;
}

AlertReplay::AlertReplay(RunFolder run, std::vector<std::string> assignments)
    : run_(std::move(run)), assignments_(std::move(assignments)), pass_(new_pass()) {}

AlertReplay::Pass AlertReplay::new_pass() const {
    Json config = read_json_file(run_.config());
    for (const std::string& assignment : assignments_) apply_assignment(config, assignment);
    return {AlertWatch(config)};
}

// It may have grown past that place again, so the size alone does not tell.
bool AlertReplay::was_cut_back() const {
    if (pass_.last_metrics.next == 0) return false;
    const std::vector<FileLine> there =
        read_lines(run_.stream(Stream::Metrics), pass_.last_metrics.offset, 1);
    return there.empty() || there.front().text != pass_.last_metrics.text;
}

std::vector<Alert> AlertReplay::catch_up() {
    if (was_cut_back()) pass_ = new_pass();
    std::vector<Alert> news;
    while (true) {
        const std::vector<FileLine> lines =
            read_lines(run_.stream(Stream::Metrics), pass_.last_metrics.next, kBytesAtOnce);
        if (lines.empty()) return news;
        pass_.last_metrics = lines.back();
        std::set<int> starts = fresh_starts(run_);
        starts.erase(starts.begin(), starts.lower_bound(pass_.last_step));
        for (const FileLine& line : lines) {
            std::optional<Json> metrics = step_metrics(line);
            pass_.damaged_lines += metrics ? 0 : 1;
            if (!metrics) continue;
            pass_.last_step = metrics->at("step");
            if (pass_.watch.applies() && !has_sample_figures(*metrics))
                add_sample_figures(take_samples(pass_.last_step), *metrics);
            pass_fresh_starts(starts, pass_.last_step, pass_.watch);
            for (const Alert& alert : pass_.watch.add_step(*metrics)) {
                if (std::ranges::count(told_, alert) > 0) continue;
                told_.push_back(alert);
                news.push_back(alert);
            }
        }
    }
}

// A watched job may log its metrics less often than its samples. A line of metrics then gets the latest
// step's.
std::vector<SampleRecord> AlertReplay::take_samples(int step) {
    std::vector<SampleRecord> samples;
    for (std::deque<SampleRecord>& ahead = pass_.samples_ahead;;) {
        for (; !ahead.empty(); ahead.pop_front()) {
            if (ahead.front().step > step) return samples;
            if (!samples.empty() && samples.back().step != ahead.front().step) samples.clear();
            samples.push_back(std::move(ahead.front()));
        }
        const std::vector<FileLine> lines =
            read_lines(run_.stream(Stream::Samples), pass_.samples_offset, kBytesAtOnce);
        if (lines.empty()) return samples;
        pass_.samples_offset = lines.back().next;
        for (const FileLine& line : lines) {
            std::optional<SampleRecord> sample = read_sample_head(line.text);
            if (sample) ahead.push_back(std::move(*sample));
            pass_.damaged_lines += sample ? 0 : 1;
        }
    }
}

}  // namespace reins
