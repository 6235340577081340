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

// One turn of this rank's slice.
struct TurnResult {
    std::vector<Prompt> prompts;
    std::vector<Generation> generations;
    std::vector<std::string> responses;
    std::vector<int> limits;
};

TurnResult generate_turn(std::vector<Prompt> prompts, int turn, const RolloutPlan& plan, IndexRange slice,
                         const Config& config, const RankModels& models) {
    const auto split = static_cast<uint64_t>(plan.batch_key.split);
    std::vector<GenerationRequest> requests;
    for (const Prompt& prompt : prompts) {
        const uint64_t index = plan.index_of(slice.begin + std::ssize(requests));
        requests.push_back(
            {prompt.tokens, response_limit(plan.batch_key, index, turn, config),
             Random(RandomPurpose::Token, {config.seed, split, static_cast<uint64_t>(plan.batch_key.step),
                                           index, static_cast<uint64_t>(turn)})
                 .next()});
    }

    TurnResult result{std::move(prompts)};
    for (const GenerationRequest& request : requests) result.limits.push_back(request.max_new_tokens);
    result.generations = generate(*models.engine, std::move(requests), config.generation);
    for (size_t i = 0; i < result.generations.size(); ++i) {
        // A chat response is a separate text. A plain response continues its prompt, so it keeps its leading
        // space.
        const Tokens& tokens = result.generations[i].tokens;
        result.responses.push_back(result.prompts[i].is_chat ? models.tokenizer.decode(tokens)
                                                             : models.tokenizer.decode_continuation(tokens));
    }
    return result;
}

std::vector<TurnResult> generate_turns(const RolloutPlan& plan, IndexRange slice, const Config& config,
                                       const RankModels& models) {
    const auto group_of = [&](int64_t sample) { return (slice.begin + sample) / plan.samples_per_prompt; };
    std::vector<Prompt> prompts;
    for (int64_t i = 0; i < slice.size(); ++i)
        prompts.push_back(i > 0 && group_of(i) == group_of(i - 1) ? prompts.back()
                                                                  : plan.first_prompt(group_of(i)));
    std::vector<TurnResult> turns = {
        generate_turn(std::exchange(prompts, {}), 0, plan, slice, config, models)};
    if (!config.generation.second_pass) return turns;

    for (int64_t i = 0; i < slice.size(); ++i)
        prompts.push_back(plan.second_prompt(group_of(i), turns[0].prompts[i], turns[0].responses[i]));
    turns.push_back(generate_turn(std::move(prompts), 1, plan, slice, config, models));
    for (int64_t i = 0; i < slice.size(); ++i) {
        Json& columns = turns[0].prompts[i].columns;
        columns[kPassPromptColumns[1]] = turns[1].prompts[i].content();
        columns[kPassResponseColumns[1]] = turns[1].responses[i];
    }
    return turns;
}

void add_samples(std::vector<TurnResult> turns, const RolloutPlan& plan, IndexRange slice,
                 const Config& config, int rank, std::vector<Experience>& samples,
                 std::vector<SampleRecord>& records) {
    const BatchKey& batch_key = plan.batch_key;
    for (int64_t i = 0; i < slice.size(); ++i) {
        const RolloutPlan::Group& group = plan.groups[(slice.begin + i) / plan.samples_per_prompt];
        for (int turn = 0; turn < std::ssize(turns); ++turn) {
            Prompt& prompt = turns[turn].prompts[i];
            Generation& generation = turns[turn].generations[i];
            records.push_back({.id = batch_key.id(plan.index_of(slice.begin + i)) + (turn > 0 ? "-2" : ""),
                               .step = batch_key.step,
                               .split = batch_key.split_name(),
                               .rank = rank,
                               .row = group.row,
                               .group = group.number,
                               .pass = turn,
                               .columns = std::move(prompt.columns),
                               .prompt = std::move(prompt.text),
                               .response = std::move(turns[turn].responses[i]),
                               .finish = name_of(generation.finish),
                               .set = batch_key.set});
            samples.push_back({.prompt = std::move(prompt.tokens),
                               .response = std::move(generation.tokens),
                               .truncated = generation.finish == FinishReason::Length,
                               .prompt_truncated = prompt.truncated,
                               .trained = config.generation.trains(turn),
                               .group = group.number,
                               .turn = turn,
                               .max_new_tokens = turns[turn].limits[i],
                               .was_preempted = generation.was_preempted,
                               .sampler_logprobs = generation.logprobs,
                               .logprobs = std::move(generation.logprobs),
                               .entropy = std::move(generation.entropy),
                               .values = std::move(generation.values)});
        }
    }
}

// Whether the sampler's logprobs can be used without recomputing them. In bfloat16, most backends round a
// packed forward pass differently from decoding. And until the first update, the policy runs the same
// micro-batches as the reference, so that the KL is exactly 0.
bool can_reuse_sampler_logprobs(const RankModels& models) {
    const Placement& placement = models.policy.placement;
    return models.has_been_updated && (placement.compute_dtype == at::kFloat ||
                                       placement.backend().is_batch_invariant(placement.compute_dtype));
}

}  // namespace

void add_logprobs(std::vector<Experience>& samples, const Config& config, const RankModels& models,
                  bool with_critic) {
    const c10::NoGradGuard no_grad;
    std::vector<PromptResponse> sequences;
    sequences.reserve(samples.size());
    for (const Experience& sample : samples) sequences.push_back({sample.prompt, sample.response});
    struct PerToken {
        Segment micro_batch;
        at::Tensor values;
        std::vector<float> Experience::*field;
    };
    std::vector<PerToken> results;
    const std::vector<Segment> micro_batches =
        split_micro_batches(models.policy, sequences, config.batch.micro);
    const auto batch = [&](Segment micro_batch) {
        return std::span(sequences).subspan(micro_batch.start, micro_batch.length);
    };
    const double temperature = config.generation.temperature;
    // One model at a time, since full sharding gathers the embeddings and the head at every switch of model.
    if (!can_reuse_sampler_logprobs(models) || (!samples.empty() && samples.front().logprobs.empty())) {
        for (const Segment micro_batch : micro_batches) {
            const ResponseScores scores =
                score_responses(models.policy, models.values(), batch(micro_batch), temperature);
            results.push_back({micro_batch, scores.logprobs, &Experience::logprobs});
            results.push_back({micro_batch, scores.entropy, &Experience::entropy});
            if (scores.values.defined()) results.push_back({micro_batch, scores.values, &Experience::values});
        }
    }
    if (models.reference) {
        for (const Segment micro_batch : micro_batches) {
            results.push_back(
                {micro_batch,
                 score_responses(*models.reference, nullptr, batch(micro_batch), temperature).logprobs,
                 &Experience::reference_logprobs});
        }
    }
    if (with_critic) {
        for (const Segment micro_batch : micro_batches)
            results.push_back(
                {micro_batch, critic_values(*models.critic, batch(micro_batch)), &Experience::values});
    }
    // Download last, so that the GPU does not wait for the host between micro-batches.
    if (results.empty()) return;
    std::vector<at::Tensor> all(results.size());
    std::ranges::transform(results, all.begin(), &PerToken::values);
    const std::vector<float> values = to_floats(at::cat(all));
    auto next = values.begin();
    for (const auto& [micro_batch, per_token, field] : results) {
        for (Experience& sample : std::span(samples).subspan(micro_batch.start, micro_batch.length)) {
            (sample.*field).assign(next, next + std::ssize(sample.response));
            next += std::ssize(sample.response);
        }
    }
}

std::vector<SampleRecord> RolloutResult::completed_records(std::span<const Experience> samples,
                                                           const Config& config) const {
    const std::vector<RewardConfig>& rewards = config.rewards;
    const auto if_finite = [](double value) {
        return std::isfinite(value) ? std::optional(value) : std::nullopt;
    };
    std::vector<SampleRecord> completed = records;
    for (int64_t i = 0; i < local.size(); ++i) {
        const Experience& sample = samples[local.begin + i];
        SampleRecord& record = completed[i];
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
        if (keeps_token_stats(record, config)) record.tokens = token_lists(sample);
    }
    return completed;
}

RolloutResult roll_out(const RolloutPlan& plan, const Config& config, RankModels& models,
                       Collectives& collectives) {
    const auto enter = [&](const char* phase) {
        heartbeat::enter_phase(plan.batch_key.split == Split::Train ? phase : "evaluate");
    };
    const IndexRange slice = collectives.slice_of(plan.samples());
    const int turns = config.generation.passes();
    RolloutResult result{.local = {slice.begin * turns, slice.end * turns}};
    Experiences own;
    Stopwatch stopwatch;

    enter("generate");
    if (!config.devices.gathers_by_layer) models.lockstep->gather_full_model(models.policy);
    models.engine->set_weights(models.policy, models.values());
    add_samples(generate_turns(plan, slice, config, models), plan, slice, config, collectives.rank(),
                own.samples, result.records);
    models.lockstep->finish();
    own.seconds["time/generate"] = stopwatch.lap();

    std::future<void> remote_scores;
    if (!config.rewards.empty()) {
        enter("reward");
        const Offload::OnDeviceGuard visit(models.offloaded_rewards);
        const std::string& set = plan.batch_key.set;
        remote_scores =
            score_local_groups(result.records, plan, config.generation, models.tokenizer,
                               models.rewards.at(models.rewards.contains(set) ? set : ""), collectives, own);
        models.lockstep->finish();
    }
    own.seconds["time/reward"] = stopwatch.lap();

    enter("reference");
    {
        const Offload::OnDeviceGuard visit(models.offloaded_reference);
        // A named eval set may have texts that are too long for the critic.
        add_logprobs(own.samples, config, models, models.critic && plan.batch_key.set.empty());
        models.lockstep->finish();
    }
    own.seconds["time/reference"] = stopwatch.lap();
    if (remote_scores.valid()) {
        enter("reward");
        remote_scores.get();
        own.seconds["time/reward"] += stopwatch.lap();
    }

    result.all = merge_serialized(collectives.all_gather(serialize(own), "samples"));
    if (!config.rewards.empty()) assign_scores(result.all, config.generation);
    return result;
}

}  // namespace reins
