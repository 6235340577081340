#include "schema/run/evaluation.h"

#include <fcntl.h>
#include <unistd.h>

#include <fmt/format.h>
#include <algorithm>
#include <cstring>

#include "schema/config/config_file.h"
#include "schema/records/metrics.h"
#include "schema/replies/field_list.h"
#include "schema/run/run_plan.h"

namespace reins {
namespace {

// A watched run's configuration does not name its data, so such a run may always evaluate.
bool may_evaluate(const Json& config) {
    const auto is_set = [&](const char* key) {
        const Json* value = find_value(config, key);
        return value != nullptr && !value->empty() && *value != Json(0);
    };
    return (!is_set("data.train") && !is_set("environment")) || is_set("data.eval") ||
           is_set("data.holdout") || is_set("eval.sets");
}

// Adds the eval metrics of `lines`, last line first, since a watched run writes a line for each eval set.
// Returns whether it reached an earlier step.
bool collect_evaluation(std::string_view lines, std::optional<LastEvaluation>& found) {
    constexpr std::string_view marker = "\"eval/";
    while (!lines.empty()) {
        const size_t start = lines.rfind('\n') + 1;
        const std::string_view line = lines.substr(start);
        lines = lines.substr(0, std::max<size_t>(start, 1) - 1);
        if (!found && ::memmem(line.data(), line.size(), marker.data(), marker.size()) == nullptr) continue;
        const Json record = json_or_discarded(line);
        if (!record.is_object() || !record.value("step", Json()).is_number_integer()) continue;
        const int step = record.at("step").get<int>();
        if (found && found->step != step) return true;
        if (!found) found = LastEvaluation{.step = step};
        for (const auto& [name, value] : record.items()) {
            const std::optional<double> number = number_from_json(value);
            if (number && name.starts_with(kEvalPrefix) &&
                std::ranges::count(found->metrics, name, &ByName<double>::value_type::first) == 0)
                found->metrics.emplace_back(name, *number);
        }
    }
    return false;
}

}  // namespace

std::vector<std::string> ranking_metrics(const Json& config) {
    std::vector<std::string> ranking = {"eval/reward/mean", "eval/loss/total"};
    if (const Json* sets = find_value(config, "eval.sets");
        sets != nullptr && sets->is_object() && !sets->empty()) {
        for (const char* measure : {"/reward/mean", "/loss/total"})
            ranking.push_back("eval/" + sets->begin().key() + measure);
    }
    return ranking;
}

double ranking_sign(std::string_view metric) {
    return parse_metric_name(metric).measure.starts_with("loss/") ? -1 : 1;
}

std::string eval_setup(const Json& config, const Json& manifest) {
    const auto at = [](const Json& object, const std::string& key) {
        return object.is_object() ? object.value(key, Json()) : Json();
    };
    const Json data = at(config, "data");
    const Json holdout = at(data, "holdout");
    const bool holds_out = holdout.is_number() && holdout > 0;
    const Json sets = at(at(config, "eval"), "sets");
    std::string split = holds_out ? "train" : "eval";
    Json rewards = at(config, "rewards");
    std::string source_prefix;
    if (!holds_out && at(data, "eval").is_null() && sets.is_object() && !sets.empty()) {
        split = "eval.sets." + sets.begin().key();
        if (Json own = at(sets.front(), "rewards"); !own.empty()) {
            rewards = std::move(own);
            source_prefix = sets.begin().key() + '/';
        }
    }
    Json setup = Json::array({at(at(at(manifest, "data"), split), "sha256"), holds_out ? holdout : Json()});
    if (rewards.empty()) {
        for (const char* key : {"name", "beta"}) setup.push_back(at(at(config, "algorithm"), key));
    }
    for (const Json& reward : rewards) {
        const double weight = number_from_json(at(reward, "weight")).value_or(1);
        if (weight == 0) continue;
        setup.push_back(weight);
        for (const char* field : {"type", "model", "path", "url", "label", "output", "function", "arguments",
                                  "template", "pattern", "measure", "unit", "target", "input"})
            setup.push_back(at(reward, field));
        if (const Json name = at(reward, "name"); name.is_string() && !at(reward, "file").is_null()) {
            setup.push_back(
                at(at(at(manifest, "reward_sources"), source_prefix + name.get<std::string>()), "sha256"));
        }
    }
    if (const Json environment = at(config, "environment"); environment.is_object()) {
        for (const char* field : {"tools", "factory", "agent", "python_tool", "max_turns"})
            setup.push_back(at(environment, field));
        setup.push_back(at(at(at(manifest, "reward_sources"), kEnvironmentSource), "sha256"));
    }
    return fmt::format("{:016x}", std::hash<std::string>()(to_line(setup)));
}

std::optional<LastEvaluation> read_last_evaluation(const RunFolder& run, const Json& config,
                                                   const Json& manifest) {
    if (!may_evaluate(config)) return std::nullopt;
    const Descriptor file(::open(run.stream(Stream::Metrics).c_str(), O_RDONLY | O_CLOEXEC));
    const int64_t size = file ? ::lseek(file.get(), 0, SEEK_END) : 0;
    std::optional<LastEvaluation> found;
    // The line that the tail's start cuts in two is not JSON, so it is skipped.
    for (const int64_t tail : {16 << 10, 256 << 10, 2 << 20, 16 << 20}) {
        const int64_t bytes = std::clamp<int64_t>(size, 0, tail);
        std::string text(static_cast<size_t>(bytes), '\0');
        text.resize(std::max<ssize_t>(0, ::pread(file.get(), text.data(), text.size(), size - bytes)));
        found.reset();
        if (collect_evaluation(text, found) || tail >= size) break;
    }
    if (!found) return found;
    found->setup = eval_setup(config, manifest);
    for (const std::string& metric : ranking_metrics(config)) {
        const auto recorded = std::ranges::find(found->metrics, metric, &ByName<double>::value_type::first);
        if (recorded == found->metrics.end()) continue;
        found->metric = metric;
        found->value = recorded->second;
        break;
    }
    return found;
}

REINS_REPLY_FIELDS(LastEvaluation, field("step", it.step), field("metric", it.metric),
                   field("value", it.value), field("metrics", it.metrics), field("setup", it.setup))

}  // namespace reins
