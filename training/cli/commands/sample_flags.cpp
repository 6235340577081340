#include "cli/commands/sample_flags.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <chrono>
#include <iostream>
#include <set>

#include "analysis/index/indexer.h"
#include "analysis/samples/selector.h"
#include "base/counting.h"
#include "base/json/json_limits.h"
#include "base/problem.h"
#include "cli/terminal.h"
#include "schema/records/records.h"

namespace reins {
namespace {

// Prints nothing if indexing takes less than a second.
class IndexingProgress {
public:
    void show(const index::IndexFile& file) {
        const auto now = std::chrono::steady_clock::now();
        if (now < next_) return;
        next_ = now + std::chrono::milliseconds(terminal_.is_interactive() ? 200 : 10'000);
        const int64_t percent = 100 - 100 * file.bytes_behind() / std::max<int64_t>(1, file.file_bytes());
        terminal_.show_line(fmt::format("Indexing the samples: {}%", percent));
    }

private:
    std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    Terminal terminal_;
};

void warn_of_damage(const index::SampleIndex& samples) {
    const auto warn = [&](const index::LineCount& lines, const char* problem) {
        if (lines.count == 0) return;
        std::cerr << fmt::format("warning: {} has {} {}: {} {}{}.\n", samples.samples_file().string(),
                                 counted(lines.count, "line"), problem, lines.count == 1 ? "line" : "lines",
                                 fmt::join(lines.first, ", "),
                                 lines.count > std::ssize(lines.first) ? " and more" : "");
    };
    warn(samples.catalog().summary().damaged, "with no sample record, skipped");
    warn(samples.catalog().summary().repaired, "with broken UTF-8, read as U+FFFD");
    if (samples.torn_bytes() > 0) {
        std::cerr << fmt::format(
            "warning: The last line of {} is incomplete or still being written, and is skipped.\n",
            samples.samples_file().string());
    }
}

// Indexes until `is_enough` returns true or the file ends, then calls `work`. Both run inside
// SampleIndex::read().
void index_and_then(index::SampleIndex& samples, const std::function<bool()>& is_enough,
                    const std::function<void()>& work) {
    for (bool has_checked = false;;) {
        try {
            {
                IndexingProgress progress;
                index::catch_up(samples.file(), [&] {
                    progress.show(samples.file());
                    bool enough = false;
                    if (is_enough) samples.read([&] { enough = is_enough(); });
                    return !enough;
                });
            }
            samples.read(work);
            warn_of_damage(samples);
            return;
        } catch (const index::IndexFailure& failure) {
            samples.recover(failure);
        } catch (const index::SamplesChanged&) {
            if (std::exchange(has_checked, true)) throw;
            samples.revalidate();
        }
    }
}

}  // namespace

Json range_from_flag(const std::string& flag, const std::string& text) {
    const size_t colon = text.find(':');
    const auto end = [&](const std::string& part) {
        if (part.empty() && colon != std::string::npos) return Json();
        double number = NAN;
        const char* stop = std::from_chars(part.data(), part.data() + part.size(), number).ptr;
        if (stop == part.data() + part.size() && std::isfinite(number)) return Json(number);
        throw InputError(flag, fmt::format("\"{}\" is not a number or a range.", text),
                         "Use N, LOW:HIGH, LOW: or :HIGH.");
    };
    const Json low = end(text.substr(0, colon));
    const Json high = colon == std::string::npos ? low : end(text.substr(colon + 1));
    if (!low.is_null() && !high.is_null() && high < low)
        throw InputError(flag, fmt::format("The range {} ends before it starts.", text),
                         "Put the lower end first.");
    return {{"min", low}, {"max", high}};
}

void SampleQueryFlags::add_flags(CLI::App& command) {
    command.add_option("--search", strings_["search"],
                       "Text in the prompt, the response, a tool's result or a column, in any letter case");
    command
        .add_option("--match", strings_["match"],
                    "Match the text anywhere, as a whole phrase, or as words in any order")
        ->check(CLI::IsMember({"text", "phrase", "words"}));
    command.add_option("--in", strings_["in"], "Where to search")
        ->check(CLI::IsMember({"all", "response", "prompt", "columns", "calls", "results"}));
    for (const auto& [name, help] : {std::pair{"step", "A step, or a range: LOW:HIGH, LOW: or :HIGH"},
                                     {"length", "A range of lengths, in tokens"},
                                     {"rank", "The rank that generated it, or a range"},
                                     {"turns", "A range of the number of the policy's turns in an episode"},
                                     {"calls", "A range of the number of tool calls"}})
        command.add_option(std::string("--") + name, ranges_[name], help)->type_name("RANGE");
    command
        .add_option("--reward", rewards_,
                    "A range of the total reward, or NAME=RANGE for a named one. Can be repeated")
        ->type_name("[NAME=]RANGE")
        ->allow_extra_args(false);
    command.add_option("--finish", strings_["finish"], "Why the response ended")
        ->check(CLI::IsMember({"end", "stop", "length", "given", "max_turns", "timeout", "crash"}));
    command.add_option("--tool", strings_["tool"], "Episodes that call this tool");
    command
        .add_option("--failure", strings_["failure"],
                    "Episodes in which a call failed; with --tool, a call to that tool")
        ->check(CLI::IsMember(
            std::vector<std::string>(index::kFailureChoices.begin(), index::kFailureChoices.end())));
    command.add_option("--split", strings_["split"], "Training or eval samples")
        ->check(CLI::IsMember({"train", "eval"}));
    // With a std::optional, CLI11 would treat "" as an absent flag.
    command.add_option_function<std::string>(
        "--eval-set", [this](const std::string& name) { strings_["set"] = name; },
        "One of eval.sets; \"\" for none");
    command.add_option("--column", columns_, "A data column's value: NAME=VALUE. Can be repeated")
        ->allow_extra_args(false);
    command.add_option("--filter", filter_, "A complete filter, as JSON");
    command.add_option("--sort", sort_,
                       "Order by step, reward, length, kl, reward:NAME, column:NAME or another field");
    command.add_flag("--descending", descending_, "Sort in descending order");
    command
        .add_option("--rows", rows_,
                    "Only these positions in the sorted result, counted from 0. Can be repeated")
        ->type_name("RANGE")
        ->allow_extra_args(false);
    command.add_option("--every", every_, "Only every Nth sample")->check(CLI::Range(1, INT32_MAX));
    command.add_option("--limit", limit_, "At most this many samples")->check(CLI::Range(0, INT32_MAX));
}

Json SampleQueryFlags::request() const {
    Json filter = filter_ ? json_or_discarded(*filter_) : Json::object();
    if (!filter.is_object())
        throw InputError("--filter", "The filter is not a JSON object.", R"(Pass one such as {"step": 3}.)");
    index::filter_from_json(filter);
    for (const auto& [field, text] : strings_) {
        if (text) filter[field] = *text;
    }
    for (const auto& [field, text] : ranges_) {
        if (text) filter[field] = range_from_flag("--" + field, *text);
    }
    std::set<std::string> given;
    for (const std::string& reward : rewards_) {
        const size_t equals = reward.rfind('=');
        const bool is_named = equals != std::string::npos;
        const std::string name = is_named ? reward.substr(0, equals) : "The total reward";
        if (!given.insert(name).second)
            throw InputError("--reward", name + " is given twice.", "Pass one range for each reward.");
        const Json range = range_from_flag("--reward", is_named ? reward.substr(equals + 1) : reward);
        (is_named ? filter["rewards"][name] : filter["reward"]) = range;
    }
    for (const std::string& column : columns_) {
        const size_t equals = column.find('=');
        if (equals == std::string::npos)
            throw InputError("--column", fmt::format("\"{}\" has no value.", column), "Use NAME=VALUE.");
        const std::string name = column.substr(0, equals);
        if (filter["columns"].contains(name))
            throw InputError("--column", fmt::format("{} is given twice.", name),
                             "Pass one value for each column.");
        filter["columns"][name] = column.substr(equals + 1);
    }
    return {{"filter", filter},
            {"sort", sort_ ? Json(*sort_) : Json()},
            {"descending", descending_},
            {"limit", limit_ ? Json(*limit_) : Json()}};
}

index::SampleNumbers SampleQueryFlags::apply_row_limits(const index::SampleNumbers& ordered) const {
    std::vector<bool> is_selected(ordered.size(), rows_.empty());
    for (const std::string& text : rows_) {
        const index::Range range = index::range_field({{"rows", range_from_flag("--rows", text)}}, "rows");
        const auto iterator_at = [&](double position) {
            return is_selected.begin() +
                   static_cast<int64_t>(std::clamp(position, 0.0, static_cast<double>(ordered.size())));
        };
        std::fill(iterator_at(range.low), iterator_at(range.high + 1), true);
    }
    index::SampleNumbers kept;
    int64_t selected_count = 0;
    for (size_t i = 0; i < ordered.size() && std::ssize(kept) < limit_.value_or(INT32_MAX); ++i) {
        if (is_selected[i] && selected_count++ % every_ == 0) kept.push_back(ordered[i]);
    }
    return kept;
}

// Otherwise a misspelt name would look like a valid filter that matches nothing.
void SampleQueryFlags::refuse_unknown_names(const index::Catalog& catalog) const {
    if (catalog.size() == 0) return;
    const auto require = [](const char* what, const std::string& name,
                            const std::vector<std::string>& known) {
        if (std::ranges::count(known, name) > 0) return;
        throw InputError("", fmt::format("No sample has the {} \"{}\".", what, name),
                         index::suggest_choices(name, known));
    };
    const index::Summary& summary = catalog.summary();
    // The columns that Reins adds are accepted, but not suggested.
    const auto require_column = [&](const std::string& name) {
        std::vector<std::string> suggested;
        for (const index::ColumnSummary& column : summary.columns) {
            const bool is_added = !column.is_listed || column.name == kChatColumn ||
                                  column.name == kRawPromptColumn || column.name == kPlainPromptColumn;
            if (!is_added || column.name == name) suggested.push_back(column.name);
        }
        require("column", name, suggested);
    };
    const Json query = request();
    const index::Filter filter = index::filter_from_json(query["filter"]);
    const index::Order order = index::order_from_json(query);
    for (const auto& column : filter.columns) require_column(column.first);
    if (order.key == index::SortKey::Column) require_column(order.name);
    for (const auto& reward : filter.rewards) require("reward", reward.first, summary.rewards);
    if (order.key == index::SortKey::NamedReward) require("reward", order.name, summary.rewards);
    // A name that the policy made up is in no list.
    if (filter.tool && filter.failure != "unknown_tool") require("tool", *filter.tool, summary.tools);
    if (!filter.set.value_or("").empty())
        require("set", *filter.set, {summary.sets.begin() + 1, summary.sets.end()});
}

void SampleQueryFlags::with_full_index(index::SampleIndex& samples, const std::function<void()>& work) const {
    index_and_then(samples, {}, [&] {
        refuse_unknown_names(samples.catalog());
        work();
    });
}

index::SampleNumbers SampleQueryFlags::choose(index::SampleIndex& samples) const {
    const Json query = request();
    const index::Filter filter = index::filter_from_json(query["filter"]);
    const index::Order order = index::order_from_json(query);
    index::Selector selector(samples);
    index::SampleNumbers chosen = apply_row_limits({});
    const auto is_enough = [&] {
        chosen = apply_row_limits(selector.select(filter, order));
        return limit_ && std::ssize(chosen) == *limit_;
    };
    const bool can_end_early = limit_ && order == index::Order();
    index_and_then(samples, can_end_early ? std::function(is_enough) : nullptr, [&] {
        if (!is_enough() || !can_end_early) refuse_unknown_names(samples.catalog());
    });
    return chosen;
}

}  // namespace reins
