#include "engine/trainer/models.h"

#include "assets/adapters/adapter_files.h"
#include "assets/checkpoints/checkpoint.h"
#include "base/problem.h"
#include "engine/algorithms/algorithm.h"
#include "engine/rollout/local_engine.h"
#include "engine/trainer/backend_choice.h"
#include "engine/trainer/classifier_reward.h"
#include "engine/trainer/policy_files.h"
#include "schema/run/run_plan.h"

namespace reins {
namespace {

void append_parameters(Parameters& to, const Parameters& more) {
    to.insert(to.end(), more.begin(), more.end());
}

Parameters parameters_of(const std::optional<Model>& model) {
    return model ? model->parameters() : Parameters();
}

Trained what_is_trained(const ModelInfo& info, const Config& config) {
    return config.policy.trains_adapter() ? Trained{.adapter = true}
                                          : Trained::all_or_top(info, config.policy.trainable_layers);
}

// A run that starts from a stored adapter has no LoRA settings, so that adapter's size stands in for them.
Config with_lora_like(const AdapterPlan& adapter, Config config) {
    if (config.policy.lora) return config;
    if (adapter.low_rank.empty())
        throw InputError("", "The policy's adapter has no LoRA layers to size the critic's by.",
                         "Give an adapter here.");
    const LowRankPlan& first = adapter.low_rank.begin()->second;
    config.policy.lora = {static_cast<int>(first.rank), first.scale * static_cast<double>(first.rank)};
    return config;
}

// Loads a run's models so that each frozen tensor, and each reward model, is in memory once.
class ModelPool {
public:
    // With no `lockstep`, nothing is sharded.
    ModelPool(const Launch& launch, const Config& config, Lockstep* lockstep)
        : launch_(launch),
          config_(config),
          lockstep_(lockstep),
          placement_{at::Device(launch.device), matrix_type_named(config.policy.precision),
                     config.policy.nf4} {
        placement_.planned_pass_tokens = launch.budget.pass_tokens;
        if (lockstep != nullptr) placement_.partition = {config.devices.sharding, launch.rank, launch.ranks};
    }

    // Before any model is loaded. Returns the choice's warning.
    std::string choose_backend_with(Collectives& collectives) {
        const BackendChoice choice =
            choose_backend(base_info(), placement_.device, placement_.matrix_type, collectives);
        placement_.chosen_backend = choice.backend;
        return choice.warning;
    }

    fs::path base_folder() const { return launch_.model_folders.at("policy"); }
    const ModelInfo& base_info() {
        if (!base_info_) {
            base_info_ = config_.algorithm.trains_reward_model()
                             ? read_scorer_info(base_folder())
                             : read_model_info(base_folder(), ModelRole::Policy);
        }
        return *base_info_;
    }
    const Parameters& base_parameters() const { return base_; }
    const Parameters& reward_parameters() const { return reward_parameters_; }

    Model policy(Trained trained, const std::optional<AdapterPlan>& adapter) {
        Model model = blaming("policy.model", [&] {
            return load_model(base_folder(), base_info(), placement_, trained, base_, adapter);
        });
        append_parameters(base_, model.parameters());
        return model;
    }

    // It is trained as the policy is. `policys` is the policy's adapter.
    Model critic(const std::optional<AdapterPlan>& policys) {
        const auto given = launch_.model_folders.find("algorithm.critic.model");
        const fs::path folder = given != launch_.model_folders.end() ? given->second : base_folder().string();
        if (is_adapter(folder)) {
            const AdapterPlan adapter = plan_stored_adapter(base_info(), folder, ModelRole::Classifier);
            return load_model(base_folder(), as_classifier(base_info(), adapter), placement_,
                              {.adapter = true}, base_, adapter);
        }
        const ModelInfo info = read_scorer_info(folder);
        std::optional<AdapterPlan> adapter;
        if (policys) adapter = plan_new_adapter(info, with_lora_like(*policys, config_));
        return load_model(folder, info, placement_, what_is_trained(info, config_),
                          folder == base_folder() ? base_ : Parameters(), adapter);
    }

    RewardSet rewards(const std::vector<RewardConfig>& configs) {
        return {configs,
                [&](const RewardConfig& reward) { return model_reward(reward); },
                {launch_.rank, launch_.ranks, config_.steps,
                 lockstep_ != nullptr ? config_.health.stall_seconds : 0}};
    }

private:
    std::unique_ptr<Reward> model_reward(const RewardConfig& reward) {
        const bool is_adapter = reward.type == "adapter";
        const std::string key = is_adapter ? reward.key + ".path" : reward.key;
        const fs::path folder = launch_.model_folders.at(key);
        Placement placement = placement_;
        placement.matrix_type = matrix_type_named(reward.fields.at("precision"));
        placement.nf4 = is_adapter && placement_.nf4;
        placement.keeps_narrow = true;
        return blaming(model_setting(key), [&] {
            std::shared_ptr<const Model>& model = classifiers_[{folder, placement.matrix_type}];
            if (!model) {
                Model loaded = is_adapter ? reward_adapter(folder, placement)
                                          : load_model(folder, read_model_info(folder, ModelRole::Classifier),
                                                       placement);
                if (lockstep_ != nullptr) lockstep_->enrol(loaded);
                model = std::make_shared<Model>(std::move(loaded));
                append_parameters(reward_parameters_, model->parameters());
            }
            const ClassifierText text(reward, config_.data.chat.arguments, model->info,
                                      is_adapter ? base_folder() : folder,
                                      is_adapter ? std::optional(folder) : std::nullopt, launch_.created);
            return make_classifier_reward(reward, model, text, config_.batch.micro);
        });
    }

    Model reward_adapter(const fs::path& folder, Placement placement) {
        const AdapterPlan adapter = plan_stored_adapter(base_info(), folder, ModelRole::Classifier);
        // The base is held as the policy wants it.
        policy({}, std::nullopt);
        return load_model(base_folder(), as_classifier(base_info(), adapter), placement, {}, base_, adapter);
    }

    const Launch& launch_;
    const Config& config_;
    Lockstep* lockstep_;
    Placement placement_;
    std::optional<ModelInfo> base_info_;
    Parameters base_;
    Parameters reward_parameters_;
    std::map<std::pair<fs::path, at::ScalarType>, std::shared_ptr<const Model>> classifiers_;
};

void add_policy(Actors& actors, ModelPool& pool, const Launch& launch, const Config& config) {
    const ModelInfo& info = pool.base_info();
    const AlgorithmConfig& algorithm = config.algorithm;
    const std::optional<AdapterPlan> start = starting_adapter(launch, info);
    const std::optional<AdapterPlan> adapter = config.policy.lora ? plan_new_adapter(info, config) : start;
    if (adapter) actors.adapter_config = adapter->config;
    actors.policy = pool.policy(what_is_trained(info, config), adapter);
    actors.policy.recomputes = config.policy.gradient_checkpointing;
    actors.reference = load_separate_reference(launch, actors.policy.placement);
    if (!actors.reference && (!is_offline(algorithm.name) || algorithm.name == "dpo"))
        actors.reference = pool.policy({}, start);

    if (algorithm.critic) {
        actors.critic = blaming("algorithm.critic.model", [&] { return pool.critic(adapter); });
        actors.critic->recomputes = config.policy.gradient_checkpointing;
        for (const auto& parameter : trained_among(actors.critic->parameters()))
            parameter->name.insert(0, kCriticPrefix);
    } else if (!is_offline(algorithm.name) && online_algorithm(algorithm.name).uses_values) {
        actors.value_head.emplace(info.width, actors.policy.placement.device,
                                  actors.policy.placement.partition);
    }
}

}  // namespace

Parameters Actors::trained_parameters() const {
    // The critic's backward pass follows the policy's, and gradients leave from the end of this list.
    Parameters trained = critic ? trained_among(critic->parameters()) : Parameters();
    append_parameters(trained, trained_among(policy.parameters()));
    if (value_head) append_parameters(trained, value_head->parameters());
    return trained;
}

Json Actors::weight_figures() const {
    Parameters all = reward_parameters;
    for (const Parameters& more :
         {policy.parameters(), parameters_of(reference), parameters_of(critic), trained_parameters()})
        append_parameters(all, more);
    Parameters quantized = all;
    std::erase_if(quantized, [](const auto& parameter) {
        return !parameter->nf4_scales.defined() && !parameter->scales_piece.defined();
    });
    int64_t trained = 0;
    for (const auto& parameter : trained_parameters()) trained += parameter->elements();
    return {{"weight_bytes", bytes_held(all)},
            {"nf4_bytes", bytes_held(quantized)},
            {"offloaded_bytes", offloaded_rewards.bytes() + offloaded_reference.bytes()},
            {"trained_parameters", trained}};
}

RewardSet load_rewards(const Launch& launch, const Config& config) {
    return ModelPool(launch, config, nullptr).rewards(config.rewards);
}

Actors load_actors(const Launch& launch, const Config& config, Collectives& collectives) {
    Actors actors{std::make_unique<Lockstep>(collectives), Tokenizer(policy_tokenizer_folder(launch))};
    ModelPool pool(launch, config, actors.lockstep.get());
    actors.backend_warning = pool.choose_backend_with(collectives);
    actors.engine =
        make_local_engine(actors.tokenizer, {launch.budget.cache_tokens, config.devices.gathers_by_layer});
    // First, so that a reward that cannot start is told of before a long load.
    actors.rewards.emplace("", pool.rewards(config.rewards));
    for (const Config& set : config.eval_sets) {
        if (!set.rewards.empty() && set.rewards.front().key.starts_with("eval."))
            actors.rewards.emplace(set.name, pool.rewards(set.rewards));
    }
    actors.reward_parameters = pool.reward_parameters();
    if (config.devices.offload) actors.offloaded_rewards = {actors.reward_parameters, pool.base_parameters()};

    add_policy(actors, pool, launch, config);
    actors.lockstep->enrol(actors.policy, actors.value_head ? actors.value_head->parameters() : Parameters());
    if (actors.reference) actors.lockstep->enrol(*actors.reference);
    if (actors.critic) actors.lockstep->enrol(*actors.critic);
    if (config.devices.offload) {
        Parameters busy = actors.policy.parameters();
        append_parameters(busy, parameters_of(actors.critic));
        append_parameters(busy, actors.reward_parameters);
        actors.offloaded_reference = {parameters_of(actors.reference), busy};
    }
    return actors;
}

}  // namespace reins
