#include "rank/rollout.h"

#include <c10/core/GradMode.h>

#include <numeric>

#include "contract/pulse.h"
#include "generation/generate.h"
#include "rank/scoring.h"
#include "rank/stopwatch.h"

namespace reins {
namespace {

// One pass over this rank's share.
struct PassResult {
    std::vector<Prompt> prompts;
    std::vector<Generation> generations;
    std::vector<std::string> responses;
};

// A held-out prompt keeps its choices and its limit, so that evaluations can be compared.
uint64_t shape_step(const RolloutPlan& plan) {
    return plan.split == Split::Train ? plan.step : 0;
}

Prompt must_fit(std::optional<Prompt> prompt, const UsableRow& row) {
    if (prompt) return std::move(*prompt);
    throw std::runtime_error(c10::str("The templates leave the prompt of line ", row.row.line,
                                      " no room. Shorten them, or raise data.max_prompt_tokens."));
}

std::vector<Prompt> first_prompts(const RolloutPlan& plan, Share share, const Config& config,
                                  const PromptMaker& maker) {
    std::vector<Prompt> prompts;
    for (int64_t index = share.begin; index < share.end; ++index) {
        const uint64_t group = index / plan.samples_per_prompt;
        const PromptChoices choices = draw_choices(
            config.data, {config.seed, static_cast<uint64_t>(plan.split), shape_step(plan), group},
            plan.split == Split::Eval ? std::optional(group) : std::nullopt);
        prompts.push_back(must_fit(maker.first_pass(plan.rows[group]->row, choices), *plan.rows[group]));
    }
    return prompts;
}

PassResult generate_pass(std::vector<Prompt> prompts, int pass, const RolloutPlan& plan, Share share,
                         const Config& config, const Actors& actors) {
    const auto split = static_cast<uint64_t>(plan.split);
    const int longest = config.generation.longest_response(pass);
    const int shortest = std::min(longest, config.generation.random_limit_from.value_or(longest));
    std::vector<GenerationRequest> requests;
    for (const Prompt& prompt : prompts) {
        const uint64_t index = share.begin + requests.size();
        const int64_t limit = Random(Draw::LengthLimit, {config.seed, split, shape_step(plan), index})
                                  .between(shortest, longest);
        requests.push_back({prompt.tokens, static_cast<int>(limit),
                            Random(Draw::Token, {config.seed, split, static_cast<uint64_t>(plan.step), index,
                                                 static_cast<uint64_t>(pass)})
                                .next()});
    }

    PassResult result{std::move(prompts)};
    const size_t rows = config.batch.micro.value_or(kAutoGenerationRows);
    for (size_t start = 0; start < requests.size(); start += rows) {
        const auto batch = std::span(requests).subspan(start, std::min(rows, requests.size() - start));
        for (Generation& generation : generate(actors.policy, actors.tokenizer, config.generation, batch)) {
            // A chat's response is a text of its own. A plain prompt's goes on from it, space and all.
            const bool is_chat = result.prompts[result.responses.size()].is_chat;
            result.responses.push_back(is_chat ? actors.tokenizer.decode(generation.tokens)
                                               : actors.tokenizer.decode_continuation(generation.tokens));
            result.generations.push_back(std::move(generation));
        }
    }
    return result;
}

std::vector<PassResult> generate_passes(const RolloutPlan& plan, Share share, const Config& config,
                                        const PromptMaker& maker, const Actors& actors) {
    std::vector<PassResult> passes = {
        generate_pass(first_prompts(plan, share, config, maker), 0, plan, share, config, actors)};
    if (!config.generation.second_pass) return passes;

    std::vector<Prompt> prompts;
    for (int64_t i = 0; i < share.size(); ++i) {
        prompts.push_back(must_fit(maker.second_pass(passes[0].prompts[i], passes[0].responses[i]),
                                   *plan.rows[(share.begin + i) / plan.samples_per_prompt]));
    }
    passes.push_back(generate_pass(std::move(prompts), 1, plan, share, config, actors));
    for (int64_t i = 0; i < share.size(); ++i) {
        Json& columns = passes[0].prompts[i].columns;
        columns[kPassPromptColumns[1]] = passes[1].prompts[i].own_words();
        columns[kPassResponseColumns[1]] = passes[1].responses[i];
    }
    return passes;
}

void add_samples(std::vector<PassResult> passes, const RolloutPlan& plan, Share share, const Config& config,
                 int rank, std::vector<Experience>& samples, std::vector<SampleRecord>& records) {
    constexpr std::array finishes = {"end", "stop", "length"};
    const std::string split = plan.split == Split::Train ? "train" : "eval";
    for (int64_t i = 0; i < share.size(); ++i) {
        const int64_t group = (share.begin + i) / plan.samples_per_prompt;
        for (int pass = 0; pass < std::ssize(passes); ++pass) {
            Prompt& prompt = passes[pass].prompts[i];
            Generation& generation = passes[pass].generations[i];
            records.push_back(
                {.id = c10::str(split, "-", plan.step, "-", share.begin + i, pass > 0 ? "-2" : ""),
                 .step = plan.step,
                 .split = split,
                 .rank = rank,
                 .row = plan.rows[group]->index,
                 .group = static_cast<int>(group),
                 .pass = pass,
                 .columns = std::move(prompt.columns),
                 .prompt = std::move(prompt.text),
                 .response = std::move(passes[pass].responses[i]),
                 .finish = finishes.at(static_cast<size_t>(generation.finish))});
            samples.push_back({.prompt = std::move(prompt.tokens),
                               .response = std::move(generation.tokens),
                               .cut_off = generation.finish == Finish::Length,
                               .prompt_cut = prompt.cut,
                               .trained = config.generation.trains(pass),
                               .sampler_logprobs = std::move(generation.logprobs)});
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

std::string RolloutResult::record_lines(const std::vector<RewardConfig>& rewards) const {
    const auto if_finite = [](double value) {
        return std::isfinite(value) ? std::optional(value) : std::nullopt;
    };
    std::string lines;
    for (int64_t i = 0; i < mine.size(); ++i) {
        const Experience& sample = all.samples[mine.begin + i];
        SampleRecord record = records[i];
        const Scores scores =
            sample.scores.value_or(Scores{.each = std::vector<double>(rewards.size(), NAN)});
        record.reward = if_finite(scores.total);
        for (size_t r = 0; r < rewards.size(); ++r)
            record.rewards.emplace_back(rewards[r].name, if_finite(scores.each[r]));
        record.columns.update(scores.columns);
        record.kl = sample.kl();
        if (!sample.advantages.empty()) {
            record.advantage = std::accumulate(sample.advantages.begin(), sample.advantages.end(), 0.0) /
                               static_cast<double>(sample.advantages.size());
        }
        record.tokens = token_record(sample);
        lines += to_line(to_json(record));
    }
    return lines;
}

RolloutResult roll_out(const RolloutPlan& plan, const Config& config, const PromptMaker& maker,
                       Actors& actors, Collectives& collectives) {
    const auto enter = [&](const char* phase) {
        pulse::enter_phase(plan.split == Split::Train ? phase : "evaluate");
    };
    const Share share = collectives.share_of(std::ssize(plan.rows) * plan.samples_per_prompt);
    const int passes = config.generation.passes();
    RolloutResult result{.mine = {share.begin * passes, share.end * passes}};
    Experiences own;
    Stopwatch stopwatch;

    enter("generate");
    if (!config.devices.gathers_by_layer) actors.lockstep->hold(actors.policy);
    add_samples(generate_passes(plan, share, config, maker, actors), plan, share, config, collectives.rank(),
                own.samples, result.records);
    actors.lockstep->finish();
    own.seconds["time/generate"] = stopwatch.lap();

    enter("reward");
    {
        const Offload::Visit visit(actors.offloaded_rewards);
        score_share(result.records, std::ssize(plan.rows), plan.samples_per_prompt, config.generation,
                    actors.rewards, collectives, own);
        actors.lockstep->finish();
    }
    own.seconds["time/reward"] = stopwatch.lap();

    enter("reference");
    {
        const Offload::Visit visit(actors.offloaded_reference);
        add_logprobs(own.samples, config, actors);
        actors.lockstep->finish();
    }
    own.seconds["time/reference"] = stopwatch.lap();

    result.all = merge_serialized(collectives.all_gather(serialize(own), "samples"));
    result.warnings = hand_out_scores(result.all, config, plan.samples_per_prompt);
    return result;
}

}  // namespace reins
