#include "control/queue/sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "schema/config/assignment.h"
#include "schema/config/config_file.h"
#include "schema/config/sweep_file.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

struct Sweep {
    std::string key;
    std::vector<SweptValue> values;
};

// Whether the value could be meant as an item of the setting's own list.
bool is_list_item(const std::string& key, const Json& value) {
    if (key == "rewards") return !value.is_array();
    const Setting* setting = find_setting(key);
    return setting != nullptr && !value.is_array() && !setting->accepts(value) &&
           (setting->type == SettingType::StringList || setting->type == SettingType::IntegerList);
}

Sweep parse_sweep(const std::string& text) {
    const size_t equals = text.find('=');
    const std::string key = text.substr(0, equals);
    const auto values =
        equals == std::string::npos ? std::nullopt : parse_swept_list(text.substr(equals + 1));
    if (key.empty() || !values) {
        throw InputError("--sweep", fmt::format("{} is not of the form KEY=[V1,V2].", text),
                         "Write it as in --sweep 'optimizer.lr=[1e-5,3e-5]'.");
    }
    if (values->empty()) throw InputError(key, "The sweep has no values.", "List at least one.");
    for (auto at = values->begin(); at != values->end(); ++at) {
        if (is_list_item(key, at->value)) {
            throw InputError(
                key,
                fmt::format("This setting is a list itself, and the sweep's value {} is not a list.",
                            at->text),
                fmt::format(
                    "Pass one list for each run, as in --sweep '{}=[[A],[A,B]]', or one for all with --set.",
                    key));
        }
        if (std::any_of(values->begin(), at,
                        [&](const SweptValue& other) { return other.value == at->value; }))
            throw InputError(key, fmt::format("The sweep has {} twice.", at->text), "List each value once.");
    }
    return {key, *values};
}

std::vector<Sweep> parse_sweeps(Json base, const std::vector<std::string>& texts,
                                const std::vector<std::string>& assignments) {
    std::set<std::string> keys;
    for (const std::string& assignment : assignments) keys.insert(assignment.substr(0, assignment.find('=')));
    std::vector<Problem> problems;
    const auto parse_all = [&](const std::vector<std::string>& lists) {
        std::vector<Sweep> parsed;
        for (const std::string& text : lists) {
            try {
                parsed.push_back(parse_sweep(text));
            } catch (const InputError& error) {
                problems.insert(problems.end(), error.problems().begin(), error.problems().end());
            }
        }
        return parsed;
    };
    const std::vector<Sweep> of_flags = parse_all(texts);
    for (const Sweep& sweep : of_flags) {
        if (!keys.insert(sweep.key).second)
            problems.push_back(
                {sweep.key, "It is swept, and also has another --set or --sweep.", "Keep one of them."});
        apply_assignment(base, fmt::format("{}={}", sweep.key, sweep.values.front().text));
    }
    const Json in_file = swept_lists(base);
    std::vector<std::string> lists;
    for (const auto& [key, values] : in_file.items())
        lists.push_back(fmt::format("{}={}", key, values.dump()));
    std::vector<Sweep> sweeps = parse_all(lists);
    sweeps.insert(sweeps.end(), of_flags.begin(), of_flags.end());
    double runs = 1;
    std::vector<size_t> sizes;
    for (const Sweep& sweep : sweeps) runs *= static_cast<double>(sizes.emplace_back(sweep.values.size()));
    if (runs > kMaxSweptRuns) {
        problems.push_back({of_flags.empty() ? "" : "--sweep",
                            fmt::format("The lists make {}{:.0f} runs, and one sweep may have {}.",
                                        sizes.size() > 1 ? fmt::format("{} = ", fmt::join(sizes, " × ")) : "",
                                        runs, kMaxSweptRuns),
                            "Shorten them, or add the sweep in parts."});
    }
    if (!problems.empty()) throw InputError(problems);
    return sweeps;
}

// The key's last part, unless another swept key ends in it too.
std::string swept_key_label(const Sweep& sweep, const std::vector<Sweep>& all) {
    const auto last_part = [](const Sweep& some) { return some.key.substr(some.key.rfind('.') + 1); };
    return std::ranges::count(all, last_part(sweep), last_part) == 1 ? last_part(sweep) : sweep.key;
}

// An absolute path is shortened to its last part, unless another value ends in that too.
std::string swept_value_label(const Sweep& sweep, const SweptValue& chosen) {
    const auto text_of = [](const SweptValue& some) {
        std::string text = some.value.is_string() ? some.value.get<std::string>() : some.text;
        std::erase(text, '"');
        return text;
    };
    const auto last_part = [&](const SweptValue& some) {
        return fs::path(text_of(some)).filename().string();
    };
    const bool is_shortened = text_of(chosen).starts_with('/') && !last_part(chosen).empty() &&
                              std::ranges::count(sweep.values, last_part(chosen), last_part) == 1;
    return is_shortened ? last_part(chosen) : text_of(chosen);
}

}  // namespace

std::vector<SweptRun> expand_sweeps(const Json& base, const std::vector<std::string>& sweeps,
                                    const std::vector<std::string>& assignments) {
    const std::vector<Sweep> parsed = parse_sweeps(base, sweeps, assignments);
    std::vector<std::string> labels;
    std::vector<SweptRun> runs = {{"", base}};
    for (const Sweep& sweep : parsed) {
        const std::string& label = labels.emplace_back(swept_key_label(sweep, parsed));
        for (const SweptRun& partial : std::exchange(runs, {})) {
            for (const SweptValue& value : sweep.values) {
                SweptRun& run = runs.emplace_back(partial);
                apply_assignment(run.config, fmt::format("{}={}", sweep.key, value.text));
                if (sweep.key == "name") continue;
                run.values += fmt::format("{}{}={}", run.values.empty() ? "" : "-", label,
                                          swept_value_label(sweep, value));
            }
        }
    }
    const Json base_name = base.value("name", find_setting("name")->default_value);
    for (SweptRun& run : runs) {
        if (!parsed.empty() && base_name.is_string())
            run.sweep = fmt::format("{}: {}", base_name.get<std::string>(), fmt::join(labels, " × "));
        // Preflight refuses a name that is not a string.
        const Json name = run.config.value("name", find_setting("name")->default_value);
        if (name.is_string() && !run.values.empty())
            run.config["name"] = fmt::format("{}-{}", name.get<std::string>(), run.values);
    }
    return runs;
}

}  // namespace reins
