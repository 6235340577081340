#include "rank/rollout.h"

#include <c10/core/GradMode.h>

#include <numeric>

#include "contract/pulse.h"
#include "generation/generate.h"
#include "rank/stopwatch.h"

namespace reins {
namespace {

// Fills in the records' identity and prompt, and returns what to generate.
std::vector<GenerationRequest> plan_requests(const RolloutPlan& plan, const Config& config,
                                             const Tokenizer& tokenizer, int rank, RolloutResult& result) {
    const std::string split_name = plan.split == Split::Train ? "train" : "eval";
    const auto split = static_cast<uint64_t>(plan.split);
    const auto step = static_cast<uint64_t>(plan.step);
    // A held-out prompt keeps its cut and its limit, so that evaluations can be compared.
    const uint64_t shape_step = plan.split == Split::Train ? step : 0;
    const GenerationConfig& generation = config.generation;

    std::vector<GenerationRequest> requests;
    for (uint64_t index = result.mine.begin; index < static_cast<uint64_t>(result.mine.end); ++index) {
        const uint64_t group = index / plan.samples_per_prompt;
        Prompt prompt = cut_prompt(plan.prompts[group], config.data, tokenizer,
                                   Random(Draw::PromptCut, {config.seed, split, shape_step, group}));
        const SampleRecord& record =
            result.records.emplace_back(SampleRecord{.id = c10::str(split_name, "-", step, "-", index),
                                                     .step = plan.step,
                                                     .split = split_name,
                                                     .rank = rank,
                                                     .row = prompt.row,
                                                     .group = static_cast<int>(group),
                                                     .columns = std::move(prompt.columns),
                                                     .prompt = std::move(prompt.text)});
        const int64_t limit = Random(Draw::LengthLimit, {config.seed, split, shape_step, index})
                                  .between(generation.random_limit_from.value_or(generation.max_new_tokens),
                                           generation.max_new_tokens);
        requests.push_back(
            {std::move(prompt.tokens), static_cast<int>(limit),
             Random(Draw::Token, {config.seed, split, step, index, static_cast<uint64_t>(record.pass)})
                 .next()});
    }
    return requests;
}

std::vector<Experience> generate_samples(std::span<const GenerationRequest> requests, const Config& config,
                                         const Actors& actors, std::vector<SampleRecord>& records) {
    constexpr std::array finishes = {"end", "stop", "length"};
    const size_t rows = config.batch.micro.value_or(kAutoGenerationRows);
    std::vector<Experience> samples;
    while (samples.size() < requests.size()) {
        const auto batch = requests.subspan(samples.size(), std::min(rows, requests.size() - samples.size()));
        for (Generation& generation : generate(actors.policy, actors.tokenizer, config.generation, batch)) {
            const size_t index = samples.size();
            records[index].response = actors.tokenizer.decode(generation.tokens);
            records[index].finish = finishes.at(static_cast<size_t>(generation.finish));
            samples.push_back({.prompt = requests[index].prompt,
                               .response = std::move(generation.tokens),
                               .cut_off = generation.finish == Finish::Length,
                               .sampler_logprobs = std::move(generation.logprobs)});
        }
    }
    return samples;
}

// The rewards see exactly the text that is recorded.
void add_rewards(std::vector<Experience>& samples, const Config& config, RewardSet& rewards,
                 std::vector<SampleRecord>& records) {
    std::vector<RewardInput> inputs;
    inputs.reserve(records.size());
    for (const SampleRecord& record : records)
        inputs.push_back({record.prompt, record.response, record.columns});
    const auto if_finite = [](double value) {
        return std::isfinite(value) ? std::optional(value) : std::nullopt;
    };
    const std::vector<Scores> scores = rewards.score(inputs);
    for (size_t i = 0; i < samples.size(); ++i) {
        samples[i].reward = scores[i].total;
        samples[i].rewards = scores[i].each;
        samples[i].texts_cut = scores[i].texts_cut;
        records[i].reward = if_finite(scores[i].total);
        for (size_t r = 0; r < config.rewards.size(); ++r) {
            records[i].rewards.emplace_back(config.rewards[r].name, if_finite(scores[i].each[r]));
        }
    }
}

// Policy and reference get the same passes, so equal weights give a KL of exactly 0 in any precision.
void add_logprobs(std::vector<Experience>& samples, const Config& config, const Actors& actors) {
    const c10::NoGradGuard no_gradient;
    std::vector<Exchange> exchanges;
    exchanges.reserve(samples.size());
    for (const Experience& sample : samples) exchanges.push_back({sample.prompt, sample.response});
    for (const Segment& pass : forward_passes(exchanges, config.batch.micro)) {
        const auto hand_out = [&](const at::Tensor& per_token, std::vector<float> Experience::*field) {
            if (!per_token.defined()) return;
            const std::vector<float> values = to_floats(per_token);
            auto next = values.begin();
            for (Experience& sample : std::span(samples).subspan(pass.start, pass.length)) {
                (sample.*field).assign(next, next + std::ssize(sample.response));
                next += std::ssize(sample.response);
            }
        };
        const auto batch = std::span(exchanges).subspan(pass.start, pass.length);
        const double temperature = config.generation.temperature;
        const ResponseScores scores = score_responses(actors.policy, actors.values(), batch, temperature);
        hand_out(scores.logprobs, &Experience::logprobs);
        hand_out(scores.entropy, &Experience::entropy);
        hand_out(scores.values, &Experience::values);
        hand_out(score_responses(actors.reference, nullptr, batch, temperature).logprobs,
                 &Experience::reference_logprobs);
    }
}

}  // namespace

std::vector<std::string> RolloutResult::record_lines() const {
    std::vector<std::string> lines;
    for (int64_t i = 0; i < mine.size(); ++i) {
        const Experience& sample = all.samples[mine.begin + i];
        SampleRecord record = records[i];
        record.kl = sample.kl();
        if (!sample.advantages.empty()) {
            record.advantage = std::accumulate(sample.advantages.begin(), sample.advantages.end(), 0.0) /
                               static_cast<double>(sample.advantages.size());
        }
        record.tokens = token_record(sample);
        lines.push_back(to_line(to_json(record)));
    }
    return lines;
}

RolloutResult roll_out(const RolloutPlan& plan, const Config& config, Actors& actors,
                       Collectives& collectives) {
    const auto enter = [&](const char* phase) {
        pulse::enter_phase(plan.split == Split::Train ? phase : "evaluate");
    };
    RolloutResult result{.mine = collectives.share_of(std::ssize(plan.prompts) * plan.samples_per_prompt)};
    Experiences own;
    Stopwatch stopwatch;

    enter("generate");
    const auto requests = plan_requests(plan, config, actors.tokenizer, collectives.rank(), result);
    own.samples = generate_samples(requests, config, actors, result.records);
    own.seconds["time/generate"] = stopwatch.lap();

    enter("reward");
    add_rewards(own.samples, config, actors.rewards, result.records);
    own.seconds["time/reward"] = stopwatch.lap();

    enter("reference");
    add_logprobs(own.samples, config, actors);
    own.seconds["time/reference"] = stopwatch.lap();

    result.all = merge_serialized(collectives.all_gather(serialize(own), "samples"));
    return result;
}

}  // namespace reins
