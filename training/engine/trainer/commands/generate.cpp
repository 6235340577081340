#include "engine/trainer/commands/generate.h"

#include <ATen/ops/empty.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <iostream>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/retention.h"
#include "assets/examples/typed_prompt.h"
#include "base/json/request_loop.h"
#include "base/random.h"
#include "engine/models/responses.h"
#include "engine/rollout/local_engine.h"
#include "engine/trainer/backend_choice.h"
#include "engine/trainer/models.h"
#include "engine/trainer/policy_files.h"
#include "engine/trainer/step/episodes.h"
#include "engine/trainer/step/experience.h"
#include "formats/tokenizers/token_texts.h"
#include "schema/replies/probe_replies.h"

namespace reins {
namespace {

struct CheckpointModels {
    int step = 0;
    Model policy;
    Model reference;
};

CheckpointModels load_checkpoint_models(const Launch& launch, const Config& config) {
    const RunFolder run(launch.run);
    const int step = Checkpoint(launch.checkpoint).step();
    // Locked only while loading, so that a live run can prune the checkpoint afterwards.
    const Descriptor lock = lock_checkpoint(run, step);
    const Checkpoint checkpoint = open_verified_checkpoint(run, step);

    const fs::path folder = launch.model_folders.at("policy");
    const ModelInfo info = read_model_info(folder, ModelRole::Policy);
    Placement placement{at::Device(launch.device), parse_dtype(config.policy.precision), config.policy.nf4};
    const BackendChoice choice = choose_backend_alone(info, placement.device, placement.compute_dtype);
    if (!choice.warning.empty()) std::cerr << "warning: " << choice.warning << '\n';
    placement.chosen_backend = choice.backend;
    const std::optional<AdapterPlan> start = starting_adapter(launch, info);
    Model policy = load_model(folder, info, placement, trained_parts(info, config), {},
                              config.policy.lora ? plan_new_adapter(info, config) : start);
    for (const auto& parameter : filter_trained(policy.parameters())) {
        const at::Tensor stored = at::empty(parameter->shape, at::kFloat);
        checkpoint.read(std::string(kWeightsGroup) + parameter->name,
                        {stored.data_ptr<float>(), static_cast<size_t>(stored.numel())});
        parameter->value.detach().copy_(stored);
    }
    std::optional<Model> reference = load_separate_reference(launch, placement);
    if (!reference) reference = load_model(folder, info, placement, {}, policy.parameters(), start);
    return {step, std::move(policy), std::move(*reference)};
}

// Whichever model generates, the logprobs and KL compare the policy with the reference, as in a sample
// record.
GeneratedTurn describe_pass(const PlayedSample& played, const CheckpointModels& models,
                            const Tokenizer& tokenizer, double temperature) {
    const TargetTokens targets(played.trajectory);
    const ResponseScores scores = score_responses(models.policy, nullptr, targets, temperature);
    const Experience sample{played.trajectory,
                            {.logprobs = to_floats(scores.logprobs),
                             .reference_logprobs = to_floats(
                                 score_responses(models.reference, nullptr, targets, temperature).logprobs),
                             .entropy = to_floats(scores.entropy)}};
    return {.prompt = played.prompt.text,
            .response = response_text(played.prompt, sample.response, tokenizer),
            .finish = played.finish,
            .kl = sample.kl(),
            .token_texts = token_texts(tokenizer, sample.response),
            .tokens = to_json(token_lists(sample)),
            .turns = sample.turns.empty() ? Json() : turn_messages(sample.turns),
            .turn_stats = sample.turns.empty() ? Json() : turn_stats(sample.turns)};
}

EpisodePlan plan_typed_episode(Prompt prompt, uint64_t seed, const GenerationConfig& config,
                               const PromptMaker& maker) {
    const int context = maker.max_positions();
    return {.prompts = {std::move(prompt)},
            .response_limit =
                [&config, context](EpisodeId /*episode*/, int pass, const Prompt& given) {
                    const int room = context - static_cast<int>(given.tokens.size());
                    if (room < 1) {
                        throw InputError("",
                                         "The conversation fills the model's context of " +
                                             std::to_string(context) + " tokens.",
                                         "Start a new one.");
                    }
                    return std::min(config.max_response_tokens(pass), room);
                },
            .seed =
                [seed](EpisodeId /*episode*/, int turn) {
                    return Random(RandomPurpose::Token, {seed, static_cast<uint64_t>(turn)}).next();
                },
            .longest_prompt = maker.limit(0)};
}

GeneratedResponse generate_response(const Model& generator, const CheckpointModels& models,
                                    const EpisodePlan& plan, const Config& config, Environment& environment,
                                    const Tokenizer& tokenizer) {
    const std::unique_ptr<RolloutEngine> engine = make_local_engine(tokenizer);
    engine->set_weights(generator, nullptr);
    const PlayedEpisode episode = play_episodes(plan, config, *engine, environment).episodes.front();
    if (episode.samples.front().trajectory.response.empty())
        throw std::runtime_error("The environment could not start an episode. " + episode.cause);
    const auto describe = [&](const PlayedSample& played) {
        return describe_pass(played, models, tokenizer, config.generation.temperature);
    };
    GeneratedResponse answer{describe(episode.samples.front())};
    if (episode.samples.size() > 1) answer.second_pass = describe(episode.samples.back());
    if (const std::optional<Score>& reward = episode.reward) {
        if (std::isfinite(reward->value)) answer.first_pass.environment_reward = reward->value;
        answer.first_pass.failure = reward->failure;
    }
    if (!episode.cause.empty()) answer.first_pass.failure = episode.cause;
    return answer;
}

}  // namespace

void serve_generations(const Launch& launch) {
    const Config config = typed_config(launch.config);
    const CheckpointModels models = load_checkpoint_models(launch, config);
    const fs::path folder = policy_tokenizer_folder(launch);
    const PromptMaker maker(config, folder, Tokenizer(folder), models.policy.info.max_positions,
                            launch.created);
    const c10::NoGradGuard no_grad;
    const std::shared_ptr<ToolHost> host =
        config.environment ? make_tool_host(*config.environment, {.steps = config.steps}) : nullptr;
    uint64_t line = 0;
    answer_requests([&](const Json& request) {
        Prompt prompt = typed_prompt(request, config, maker);
        Config typed = config;
        typed.generation = typed_generation(request, config.generation);
        // Both models use the same random numbers, so their responses diverge only where their probabilities
        // do.
        const uint64_t seed = Random(RandomPurpose::Token, {config.seed, line++}).next();
        const EpisodePlan plan = plan_typed_episode(std::move(prompt), seed, typed.generation, maker);
        const auto answer_with = [&](const Model& generator) {
            GeneratedResponse response = generate_response(
                generator, models, plan, typed, *make_environment(typed, maker, host), maker.tokenizer());
            if (host) host->release();
            return response;
        };
        return Json(GenerateReply{models.step, answer_with(models.policy), answer_with(models.reference)});
    });
}

}  // namespace reins
