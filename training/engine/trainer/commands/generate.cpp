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
GeneratedTurn generate_response(const Model& generator, const CheckpointModels& models, const Prompt& prompt,
                                int turn, uint64_t seed, const Tokenizer& tokenizer,
                                GenerationConfig config) {
    const int context = generator.info.max_positions;
    const int limit =
        std::min(config.max_response_tokens(turn), context - static_cast<int>(prompt.tokens.size()));
    if (limit < 1) {
        throw InputError(
            "", "The conversation fills the model's context of " + std::to_string(context) + " tokens.",
            "Start a new one.");
    }
    config.min_new_tokens = std::min(config.min_new_tokens, limit);
    const GenerationRequest request{prompt.tokens, limit,
                                    Random(RandomPurpose::Token, {seed, static_cast<uint64_t>(turn)}).next()};
    const std::unique_ptr<RolloutEngine> engine = make_local_engine(tokenizer);
    engine->set_weights(generator, nullptr);
    const Generation generation = generate(*engine, {request}, config).front();
    const PromptResponse prompt_response{prompt.tokens, generation.tokens};
    const ResponseScores scores =
        score_responses(models.policy, nullptr, {&prompt_response, 1}, config.temperature);
    const Experience sample{
        .prompt = prompt.tokens,
        .response = generation.tokens,
        .logprobs = to_floats(scores.logprobs),
        .reference_logprobs = to_floats(
            score_responses(models.reference, nullptr, {&prompt_response, 1}, config.temperature).logprobs),
        .entropy = to_floats(scores.entropy)};
    return {.prompt = prompt.text,
            .response = prompt.is_chat ? tokenizer.decode(sample.response)
                                       : tokenizer.decode_continuation(sample.response),
            .finish = name_of(generation.finish),
            .kl = sample.kl(),
            .token_texts = token_texts(tokenizer, sample.response),
            .tokens = to_json(token_lists(sample))};
}

}  // namespace

void serve_generations(const Launch& launch) {
    const Config config = typed_config(launch.config);
    const CheckpointModels models = load_checkpoint_models(launch, config);
    const fs::path folder = policy_tokenizer_folder(launch);
    const PromptMaker maker(config, folder, Tokenizer(folder), models.policy.info.max_positions,
                            launch.created);
    const c10::NoGradGuard no_grad;
    uint64_t line = 0;
    answer_requests([&](const Json& request) {
        const Prompt prompt = typed_prompt(request, config.data, maker);
        const GenerationConfig generation = typed_generation(request, config.generation);
        // Both models use the same random numbers, so their responses diverge only where their probabilities
        // do.
        const uint64_t seed = Random(RandomPurpose::Token, {config.seed, line++}).next();
        const auto answer_with = [&](const Model& generator) {
            const auto respond = [&](const Prompt& turn_prompt, int turn) {
                return generate_response(generator, models, turn_prompt, turn, seed, maker.tokenizer(),
                                         generation);
            };
            GeneratedResponse answer{respond(prompt, 0)};
            if (!generation.second_pass) return answer;
            const std::optional<Prompt> second = maker.second_pass(prompt, answer.first_pass.response);
            if (!second)
                throw InputError("", "The second pass's prompt does not fit the model's context.",
                                 "Shorten the prompt.");
            answer.second_pass = respond(*second, 1);
            return answer;
        };
        return Json(GenerateReply{models.step, answer_with(models.policy), answer_with(models.reference)});
    });
}

}  // namespace reins
