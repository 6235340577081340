#include "engine/trainer/step/rollout.h"

#include <iostream>
#include <numeric>

#include "base/problem.h"
#include "base/random.h"
#include "engine/trainer/step/episodes.h"
#include "engine/trainer/step/logprobs.h"
#include "engine/trainer/step/scoring.h"
#include "engine/trainer/step/stopwatch.h"
#include "engine/trainer/step/token_share.h"
#include "rewards/environments/built_in.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

EpisodePlan plan_episodes(const RolloutPlan& plan, IndexRange slice, const Config& config) {
    const BatchKey& key = plan.batch_key;
    const auto index_of = [&plan, slice](EpisodeId episode) -> uint64_t {
        return plan.index_of(slice.begin + episode);
    };
    EpisodePlan episodes{
        .response_limit =
            [&, index_of](EpisodeId episode, int pass, const Prompt& /*prompt*/) {
                return response_limit(key, index_of(episode), pass, config);
            },
        .seed =
            [&, index_of](EpisodeId episode, int turn) {
                return Random(RandomPurpose::Token,
                              {config.seed, static_cast<uint64_t>(key.split), static_cast<uint64_t>(key.step),
                               index_of(episode), static_cast<uint64_t>(turn)})
                    .next();
            },
        .longest_prompt = plan.maker != nullptr ? plan.maker->limit(0) : 0};
    for (int64_t i = slice.begin; i < slice.end; ++i) {
        const bool shares_prompt = i > slice.begin && i % plan.samples_per_prompt != 0;
        episodes.prompts.push_back(shares_prompt ? episodes.prompts.back()
                                                 : plan.prompt(i / plan.samples_per_prompt));
    }
    return episodes;
}

// What one rank has generated.
struct LocalSamples {
    Experiences own;
    std::vector<SampleRecord> records;  // one for each sample
    RewardInputs reward_inputs;
};

RewardInput reward_input_of(const SampleRecord& record, const Experience& sample,
                            const PlayedEpisode& episode, const Tokenizer& tokenizer) {
    RewardInput input{record.prompt,   record.response, record.columns,
                      sample.response, record.group,    record.step};
    decode_response(input, tokenizer);
    if (!sample.turns.empty()) input.turns = turn_messages(sample.turns);
    input.environment = episode.instance;
    if (const std::optional<Score>& score = episode.reward; score && score->applies)
        input.environment_score = {score->value, score->failure, score->fields, score->metrics};
    input.has_failed = !sample.failure.empty();
    return input;
}

// `number` is the episode's place in the whole rollout.
void add_episode(PlayedEpisode episode, int64_t number, const RolloutPlan& plan, const Config& config,
                 const Tokenizer& tokenizer, int rank, LocalSamples& local) {
    const BatchKey& batch_key = plan.batch_key;
    const RolloutPlan::Group& group = plan.groups[number / plan.samples_per_prompt];
    for (int pass = 0; pass < std::ssize(episode.samples); ++pass) {
        PlayedSample& played = episode.samples[pass];
        std::string response = response_text(played.prompt, played.trajectory.response, tokenizer);
        SampleState state{.truncated = is_truncated(played.finish, played.trajectory.turns),
                          .prompt_truncated = played.prompt.truncated,
                          .trained = config.generation.trains(pass),
                          .group = group.number,
                          .pass = pass,
                          .max_new_tokens = played.limit,
                          .was_preempted = played.was_preempted,
                          .logprobs = played.trajectory.sampler_logprobs,
                          .entropy = std::move(played.entropy),
                          .values = std::move(played.values)};
        if (is_failed_finish(played.finish)) {
            state.failure = played.finish;
            state.failure_cause = episode.cause;
            played.prompt.columns[kEpisodeFailureColumn] = state.failure_cause;
        }
        local.records.push_back({.id = batch_key.id(plan.index_of(number)) + (pass > 0 ? "-2" : ""),
                                 .step = batch_key.step,
                                 .split = batch_key.split_name(),
                                 .rank = rank,
                                 .row = group.row,
                                 .group = group.number,
                                 .pass = pass,
                                 .columns = std::move(played.prompt.columns),
                                 .prompt = std::move(played.prompt.text),
                                 .response = std::move(response),
                                 .finish = std::move(played.finish),
                                 .set = batch_key.set,
                                 .turns = played.trajectory.turns});
        local.own.samples.push_back({std::move(played.trajectory), std::move(state)});
        if (!config.rewards.empty() && config.generation.scores(pass)) {
            local.reward_inputs.emplace(
                number * config.generation.passes() + pass,
                reward_input_of(local.records.back(), local.own.samples.back(), episode, tokenizer));
        }
    }
}

// If the environment breaks, the rank goes on with no sample, so that the error reaches the other ranks with
// the samples, and all of them can still save.
LocalSamples generate_slice(const RolloutPlan& plan, IndexRange slice, const Config& config,
                            const RankModels& models, int rank) {
    LocalSamples local;
    const EpisodePlan episodes = plan_episodes(plan, slice, config);
    const auto fail = [&](const std::exception& error) {
        local.own.reward_error =
            std::string(config.environment ? "The environment is broken. " : "") + error.what();
        std::cerr << local.own.reward_error << '\n';
    };
    try {
        const std::unique_ptr<Environment> environment =
            plan.maker != nullptr ? make_environment(config, *plan.maker, models.tool_host)
                                  : make_single_turn_environment();
        PlayedEpisodes played = play_episodes(episodes, config, *models.engine, *environment);
        for (int64_t i = 0; i < slice.size(); ++i)
            add_episode(std::move(played.episodes[i]), slice.begin + i, plan, config, models.tokenizer, rank,
                        local);
        if (config.environment) local.own.seconds["time/tools"] = played.waiting_seconds;
    } catch (const RewardBroken& error) {
        fail(error);
    } catch (const InputError& error) {
        fail(error);
    }
    return local;
}

}  // namespace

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
        record.length = sample.loss_tokens();
        if (keeps_token_stats(record, config)) record.tokens = token_lists(sample);
    }
    return completed;
}

IndexRange generated_slice(int64_t groups, int group_size, const Config& config,
                           const Collectives& collectives) {
    if (!generates_whole_groups(config)) return collectives.slice_of(groups * group_size);
    const IndexRange own = collectives.slice_of(groups);
    return {own.begin * group_size, own.end * group_size};
}

RolloutResult roll_out(const RolloutPlan& plan, const Config& config, RankModels& models,
                       Collectives& collectives) {
    const auto enter = [&](const char* phase) {
        heartbeat::enter_phase(plan.batch_key.split == Split::Train ? phase : "evaluate");
    };
    const IndexRange slice =
        generated_slice(std::ssize(plan.groups), plan.samples_per_prompt, config, collectives);
    Stopwatch stopwatch;

    enter("generate");
    if (!config.devices.gathers_by_layer) models.lockstep->gather_full_model(models.policy);
    models.engine->set_weights(models.policy, models.values());
    LocalSamples local = generate_slice(plan, slice, config, models, collectives.rank());
    Experiences& own = local.own;
    models.lockstep->finish();
    own.seconds["time/generate"] = stopwatch.lap();

    std::future<void> remote_scores;
    if (!config.rewards.empty()) {
        enter("reward");
        const Offload::OnDeviceGuard visit(models.offloaded_rewards);
        const std::string& set = plan.batch_key.set;
        remote_scores =
            score_local_groups(std::move(local.reward_inputs), plan, config,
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

    // The rewards have read the episodes' instances.
    if (models.tool_host) models.tool_host->release();

    const int passes = config.generation.passes();
    RolloutResult result{merge_serialized(collectives.all_gather(serialize(own), "samples")),
                         {slice.begin * passes, slice.end * passes},
                         std::move(local.records)};
    if (!result.all.reward_error.empty()) throw RewardBroken(result.all.reward_error);
    if (!config.rewards.empty()) assign_scores(result.all, config.generation);
    return result;
}

}  // namespace reins
