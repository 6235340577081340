#include "engine/trainer/step/rollout.h"

#include <ATen/ops/cat.h>
#include <c10/core/GradMode.h>

#include <numeric>

#include "engine/trainer/step/scoring.h"
#include "engine/trainer/step/stopwatch.h"
#include "engine/trainer/step/token_share.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// One pass over this rank's share.
struct PassResult {
    std::vector<Prompt> prompts;
    std::vector<Generation> generations;
    std::vector<std::string> responses;
    std::vector<int> limits;
};

PassResult generate_pass(std::vector<Prompt> prompts, int pass, const RolloutPlan& plan, Share share,
                         const Config& config, const Actors& actors) {
    const auto split = static_cast<uint64_t>(plan.occasion.split);
    const int longest = config.generation.longest_response(pass);
    const int shortest = std::min(longest, config.generation.random_limit_from.value_or(longest));
    std::vector<GenerationRequest> requests;
    for (const Prompt& prompt : prompts) {
        const uint64_t index = plan.index_of(share.begin + std::ssize(requests));
        const int64_t limit =
            Random(Draw::LengthLimit, {config.seed, split, plan.occasion.shape_step(), index})
                .between(shortest, longest);
        requests.push_back(
            {prompt.tokens, static_cast<int>(limit),
             Random(Draw::Token, {config.seed, split, static_cast<uint64_t>(plan.occasion.step), index,
                                  static_cast<uint64_t>(pass)})
                 .next()});
    }

    PassResult result{std::move(prompts)};
    for (const GenerationRequest& request : requests) result.limits.push_back(request.limit);
    result.generations = generate(*actors.engine, std::move(requests), config.generation);
    for (size_t i = 0; i < result.generations.size(); ++i) {
        // A chat's response is a text of its own. A plain prompt's goes on from it, space and all.
        const Tokens& tokens = result.generations[i].tokens;
        result.responses.push_back(result.prompts[i].is_chat ? actors.tokenizer.decode(tokens)
                                                             : actors.tokenizer.decode_continuation(tokens));
    }
    return result;
}

std::vector<PassResult> generate_passes(const RolloutPlan& plan, Share share, const Config& config,
                                        const Actors& actors) {
    const auto place_of = [&](int64_t own) { return (share.begin + own) / plan.samples_per_prompt; };
    std::vector<Prompt> prompts;
    for (int64_t i = 0; i < share.size(); ++i)
        prompts.push_back(i > 0 && place_of(i) == place_of(i - 1) ? prompts.back()
                                                                  : plan.first_prompt(place_of(i)));
    std::vector<PassResult> passes = {
        generate_pass(std::exchange(prompts, {}), 0, plan, share, config, actors)};
    if (!config.generation.second_pass) return passes;

    for (int64_t i = 0; i < share.size(); ++i)
        prompts.push_back(plan.second_prompt(place_of(i), passes[0].prompts[i], passes[0].responses[i]));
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
    const Occasion& occasion = plan.occasion;
    for (int64_t i = 0; i < share.size(); ++i) {
        const RolloutPlan::Group& group = plan.groups[(share.begin + i) / plan.samples_per_prompt];
        for (int pass = 0; pass < std::ssize(passes); ++pass) {
            Prompt& prompt = passes[pass].prompts[i];
            Generation& generation = passes[pass].generations[i];
            records.push_back({.id = occasion.id(plan.index_of(share.begin + i)) + (pass > 0 ? "-2" : ""),
                               .step = occasion.step,
                               .split = occasion.split_name(),
                               .rank = rank,
                               .row = group.row,
                               .group = group.number,
                               .pass = pass,
                               .columns = std::move(prompt.columns),
                               .prompt = std::move(prompt.text),
                               .response = std::move(passes[pass].responses[i]),
                               .finish = name_of(generation.finish),
                               .set = occasion.set});
            samples.push_back({.prompt = std::move(prompt.tokens),
                               .response = std::move(generation.tokens),
                               .cut_off = generation.finish == Finish::Length,
                               .prompt_cut = prompt.cut,
                               .trained = config.generation.trains(pass),
                               .group = group.number,
                               .pass = pass,
                               .limit = passes[pass].limits[i],
                               .was_preempted = generation.was_preempted,
                               .sampler_logprobs = generation.logprobs,
                               .logprobs = std::move(generation.logprobs),
                               .entropy = std::move(generation.entropy),
                               .values = std::move(generation.values)});
        }
    }
}

// In bfloat16, most backends round a token's log-probability differently in a packed pass than while
// decoding. And until the first update, policy and reference get the same passes, so that the KL is exactly
// 0.
bool sampler_figures_serve(const Actors& actors) {
    const Placement& placement = actors.policy.placement;
    return actors.has_learned && (placement.matrix_type == at::kFloat ||
                                  placement.backend().is_batch_invariant(placement.matrix_type));
}

void add_logprobs(std::vector<Experience>& samples, const Config& config, const Actors& actors,
                  bool with_critic) {
    const c10::NoGradGuard no_gradient;
    std::vector<Exchange> exchanges;
    exchanges.reserve(samples.size());
    for (const Experience& sample : samples) exchanges.push_back({sample.prompt, sample.response});
    struct PerToken {
        Segment pass;
        at::Tensor values;
        std::vector<float> Experience::*field;
    };
    std::vector<PerToken> results;
    const std::vector<Segment> passes = forward_passes(actors.policy, exchanges, config.batch.micro);
    const auto batch = [&](Segment pass) { return std::span(exchanges).subspan(pass.start, pass.length); };
    const double temperature = config.generation.temperature;
    // Model by model, since full sharding gathers the embeddings and the head at every change of model.
    if (!sampler_figures_serve(actors)) {
        for (const Segment pass : passes) {
            const ResponseScores scores =
                score_responses(actors.policy, actors.values(), batch(pass), temperature);
            results.push_back({pass, scores.logprobs, &Experience::logprobs});
            results.push_back({pass, scores.entropy, &Experience::entropy});
            if (scores.values.defined()) results.push_back({pass, scores.values, &Experience::values});
        }
    }
    if (actors.reference) {
        for (const Segment pass : passes) {
            results.push_back({pass,
                               score_responses(*actors.reference, nullptr, batch(pass), temperature).logprobs,
                               &Experience::reference_logprobs});
        }
    }
    if (with_critic) {
        for (const Segment pass : passes)
            results.push_back({pass, critic_values(*actors.critic, batch(pass)), &Experience::values});
    }
    // Only now, so that a GPU does not wait for the host between passes.
    if (results.empty()) return;
    std::vector<at::Tensor> all(results.size());
    std::ranges::transform(results, all.begin(), &PerToken::values);
    const std::vector<float> values = to_floats(at::cat(all));
    auto next = values.begin();
    for (const auto& [pass, per_token, field] : results) {
        for (Experience& sample : std::span(samples).subspan(pass.start, pass.length)) {
            (sample.*field).assign(next, next + std::ssize(sample.response));
            next += std::ssize(sample.response);
        }
    }
}

}  // namespace

std::string RolloutResult::record_lines(std::span<const Experience> samples, const Config& config) const {
    const std::vector<RewardConfig>& rewards = config.rewards;
    const auto if_finite = [](double value) {
        return std::isfinite(value) ? std::optional(value) : std::nullopt;
    };
    std::string lines;
    for (int64_t i = 0; i < mine.size(); ++i) {
        const Experience& sample = samples[mine.begin + i];
        SampleRecord record = records[i];
        const Scores scores =
            sample.scores.value_or(Scores{.each = std::vector<double>(rewards.size(), NAN)});
        record.reward = if_finite(scores.total);
        for (size_t r = 0; r < rewards.size(); ++r)
            record.rewards.emplace_back(rewards[r].name, if_finite(scores.each[r]));
        record.columns.update(scores.columns);
        if (!sample.reference_logprobs.empty()) record.kl = sample.kl();
        if (!sample.advantages.empty()) {
            record.advantage = std::accumulate(sample.advantages.begin(), sample.advantages.end(), 0.0) /
                               static_cast<double>(sample.advantages.size());
        }
        record.length = sample.response.size();
        record.tokens = keeps_token_figures(record, config) ? token_record(sample) : Json();
        lines += to_line(to_json(record));
    }
    return lines;
}

RolloutResult roll_out(const RolloutPlan& plan, const Config& config, Actors& actors,
                       Collectives& collectives) {
    const auto enter = [&](const char* phase) {
        pulse::enter_phase(plan.occasion.split == Split::Train ? phase : "evaluate");
    };
    const Share share = collectives.share_of(plan.samples());
    const int passes = config.generation.passes();
    RolloutResult result{.mine = {share.begin * passes, share.end * passes}};
    Experiences own;
    Stopwatch stopwatch;

    enter("generate");
    if (!config.devices.gathers_by_layer) actors.lockstep->hold(actors.policy);
    actors.engine->take_weights(actors.policy, actors.values());
    add_samples(generate_passes(plan, share, config, actors), plan, share, config, collectives.rank(),
                own.samples, result.records);
    actors.lockstep->finish();
    own.seconds["time/generate"] = stopwatch.lap();

    std::future<void> remote_scores;
    if (!config.rewards.empty()) {
        enter("reward");
        const Offload::Visit visit(actors.offloaded_rewards);
        const std::string& set = plan.occasion.set;
        remote_scores =
            score_share(result.records, plan, config.generation, actors.tokenizer,
                        actors.rewards.at(actors.rewards.contains(set) ? set : ""), collectives, own);
        actors.lockstep->finish();
    }
    own.seconds["time/reward"] = stopwatch.lap();

    enter("reference");
    {
        const Offload::Visit visit(actors.offloaded_reference);
        // A named set may have longer texts than the critic reads.
        add_logprobs(own.samples, config, actors, actors.critic && plan.occasion.set.empty());
        actors.lockstep->finish();
    }
    own.seconds["time/reference"] = stopwatch.lap();
    if (remote_scores.valid()) {
        enter("reward");
        remote_scores.get();
        own.seconds["time/reward"] += stopwatch.lap();
    }

    result.all = merge_serialized(collectives.all_gather(serialize(own), "samples"));
    if (!config.rewards.empty()) hand_out_scores(result.all, config.generation);
    return result;
}

}  // namespace reins
