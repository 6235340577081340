#include "control/explain/recorded_step.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <optional>

#include "base/json/json_limits.h"
#include "base/problem.h"
#include "schema/config/config.h"

namespace reins {
namespace {

// Empty for a damaged line.
std::optional<int> step_of_line(const std::string& line) {
    const Json record = json_or_discarded(line);
    const auto step = record.find("step");
    return step != record.end() && step->is_number_integer() ? std::optional(step->get<int>()) : std::nullopt;
}

// Moves to the first line that starts at or after `offset`.
void seek_line(std::ifstream& file, int64_t offset) {
    file.clear();
    file.seekg(std::max<int64_t>(0, offset - 1));
    if (offset > 0) file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
}

RecordedSample replayed_sample(const Json& line, const SampleRecord& record, const Config& config) {
    RecordedSample sample{.id = record.id, .row = record.row, .reward = record.reward.value_or(NAN)};
    if (config.algorithm.spec().is_offline()) {
        sample.prompt = record.prompt;
        sample.response = record.response;
        return sample;
    }
    const Json& tokens = line.at("tokens");
    if (tokens.is_null()) {
        throw InputError("samples.token_share",
                         fmt::format("The replay needs the tokens of the sample {}, which were not recorded: "
                                     "this setting was {:g} in step {}.",
                                     record.id, config.token_share, record.step),
                         "Fork the run before that step with samples.token_share 1, and explain the fork.");
    }
    tokens.at("prompt_ids").get_to(sample.prompt_ids);
    tokens.at("ids").get_to(sample.ids);
    sample.mask = tokens.value("mask", std::vector<int32_t>(sample.ids.size(), 1));
    sample.truncated = is_truncated(record.finish, record.turns);
    for (const RewardConfig& reward : config.rewards) {
        const auto found = std::ranges::find_if(
            record.rewards, [&](const auto& named) { return named.first == reward.name; });
        sample.rewards.push_back(found == record.rewards.end() ? NAN : found->second.value_or(NAN));
    }
    return sample;
}

int64_t expected_samples(const Config& config, const StepMetrics& metrics) {
    const AlgorithmSpec& spec = config.algorithm.spec();
    if (spec.is_offline()) return int64_t{config.batch.prompts} * (spec.reads_pairs() ? 2 : 1);
    const int64_t groups = config.batch.prompts + std::llround(metrics.get("group/resampled").value_or(0));
    return groups * config.batch.samples_per_prompt * config.generation.passes();
}

}  // namespace

// The lines are in the order of their steps, so a binary search finds the first.
std::vector<std::string> lines_of_step(const RunFolder& run, Stream stream, int step) {
    std::ifstream file(run.stream(stream), std::ios::binary | std::ios::ate);
    std::string line;
    const auto next_step = [&]() -> std::optional<int> {
        while (std::getline(file, line) && !file.eof()) {
            if (const std::optional<int> found = step_of_line(line)) return found;
        }
        return std::nullopt;
    };
    int64_t low = 0;
    for (int64_t high = file.tellg(); low < high;) {
        const int64_t middle = low + (high - low) / 2;
        seek_line(file, middle);
        if (next_step().value_or(step) < step) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    std::vector<std::string> lines;
    for (seek_line(file, low); next_step() == step;) lines.push_back(line);
    return lines;
}

StepMetrics recorded_metrics(const RunFolder& run, int step) {
    const std::vector<std::string> lines = lines_of_step(run, Stream::Metrics, step);
    if (!lines.empty()) return metrics_from_json(Json::parse(lines.front()));
    const int last = step_of_line(last_lines(run.stream(Stream::Metrics), 1)).value_or(0);
    throw InputError("--step", fmt::format("The run has no record of step {}.", step),
                     last == 0     ? "Wait until it has trained a step."
                     : last < step ? fmt::format("Choose a step from 1 to {}.", last)
                                   : "Restore metrics.jsonl.");
}

ReplayStep recorded_step(const RunFolder& run, const StepMetrics& metrics, Json config) {
    const Config typed = typed_config(config);
    ReplayStep recorded{std::move(config), metrics.get("kl/coef").value_or(0)};
    const auto damaged = [&](const std::string& cause) {
        return InputError("", fmt::format("Step {} cannot be replayed, since {}.", metrics.step(), cause),
                          "Restore samples.jsonl, or choose a step after the next checkpoint.");
    };
    try {
        for (const std::string& text : lines_of_step(run, Stream::Samples, metrics.step())) {
            const Json line = Json::parse(text);
            if (const SampleRecord record = sample_from_json(line); record.split == "train")
                recorded.samples.push_back(replayed_sample(line, record, typed));
        }
    } catch (const Json::exception& error) {
        throw damaged("in one of its samples, " + parse_failure(error));
    }
    if (const int64_t expected = expected_samples(typed, metrics); std::ssize(recorded.samples) != expected)
        throw damaged(fmt::format("it has {} recorded training samples instead of {}",
                                  recorded.samples.size(), expected));
    return recorded;
}

}  // namespace reins
