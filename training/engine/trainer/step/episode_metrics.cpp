#include "engine/trainer/step/episode_metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "schema/records/metrics.h"

namespace reins {
namespace {

constexpr double kCallsThatShowABrokenTool = 4;

struct CallTally {
    double calls = 0;
    double failures = 0;
    double exceptions = 0;
    double seconds = 0;

    void add(const Turn& result) {
        ++calls;
        failures += result.failure.empty() ? 0 : 1;
        exceptions += result.failure == "exception" ? 1 : 0;
        seconds += result.seconds;
    }
};

using ToolNames = std::set<std::string>;

ToolNames tool_names(const ToolHost& host) {
    ToolNames names;
    for (const Json& schema : host.description().schemas)
        names.insert(schema.value("function", schema).value("name", ""));
    return names;
}

// The policy chooses the name that it calls, and must not be able to create metrics or warnings.
std::string counted_name(const Turn& result, const ToolNames& known) {
    if (result.message.at("role") != "tool") return "step";
    const Json name = result.message.value("name", Json());
    return name.is_string() && known.contains(name.get<std::string>()) ? name.get<std::string>() : "unknown";
}

bool is_policy_turn(const Turn& turn) {
    return turn.message.at("role") == "assistant";
}

// It has no numbers, so that the supervisor can deduplicate it.
std::string failure_warning(const Experience& sample, const ToolNames& known) {
    const auto fatal = std::ranges::find(sample.turns, sample.failure, &Turn::failure);
    const std::string culprit = fatal != sample.turns.end() && fatal->message.at("role") == "tool"
                                    ? fmt::format("the tool \"{}\"", counted_name(*fatal, known))
                                    : "the environment";
    const bool timed_out = sample.failure == "timeout";
    return fmt::format(
        R"(Some episodes ended because {} {}. They are dropped from training. episode/{} counts them, and their column "{}" has the cause.)",
        culprit, timed_out ? "took longer than environment.timeout_seconds" : "crashed",
        timed_out ? "timeouts" : "crashes", kEpisodeFailureColumn);
}

}  // namespace

void describe_episodes(const std::vector<Experience>& samples, const ToolHost& host, StepMetrics& metrics,
                       std::vector<std::string>& warnings) {
    const ToolNames known = tool_names(host);
    std::map<std::string, CallTally> by_tool;
    for (const std::string& name : known) by_tool[name] = {};
    CallTally all;
    double policy_turns = 0;
    double malformed = 0;
    std::set<std::string> failures;
    for (const Experience& sample : samples) {
        for (const Turn& turn : sample.turns) {
            if (is_policy_turn(turn)) {
                ++policy_turns;
                malformed += turn.failure == "malformed_call" ? 1 : 0;
            } else {
                all.add(turn);
                by_tool[counted_name(turn, known)].add(turn);
            }
        }
        if (!sample.failure.empty()) failures.insert(failure_warning(sample, known));
    }
    warnings.insert(warnings.end(), failures.begin(), failures.end());

    const auto episodes = static_cast<double>(samples.size());
    metrics.set("episode/turns", policy_turns / episodes);
    metrics.set_count("episode/timeouts", std::ranges::count(samples, "timeout", &Experience::failure));
    metrics.set_count("episode/crashes", std::ranges::count(samples, "crash", &Experience::failure));
    metrics.set("tools/calls", all.calls / episodes);
    if (all.calls > 0) metrics.set("tools/failures", all.failures / all.calls);
    metrics.set("tools/malformed", malformed / episodes);
    if (all.calls > 0) metrics.set("tools/seconds", all.seconds / all.calls);
    for (const auto& [name, tally] : by_tool) {
        metrics.set(std::string(kToolCallsPrefix) + name, tally.calls / episodes);
        if (tally.calls == 0) continue;
        if (tally.calls >= kCallsThatShowABrokenTool && tally.exceptions == tally.calls) {
            warnings.push_back(fmt::format(
                R"(In some steps, every call of the tool "{0}" on a rank raised an exception. The samples show the errors as its results: fix the tool in environment.file, or its docstring if the arguments are wrong. {1}{0} has the fraction.)",
                name, kToolFailuresPrefix));
        }
        metrics.set(std::string(kToolFailuresPrefix) + name, tally.failures / tally.calls);
        metrics.set(std::string(kToolSecondsPrefix) + name, tally.seconds / tally.calls);
    }
}

void require_a_working_episode(const std::vector<Experience>& samples) {
    if (std::ranges::any_of(samples, &std::string::empty, &Experience::failure)) return;
    const Experience& first = samples.front();
    throw RewardBroken(fmt::format("All {} episodes of a step failed. The first ended with a {}: {}\n{}",
                                   samples.size(), first.failure, first.failure_cause,
                                   first.failure == "timeout"
                                       ? "Make the environment faster, or raise environment.timeout_seconds."
                                       : "Fix the code in environment.file."));
}

}  // namespace reins
