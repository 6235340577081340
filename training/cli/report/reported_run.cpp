#include "cli/report/reported_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/index/record_reader.h"
#include "analysis/samples/related_samples.h"
#include "analysis/samples/selector.h"
#include "assets/checkpoints/checkpoint_list.h"
#include "assets/checkpoints/retention.h"
#include "base/files/permissions.h"
#include "base/json/json_lines.h"
#include "base/text/utf8.h"
#include "cli/commands/sample_flags.h"
#include "control/alerts/alert.h"
#include "control/explain/config_history.h"
#include "rewards/servers/secrets.h"
#include "schema/config/config_file.h"
#include "schema/config/flat_settings.h"
#include "schema/config/migration.h"
#include "schema/records/metrics.h"
#include "schema/replies/field_list.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

constexpr size_t kReportedRanges = 300;
constexpr size_t kReportedPrompts = 4;
constexpr size_t kReportedCharacters = 2000;

std::string without_home(std::string text) {
    const std::string home = (fs::path(environment("HOME")) / "").string();
    for (size_t at = 0; home.size() > 1 && (at = text.find(home, at)) != std::string::npos;)
        text.replace(at, home.size(), "~/");
    return text;
}

std::string excerpt(const std::string& text) {
    const std::u32string characters = to_code_points(text);
    if (characters.size() <= kReportedCharacters) return text;
    // The end of a response usually has its answer.
    const std::u32string_view all = characters;
    constexpr size_t half = kReportedCharacters / 2;
    return fmt::format("{}\n[{} characters omitted]\n{}", to_utf8(all.substr(0, half)), all.size() - 2 * half,
                       to_utf8(all.substr(all.size() - half)));
}

ByName<std::string> reported_settings(const Json& config) {
    ByName<std::string> settings;
    visit_flat_settings(config, [&](const std::string& key, const Json& value) {
        const Setting* setting = find_setting(key);
        if (value.empty() || key == "name" || key == "version" ||
            (setting != nullptr && setting->is(kHidden)))
            return;
        settings.emplace_back(key, without_home(value.is_string() ? value.get<std::string>() : value.dump()));
    });
    return settings;
}

ReportedCurve with_extremes_only(const std::map<int, double>& by_step) {
    const std::vector<std::pair<int, double>> points(by_step.begin(), by_step.end());
    const size_t ranges = std::min(points.size(), kReportedRanges);
    ReportedCurve curve;
    for (size_t range = 0; range < ranges; ++range) {
        const auto all = std::span(points).subspan(0, points.size() * (range + 1) / ranges);
        const auto part = all.subspan(points.size() * range / ranges);
        // A value that is not finite counts as the highest, so that its gap shows.
        const auto [low, high] = std::ranges::minmax_element(part, {}, [](const auto& point) {
            return std::isfinite(point.second) ? point.second : INFINITY;
        });
        for (const auto point : {std::min(low, high), std::max(low, high)}) {
            if (!curve.steps.empty() && curve.steps.back() == point->first) continue;
            curve.steps.push_back(point->first);
            curve.values.push_back(point->second);
        }
    }
    return curve;
}

bool is_reported_metric(const std::string& name) {
    const std::string measure = parse_metric_name(name).measure;
    for (const char* known : {"reward/mean", "loss/total", "preference/accuracy", "preference/margin",
                              "kl/sequence", "policy/entropy", "grad/norm", "response/length",
                              "episode/turns", "tools/calls", "tools/failures"}) {
        if (measure == known) return true;
    }
    const bool is_named_reward = measure.starts_with("reward/") && std::ranges::count(measure, '/') == 1 &&
                                 std::ranges::count(metrics(), measure, &Metric::name) == 0;
    return is_named_reward || measure.starts_with(kPassPrefix);
}

ByName<ReportedCurve> read_curves(const RunFolder& run, int last_step) {
    std::map<std::string, std::map<int, double>> all;
    std::map<std::string, bool> is_reported;
    const auto add = [&](const Json& record) {
        if (!record.is_object() || !record.value("step", Json()).is_number_integer()) return;
        const int step = record.at("step").get<int>();
        if (step > last_step) return;
        for (const auto& [name, value] : record.items()) {
            const auto [known, is_new] = is_reported.try_emplace(name);
            if (is_new) known->second = is_reported_metric(name);
            if (const auto number = number_from_json(value); number && known->second)
                all[name][step] = *number;
        }
    };
    for (int64_t offset = 0;;) {
        const std::vector<FileLine> lines = read_lines(run.stream(Stream::Metrics), offset, 4 << 20);
        if (lines.empty()) break;
        for (const FileLine& line : lines) add(json_or_discarded(line.text));
        offset = lines.back().next;
    }
    ByName<ReportedCurve> curves;
    for (const auto& [name, by_step] : all) curves.emplace_back(name, with_extremes_only(by_step));
    return curves;
}

void add_prompts(index::SampleIndex& samples, int last_step, ReportedRun& reported) {
    const index::Catalog& catalog = samples.catalog();
    const auto add = [&](const index::SampleNumbers& shown) {
        ReportedPrompt prompt{excerpt(index::prompt_gist(samples.line(shown.front())))};
        for (const index::SampleNumber sample : shown) {
            const Json record = index::record_without_tokens(samples.line(sample));
            prompt.responses.push_back({catalog[sample].step,
                                        excerpt(index::readable_response(record, kReportedCharacters / 4)),
                                        number_from_json(record.value("reward", Json()))});
        }
        reported.prompts.push_back(std::move(prompt));
    };
    index::SampleNumbers generated = index::Selector(samples).select({.is_eval = true});
    std::erase_if(generated, [&](index::SampleNumber sample) {
        return catalog[sample].kind != index::SampleKind::Generated || catalog[sample].pass != 0 ||
               catalog[sample].step > last_step;
    });
    // The first prompts, rather than the best, so that the report is a fair sample.
    for (const index::FollowedPrompt& followed : index::prompts_among(catalog, generated)) {
        if (reported.prompts.size() == kReportedPrompts) break;
        const index::Entry& first = catalog[followed.first_sample];
        const auto last = std::ranges::find_if(generated, [&](index::SampleNumber sample) {
            const index::Entry& entry = catalog[sample];
            return entry.step == followed.last_step && entry.prompt_key == first.prompt_key &&
                   entry.set == first.set;
        });
        index::SampleNumbers shown{followed.first_sample};
        if (last != generated.end() && *last != followed.first_sample) shown.push_back(*last);
        add(shown);
    }
    reported.shows_eval_prompts = !reported.prompts.empty();
    if (reported.shows_eval_prompts || !catalog.traits().generations || !catalog.traits().last_step) return;
    const index::Extremes extremes =
        index::extremes_of(catalog, std::min(last_step, *catalog.traits().last_step));
    if (extremes.best) add({*extremes.best});
    if (extremes.worst && extremes.worst != extremes.best) add({*extremes.worst});
}

// An earlier release stored secrets that are refused now.
void hide_secrets(Json& value) {
    if (!value.is_structured()) return;
    for (const auto& [name, member] : value.items()) {
        if ((name == "url" || name == "arguments") && holds_secret(member)) member = "(has a secret)";
        hide_secrets(member);
    }
}

// Resolved again, so that a setting that an earlier release lacked does not count as a difference.
Json reported_config(const RunFolder& run, const RunSummary& summary, std::optional<int> checkpoint) {
    Json config = !summary.status.watched.empty() ? summary.settings
                  : checkpoint                    ? ConfigHistory(run, *checkpoint).at(*checkpoint)
                                                  : resolve_config(read_run_config(run)).document;
    hide_secrets(config);
    return config;
}

std::optional<LastEvaluation> evaluation_of_checkpoint(const RunFolder& run, int step) {
    for (const ListedCheckpoint& listed : list_checkpoints(run)) {
        if (listed.step != step) continue;
        LastEvaluation eval{.step = step, .metrics = listed.metrics, .setup = eval_setup_at(run, step)};
        std::erase_if(eval.metrics,
                      [](const auto& metric) { return !metric.first.starts_with(kEvalPrefix); });
        if (eval.metrics.empty() && listed.evaluation && !listed.evaluation->rewards_changed)
            eval.metrics = listed.evaluation->metrics;
        if (!eval.metrics.empty()) return eval;
    }
    return std::nullopt;
}

}  // namespace

ReportedRun read_reported_run(const RunFolder& run, std::optional<int> checkpoint) {
    const RunSummary summary = summarize(run);
    if (!summary.error.empty())
        throw InputError("", summary.error, "Leave " + run.root().string() + " out of the report.");
    const int last_step = checkpoint.value_or(INT32_MAX);
    ReportedRun reported{.name = display_name(run) + (checkpoint ? fmt::format("@{}", *checkpoint) : ""),
                         .state = checkpoint ? "checkpoint" : to_string(summary.status.state),
                         .step = checkpoint.value_or(summary.status.step),
                         .curves = read_curves(run, last_step),
                         .eval = checkpoint ? evaluation_of_checkpoint(run, *checkpoint) : summary.eval,
                         .is_private = is_private(run.root())};
    if (summary.parent) {
        reported.origin =
            fmt::format("{} at step {}", display_name(RunFolder(summary.parent->run)), summary.parent->step);
    }
    if (reported.eval)
        std::erase_if(reported.eval->metrics,
                      [](const auto& metric) { return !is_reported_metric(metric.first); });
    reported.settings = reported_settings(reported_config(run, summary, checkpoint));
    for (const Json& event : events_of_type(run, "alert")) {
        const Alert alert = alert_from_event(event);
        if (alert.step <= last_step) reported.alerts.push_back({alert.step, without_home(alert.text)});
    }
    for (const Json& event : events_of_type(run, "change")) {
        if (const int step = event.at("step").get<int>(); step <= last_step)
            reported.changes.push_back({step, event.value("text", "")});
    }
    index::SampleIndex samples(run);
    SampleQueryFlags().with_full_index(samples, [&] {
        reported.prompts.clear();  // the work is repeated if the samples change meanwhile
        add_prompts(samples, last_step, reported);
    });
    return reported;
}

REINS_REPLY_FIELDS(ReportedCurve, field("steps", it.steps), field("values", it.values))
REINS_REPLY_FIELDS(ReportedAlert, field("step", it.step), field("text", it.text))
REINS_REPLY_FIELDS(ReportedResponse, field("step", it.step), field("text", it.text),
                   field("reward", it.reward))
REINS_REPLY_FIELDS(ReportedPrompt, field("prompt", it.prompt), field("responses", it.responses))
REINS_REPLY_FIELDS(ReportedRun, field("name", it.name), field("state", it.state), field("step", it.step),
                   field("origin", it.origin), field("settings", it.settings), field("curves", it.curves),
                   field("eval", it.eval), field("alerts", it.alerts),
                   field("shows_eval_prompts", it.shows_eval_prompts), field("prompts", it.prompts),
                   field("changes", it.changes), field("is_private", it.is_private))

}  // namespace reins
