#include "cli/report/report_page.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "cli/report/html.h"
#include "cli/report/svg_chart.h"
#include "schema/config/score_shaping.h"
#include "schema/records/metric_title.h"
#include "schema/records/metrics.h"

namespace reins {
namespace {

using ReportedRuns = std::vector<ReportedRun>;
using HtmlCells = std::vector<std::string>;

template <typename Value>
const Value* value_named(const ByName<Value>& values, const std::string& name) {
    const auto found = std::ranges::find(values, name, &std::pair<std::string, Value>::first);
    return found != values.end() ? &found->second : nullptr;
}

std::string setting_of(const ReportedRun& run, const std::string& key) {
    const std::string* value = value_named(run.settings, key);
    return value != nullptr ? *value : "–";
}

// Eval metrics first, then as in the metrics table, with the named rewards after the total. A sole named
// reward would only repeat the total.
std::vector<std::string> in_reading_order(const std::set<std::string>& names) {
    std::vector<std::string> ordered(names.begin(), names.end());
    std::set<std::string> rewards;
    for (const std::string& name : names) {
        if (const std::string measure = parse_metric_name(name).measure; measure.starts_with("reward/"))
            rewards.insert(measure);
    }
    if (rewards.erase("reward/mean") == 1 && rewards.size() == 1) {
        std::erase_if(ordered, [&](const std::string& name) {
            return rewards.contains(parse_metric_name(name).measure);
        });
    }
    std::ranges::stable_sort(ordered, {}, [](const std::string& name) {
        const MetricName parts = parse_metric_name(name);
        const auto known = std::ranges::find(metrics(), parts.measure, &Metric::name);
        return std::tuple(!parts.is_eval, parts.set,
                          known != metrics().end() ? known - metrics().begin() : 1);
    });
    return ordered;
}

std::string html_table(const std::string& id, const HtmlCells& header, const std::vector<HtmlCells>& rows) {
    std::string table = fmt::format(R"(<div class="scroll"><table id="{}"><thead><tr><th>{}</thead><tbody>)",
                                    id, fmt::join(header, "<th>"));
    for (const HtmlCells& row : rows) table += fmt::format("<tr><td>{}\n", fmt::join(row, "<td>"));
    return table + "</tbody></table></div>\n";
}

class ReportPage {
public:
    explicit ReportPage(const ReportedRuns& runs);

    std::string results() const;
    std::string curves() const;
    std::string settings() const;
    std::string alerts() const;
    std::string samples() const;

private:
    std::string run_name(size_t run) const { return svg_swatch(group_of_[run]) + html_text(runs_[run].name); }
    std::string means_over_seeds() const;

    const ReportedRuns& runs_;
    std::vector<std::string> keys_;
    std::vector<std::string> differing_;
    std::vector<std::string> eval_metrics_;
    // Runs that differ only in their seed form a group, and share a line style.
    std::vector<std::vector<size_t>> groups_;
    std::vector<size_t> group_of_;
    std::vector<std::string> eval_setups_;  // each once
};

ReportPage::ReportPage(const ReportedRuns& runs) : runs_(runs) {
    std::set<std::string> evaluated;
    for (const ReportedRun& run : runs) {
        for (const auto& [key, value] : run.settings) {
            if (std::ranges::count(keys_, key) == 0) keys_.push_back(key);
        }
        if (!run.eval) continue;
        for (const auto& [name, value] : run.eval->metrics) evaluated.insert(name);
        if (std::ranges::count(eval_setups_, run.eval->setup) == 0) eval_setups_.push_back(run.eval->setup);
    }
    eval_metrics_ = in_reading_order(evaluated);
    std::ranges::copy_if(keys_, std::back_inserter(differing_), [&](const std::string& key) {
        return std::ranges::any_of(runs, [&](const ReportedRun& run) {
            return setting_of(run, key) != setting_of(runs.front(), key);
        });
    });
    const auto is_other_seed = [&](const ReportedRun& one, const ReportedRun& other) {
        return std::ranges::count(differing_, "seed") > 0 && one.origin == other.origin &&
               (!one.eval || !other.eval || one.eval->setup == other.eval->setup) &&
               std::ranges::all_of(differing_, [&](const std::string& key) {
                   return (setting_of(one, key) == setting_of(other, key)) == (key != "seed");
               });
    };
    for (size_t run = 0; run < runs.size(); ++run) {
        const auto group = std::ranges::find_if(groups_, [&](const std::vector<size_t>& members) {
            return std::ranges::all_of(members,
                                       [&](size_t member) { return is_other_seed(runs[member], runs[run]); });
        });
        group_of_.push_back(group - groups_.begin());
        (group != groups_.end() ? *group : groups_.emplace_back()).push_back(run);
    }
}

std::string ReportPage::means_over_seeds() const {
    if (groups_.size() == runs_.size() || eval_metrics_.empty()) return "";
    HtmlCells header{"Settings", "Seeds", "Eval step"};
    for (const std::string& metric : eval_metrics_) header.push_back(html_text(metric_title(metric)));
    std::vector<HtmlCells> rows;
    for (const std::vector<size_t>& group : groups_) {
        std::vector<std::string> label;
        for (const std::string& key : differing_) {
            const std::string* value = value_named(runs_[group.front()].settings, key);
            if (key != "seed" && value != nullptr) label.push_back(key + '=' + *value);
        }
        // A seed that stopped early would pull the mean down, so only the group's last eval step counts.
        const auto eval_step = [&](size_t run) { return runs_[run].eval ? runs_[run].eval->step : -1; };
        const int step = eval_step(*std::ranges::max_element(group, {}, eval_step));
        if (step < 0) continue;
        HtmlCells row{svg_swatch(group_of_[group.front()]) +
                          html_text(label.empty() ? "all" : fmt::to_string(fmt::join(label, ", "))),
                      std::to_string(std::ranges::count(group, step, eval_step)), std::to_string(step)};
        for (const std::string& metric : eval_metrics_) {
            RunningMoments moments;
            for (const size_t run : group) {
                const double* value =
                    eval_step(run) == step ? value_named(runs_[run].eval->metrics, metric) : nullptr;
                if (value != nullptr) moments.add(*value);
            }
            row.push_back(moments.count == 0 ? "–" : html_number(moments.mean));
            if (moments.count > 1) row.back() += fmt::format(" ± {:.2g}", moments.stddev());
        }
        rows.push_back(row);
    }
    return "<p>Mean ± standard deviation over seeds.</p>" + html_table("seeds", header, rows) +
           "<p>Each run:</p>";
}

std::string ReportPage::results() const {
    HtmlCells header{"Run", "State", "Eval step"};
    for (const std::string& metric : eval_metrics_) header.push_back(html_text(metric_title(metric)));
    std::vector<HtmlCells> rows;
    for (size_t index = 0; index < runs_.size(); ++index) {
        const ReportedRun& run = runs_[index];
        HtmlCells row{run_name(index), fmt::format("{} at step {}", html_text(run.state), run.step),
                      run.eval ? std::to_string(run.eval->step) : "not evaluated"};
        if (!run.origin.empty()) row.front() += "<small>forked from " + html_text(run.origin) + "</small>";
        if (run.eval && eval_setups_.size() > 1) {
            row.back() +=
                fmt::format("<small>eval setup {}</small>",
                            std::ranges::find(eval_setups_, run.eval->setup) - eval_setups_.begin() + 1);
        }
        for (const std::string& metric : eval_metrics_) {
            const double* value = run.eval ? value_named(run.eval->metrics, metric) : nullptr;
            row.push_back(value != nullptr ? html_number(*value) : "–");
        }
        rows.push_back(row);
    }
    const bool rewards_differ =
        std::ranges::any_of(differing_, [](const std::string& key) { return key.starts_with("rewards"); });
    const char* caution =
        eval_setups_.size() > 1
            ? "<p><strong>The runs were evaluated with different rewards, losses or data. Compare "
              "only those with the same eval setup.</strong></p>"
        : rewards_differ ? "<p>The runs' rewards differ, so their totals may not be comparable.</p>"
                         : "";
    return caution + means_over_seeds() + html_table("results", header, rows);
}

std::string ReportPage::curves() const {
    std::set<std::string> names;
    for (const ReportedRun& run : runs_) {
        for (const auto& [name, curve] : run.curves) names.insert(name);
    }
    if (names.empty()) return "<p>No step was recorded.</p>";
    std::string html = R"(<p>By step, without smoothing.</p><p class="legend">)";
    for (const std::vector<size_t>& group : groups_) {
        html +=
            fmt::format("<span>{}{}</span>", run_name(group.front()),
                        group.size() > 1 ? fmt::format(" and its other seeds ({})", group.size() - 1) : "");
    }
    html += R"(</p><div class="charts">)";
    for (const std::string& name : in_reading_order(names)) {
        std::vector<ChartLine> lines;
        for (size_t run = 0; run < runs_.size(); ++run) {
            if (const ReportedCurve* curve = value_named(runs_[run].curves, name))
                lines.push_back({runs_[run].name, group_of_[run], curve});
        }
        html += fmt::format(
            R"(<figure data-metric="{}"><figcaption>{}<small>{}</small></figcaption>{}</figure>)"
            "\n",
            html_text(name), html_text(metric_title(name)),
            html_text(describe_metric(name).value_or(Metric()).unit), svg_chart(metric_title(name), lines));
    }
    return html + "</div>";
}

std::string ReportPage::settings() const {
    std::string html;
    if (!differing_.empty()) {
        HtmlCells header{"Run"};
        for (const std::string& key : differing_) header.push_back(html_text(key));
        std::vector<HtmlCells> rows;
        for (size_t run = 0; run < runs_.size(); ++run) {
            rows.push_back({run_name(run)});
            for (const std::string& key : differing_)
                rows.back().push_back(html_text(setting_of(runs_[run], key)));
        }
        html = "<p>The settings that differ:</p>" + html_table("differing", header, rows);
    }
    std::vector<HtmlCells> changes;
    for (size_t run = 0; run < runs_.size(); ++run) {
        for (const ReportedAlert& change : runs_[run].changes)
            changes.push_back({run_name(run), html_text(change.text)});
    }
    if (!changes.empty())
        html += "<p>Changed during a run:</p>" + html_table("changes", {"Run", "Change"}, changes);
    std::vector<HtmlCells> shared;
    for (const std::string& key : keys_) {
        if (std::ranges::count(differing_, key) == 0)
            shared.push_back({html_text(key), html_text(setting_of(runs_.front(), key))});
    }
    return html + fmt::format("<details><summary>{}</summary>{}</details>",
                              runs_.size() > 1 ? "Shared settings" : "All settings",
                              html_table("shared", {"Setting", "Value"}, shared));
}

std::string ReportPage::alerts() const {
    std::vector<HtmlCells> rows;
    for (size_t run = 0; run < runs_.size(); ++run) {
        for (const ReportedAlert& alert : runs_[run].alerts)
            rows.push_back({run_name(run), std::to_string(alert.step), html_text(alert.text)});
    }
    return rows.empty() ? "<p>No alert was raised.</p>"
                        : html_table("alerts", {"Run", "Step", "Alert"}, rows);
}

std::string ReportPage::samples() const {
    std::string html;
    for (size_t index = 0; index < runs_.size(); ++index) {
        const ReportedRun& run = runs_[index];
        if (run.prompts.empty()) continue;
        html += fmt::format(
            "<details{}><summary>{}<small>{}</small></summary>", html.empty() ? " open" : "", run_name(index),
            run.shows_eval_prompts ? "the first eval prompts, at the first and last evaluation"
                                   : "the best and worst sample of the last step");
        for (const ReportedPrompt& prompt : run.prompts) {
            html += fmt::format(
                R"(<div class="sample"><div><small>prompt</small><div class="text prompt">{}</div></div>)",
                html_text(prompt.prompt));
            for (const ReportedResponse& response : prompt.responses) {
                html += fmt::format(
                    R"(<div><small>step {}{}</small><div class="text response">{}</div></div>)",
                    response.step, response.reward ? ", reward " + html_number(*response.reward) : "",
                    html_text(response.text));
            }
            html += "</div>\n";
        }
        html += "</details>";
    }
    return html.empty() ? "<p>No generation was recorded.</p>" : html;
}

}  // namespace

std::string report_page(const std::vector<ReportedRun>& runs) {
    const ReportPage page(runs);
    std::vector<std::string> subject;
    for (const char* key : {"algorithm.name", "policy.model"}) {
        const std::string* value = value_named(runs.front().settings, key);
        if (value != nullptr &&
            std::ranges::all_of(runs, [&](const ReportedRun& run) { return setting_of(run, key) == *value; }))
            subject.push_back(*value);
    }
    subject.push_back(fmt::format("written by Reins on {:%Y-%m-%d}", fmt::localtime(std::time(nullptr))));
    return fmt::format(
        R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1><p>{2}</p>
<h2>Eval results</h2>{3}
<h2>Curves</h2>{4}
<h2>Settings</h2>{5}
<h2>Alerts</h2>{6}
<h2>Sample generations</h2>{7}
</body></html>
)",
        runs.size() == 1 ? html_text(runs.front().name) : fmt::format("{} runs compared", runs.size()),
        read_file(resource_folder() / "report" / "report.css"),
        html_text(fmt::to_string(fmt::join(subject, " · "))), page.results(), page.curves(), page.settings(),
        page.alerts(), page.samples());
}

}  // namespace reins
