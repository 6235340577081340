#include "schema/config/eval_sets.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "schema/config/config_file.h"
#include "schema/records/metrics.h"
#include "schema/specs/algorithm_spec.h"

namespace reins {
namespace {

struct SetField {
    std::string_view name;
    std::string_view setting;  // the run setting that it overrides
};

constexpr std::array kSetFields = {SetField{"data", "data.eval"},
                                   SetField{"generation", "generation"},
                                   SetField{"rewards", "rewards"},
                                   SetField{"samples_per_prompt", "eval.samples_per_prompt"},
                                   SetField{"pass_reward", "eval.pass_reward"},
                                   SetField{"prompt_column", "data.prompt_column"},
                                   SetField{"extra_columns", "data.extra_columns"},
                                   SetField{"template", "data.template"},
                                   SetField{"format", "data.format"},
                                   SetField{"encoding", "data.encoding"},
                                   SetField{"delimiter", "data.delimiter"},
                                   SetField{"header", "data.header"},
                                   SetField{"quotes", "data.quotes"}};

bool is_within(std::string_view key, std::string_view section) {
    return key.starts_with(section) &&
           (key.size() == section.size() || key[section.size()] == '.' || key[section.size()] == '[');
}

// Unlike in a JSON merge patch, null is an ordinary value.
void merge_settings(Json& into, const Json& own) {
    if (!into.is_object() || !own.is_object()) {
        into = own;
        return;
    }
    for (const auto& [name, value] : own.items()) merge_settings(into[name], value);
}

// Validates an eval set by resolving its settings as if they were a run's.
class SetResolver {
public:
    SetResolver(const Json& document, std::string prefix, std::vector<Problem>& problems)
        : document_(document), prefix_(std::move(prefix)), problems_(problems) {}

    Json resolve(const Json& given) {
        if (given.value("data", Json()).is_null())
            problems_.push_back({prefix_ + "data", "The eval set has no data.", "Set it to a file path."});
        Json set = Json::object();
        for (const auto& [name, value] : given.items()) {
            const auto* field = std::ranges::find(kSetFields, name, &SetField::name);
            if (field == kSetFields.end()) {
                refuse_unknown(name);
            } else if (name == "generation") {
                if (Json own = resolve_generation(*field, value); !own.empty()) set[name] = std::move(own);
            } else if (name == "rewards") {
                if (Json own = resolve_set_rewards(*field, value); !own.empty()) set[name] = std::move(own);
            } else if (const std::optional<Json> own = resolve_field(*field, value, algorithm())) {
                set[name] = *own;
            }
        }
        return set;
    }

private:
    const Json& algorithm() const { return document_.at("algorithm").at("name"); }

    void refuse_unknown(const std::string& name) {
        const std::vector<std::string> names = eval_set_fields();
        const std::string closest = nearest(name, names);
        problems_.push_back({prefix_ + name, "An eval set has no such setting.",
                             document_.value("generation", Json()).contains(name)
                                 ? fmt::format("Did you mean {}generation.{}?", prefix_, name)
                             : closest.empty() ? fmt::format("The keys here are: {}.", fmt::join(names, ", "))
                                               : fmt::format("Did you mean {}{}?", prefix_, closest)});
    }

    // Empty if the algorithm does not use the field.
    std::optional<Json> resolve_field(const SetField& field, const Json& value, const Json& algorithm_name) {
        const std::string setting(field.setting);
        Json probe = {{"algorithm", {{"name", algorithm_name}}},
                      {"environment", document_.value("environment", Json())}};
        set_value(probe, setting, value);
        const ResolvedConfig resolved = resolve_config(probe);
        for (Problem problem : resolved.problems) {
            const auto is_already_reported = [&](const Problem& known) {
                return describe(known) == describe(problem);
            };
            if (!is_within(problem.key, setting) ||
                (setting == "generation" && std::ranges::any_of(problems_, is_already_reported)))
                continue;
            problem.key.replace(0, setting.size(), prefix_ + std::string(field.name));
            problem.assignments.clear();  // they name the run's settings
            problems_.push_back(std::move(problem));
        }
        const Json* own = find_value(resolved.document, setting);
        return own != nullptr ? std::optional(*own) : std::nullopt;
    }

    Json resolve_generation(const SetField& field, const Json& given) {
        Json own = Json::object();
        if (given.is_null()) return own;
        if (given.contains("cache_tokens")) {
            problems_.push_back({prefix_ + "generation.cache_tokens",
                                 "All of a run's rollouts share one KV cache.",
                                 "Remove it, and set generation.cache_tokens."});
        }
        Json merged = document_.value("generation", Json::object());
        merge_settings(merged, given);
        const std::optional<Json> resolved = resolve_field(field, merged, algorithm());
        for (const auto& entry : given.items()) {
            if (resolved && resolved->contains(entry.key())) own[entry.key()] = resolved->at(entry.key());
        }
        return own;
    }

    Json resolve_set_rewards(const SetField& field, const Json& given) {
        if (given.is_null()) return given;
        if (!algorithm_spec(algorithm().get<std::string>()).generates()) {
            problems_.push_back({prefix_ + "rewards",
                                 "A reward model generates nothing that rewards could score.",
                                 "Remove the rewards, and use a file of pairs as the set's data."});
            return {};
        }
        // Resolved as for the default algorithm, since an offline algorithm would ignore the rewards.
        return resolve_field(field, given, default_algorithm().name).value_or(Json());
    }

    const Json& document_;
    std::string prefix_;
    std::vector<Problem>& problems_;
};

bool is_set_name(const std::string& name) {
    return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
        return c >= 0x80 || std::isalnum(c) != 0 || c == '_' || c == '-';
    });
}

}  // namespace

std::vector<std::string> eval_set_fields() {
    std::vector<std::string> names(kSetFields.size());
    std::ranges::transform(kSetFields, names.begin(), &SetField::name);
    return names;
}

std::string run_key_for(const std::string& key) {
    if (!key.starts_with(kEvalSetPrefix)) return key;
    const size_t dot = key.find('.', kEvalSetPrefix.size());
    const std::string own = dot == std::string::npos ? "data" : key.substr(dot + 1);
    for (const auto& [name, setting] : kSetFields) {
        if (is_within(own, name)) return std::string(setting) + own.substr(name.size());
    }
    return key;
}

std::string eval_set_key_for(const Json& document, const std::string& name, const std::string& key) {
    for (const auto& [field, setting] : kSetFields) {
        if (!is_within(key, setting)) continue;
        std::string own = fmt::format("{}{}.{}{}", kEvalSetPrefix, name, field, key.substr(setting.size()));
        if (find_value(document, own) != nullptr) return own;
    }
    return key;
}

Json resolve_eval_sets(const Json& document, std::vector<Problem>& problems) {
    Json sets = Json::object();
    for (const auto& [name, given] : document.at("eval").at("sets").items()) {
        const std::string key = std::string(kEvalSetPrefix) + name;
        if (given.is_null()) continue;  // how --set removes a set
        if (!is_set_name(name)) {
            problems.push_back({key, "An eval set's name becomes part of a metric name.",
                                "Use only letters, digits, - and _."});
        } else if (is_metric_group(name)) {
            problems.push_back({key, fmt::format("The metrics named eval/{}/... are taken.", name),
                                "Rename this eval set."});
        } else if (!given.is_string() && !given.is_structured()) {
            problems.push_back({key, "An eval set must be a file path or an object of settings.",
                                R"(Write it as in {"data": "hard.jsonl", "samples_per_prompt": 8}.)"});
        } else {
            sets[name] = SetResolver(document, key + ".", problems)
                             .resolve(given.is_object() ? given : Json{{"data", given}});
        }
    }
    return sets;
}

Json with_eval_set(Json document, const Json& set) {
    document["eval"]["sets"] = Json::object();
    document["data"]["eval"] = nullptr;
    document["data"]["holdout"] = 0.0;
    for (const auto& [name, value] : set.items()) {
        if (name == "generation") {
            document[name].update(value);
        } else {
            set_value(document, std::string(std::ranges::find(kSetFields, name, &SetField::name)->setting),
                      value);
        }
    }
    return document;
}

}  // namespace reins
