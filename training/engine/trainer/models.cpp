#include "engine/trainer/models.h"

#include "assets/adapters/adapter_files.h"
#include "assets/checkpoints/checkpoint.h"
#include "base/problem.h"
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

// A run that starts from a stored adapter has no LoRA settings, so derive them from that adapter.
Config with_lora_like(const AdapterPlan& adapter, Config config) {
    if (config.policy.lora) return config;
    if (adapter.lora_layers.empty())
        throw InputError(
            "", "The critic takes its LoRA rank from the policy's adapter, which has no LoRA layers.",
            "Set this to an adapter.");
    const LoraLayerPlan& first = adapter.lora_layers.begin()->second;
    config.policy.lora = {static_cast<int>(first.rank), first.scale * static_cast<double>(first.rank)};
    return config;
}

// Loads a run's models so that each frozen tensor, and each reward model, is in memory once.
class ModelPool {
public:
    // Without a `lockstep`, nothing is sharded.
    ModelPool(const Launch& launch, const Config& config, Lockstep* lockstep)
        : launch_(launch),
          config_(config),
          lockstep_(lockstep),
          placement_{at::Device(launch.device), parse_dtype(config.policy.precision), config.policy.nf4} {
        placement_.planned_micro_batch_tokens = launch.budget.pass_tokens;
        if (lockstep != nullptr) placement_.partition = {config.devices.sharding, launch.rank, launch.ranks};
    }

    // Call this before loading any model. Returns the BackendChoice's warning.
    std::string choose_backend_with(Collectives& collectives) {
        const BackendChoice choice =
            choose_backend(base_info(), placement_.device, placement_.compute_dtype, collectives);
        placement_.chosen_backend = choice.backend;
        return choice.warning;
    }

    // Later loads compute in float32, and reuse the frozen tensors of `policy`.
    void share_in_float32(const Model& policy) {
        placement_ = policy.placement;
        placement_.compute_dtype = at::kFloat;
        placement_.keeps_low_precision = true;
        base_ = policy.parameters();
    }

    fs::path base_folder() const { return launch_.model_folders.at("policy"); }
    const ModelInfo& base_info() {
        if (!base_info_) {
            base_info_ = config_.algorithm.spec().trains_reward_model
                             ? read_trainable_classifier_info(base_folder())
                             : read_model_info(base_folder(), ModelRole::Policy);
        }
        return *base_info_;
    }
    const Parameters& base_parameters() const { return base_; }
    const Parameters& reward_parameters() const { return reward_parameters_; }

    Model policy(TrainedParts trained, const std::optional<AdapterPlan>& adapter) {
        Model model = with_setting_key("policy.model", [&] {
            return load_model(base_folder(), base_info(), placement_, trained, base_, adapter);
        });
        append_parameters(base_, model.parameters());
        return model;
    }

    // The critic is trained the same way as the policy.
    Model critic(const std::optional<AdapterPlan>& policy_adapter) {
        const auto configured = launch_.model_folders.find("algorithm.critic.model");
        const fs::path folder =
            configured != launch_.model_folders.end() ? configured->second : base_folder().string();
        if (is_adapter(folder)) {
            const AdapterPlan adapter = plan_stored_adapter(base_info(), folder, ModelRole::Classifier);
            return load_model(base_folder(), as_classifier(base_info(), adapter), placement_,
                              {.adapter = true}, base_, adapter);
        }
        const ModelInfo info = read_trainable_classifier_info(folder);
        std::optional<AdapterPlan> adapter;
        if (policy_adapter) adapter = plan_new_adapter(info, with_lora_like(*policy_adapter, config_));
        return load_model(folder, info, placement_, trained_parts(info, config_),
                          folder == base_folder() ? base_ : Parameters(), adapter);
    }

    RewardSet rewards(const std::vector<RewardConfig>& configs) {
        return {configs, [&](const RewardConfig& reward) { return model_reward(reward); }, reward_context()};
    }

    RewardContext reward_context() const {
        return {launch_.rank, launch_.ranks, config_.steps,
                lockstep_ != nullptr ? config_.health.stall_seconds : 0};
    }

private:
    std::unique_ptr<Reward> model_reward(const RewardConfig& reward) {
        const bool is_adapter = reward.spec().is_adapter();
        const std::string key = is_adapter ? reward.key + ".path" : reward.key;
        const fs::path folder = launch_.model_folders.at(key);
        Placement placement = placement_;
        placement.compute_dtype = parse_dtype(reward.fields.at("precision"));
        placement.nf4 = is_adapter && placement_.nf4;
        placement.keeps_low_precision = true;
        return with_setting_key(model_setting(key), [&] {
            std::shared_ptr<const Model>& model = classifiers_[{folder, placement.compute_dtype}];
            if (!model) {
                Model loaded = is_adapter ? reward_adapter(folder, placement)
                                          : load_model(folder, read_model_info(folder, ModelRole::Classifier),
                                                       placement);
                if (lockstep_ != nullptr) lockstep_->register_model(loaded);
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
        // Load the base model with the policy's placement first, so that the two share it.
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

void add_policy(RankModels& models, ModelPool& pool, const Launch& launch, const Config& config,
                bool with_reference) {
    const ModelInfo& info = pool.base_info();
    const AlgorithmConfig& algorithm = config.algorithm;
    const std::optional<AdapterPlan> start = starting_adapter(launch, info);
    const std::optional<AdapterPlan> adapter = config.policy.lora ? plan_new_adapter(info, config) : start;
    if (adapter) models.adapter_config = adapter->config;
    models.policy = pool.policy(trained_parts(info, config), adapter);
    models.policy.gradient_checkpointing = config.policy.gradient_checkpointing;
    if (with_reference) {
        models.reference = load_separate_reference(launch, models.policy.placement);
        if (!models.reference && algorithm.spec().needs_reference) models.reference = pool.policy({}, start);
    }

    if (algorithm.critic) {
        models.critic = with_setting_key("algorithm.critic.model", [&] { return pool.critic(adapter); });
        models.critic->gradient_checkpointing = config.policy.gradient_checkpointing;
        for (const auto& parameter : filter_trained(models.critic->parameters()))
            parameter->name.insert(0, kCriticPrefix);
    } else if (algorithm.spec().has_value_function) {
        models.value_head.emplace(info.hidden_size, models.policy.placement.device,
                                  models.policy.placement.partition);
    }
    models.lockstep->register_model(models.policy,
                                    models.value_head ? models.value_head->parameters() : Parameters());
    if (models.reference) models.lockstep->register_model(*models.reference);
    if (models.critic) models.lockstep->register_model(*models.critic);
}

}  // namespace

Parameters RankModels::trained_parameters() const {
    // Gradients are reduced from the end of this list, and the critic's backward pass runs after the
    // policy's.
    Parameters trained = critic ? filter_trained(critic->parameters()) : Parameters();
    append_parameters(trained, filter_trained(policy.parameters()));
    if (value_head) append_parameters(trained, value_head->parameters());
    return trained;
}

WeightStats RankModels::weight_stats() const {
    Parameters all = reward_parameters;
    for (const Parameters& more :
         {policy.parameters(), parameters_of(reference), parameters_of(critic), trained_parameters()})
        append_parameters(all, more);
    Parameters quantized = all;
    std::erase_if(quantized, [](const auto& parameter) {
        return !parameter->nf4_scales.defined() && !parameter->scales_shard.defined();
    });
    int64_t trained = 0;
    for (const auto& parameter : trained_parameters()) trained += parameter->elements();
    return {.weight_bytes = bytes_held(all),
            .nf4_bytes = bytes_held(quantized),
            .offloaded_bytes = offloaded_rewards.bytes() + offloaded_reference.bytes(),
            .trained_parameters = trained};
}

TrainedParts trained_parts(const ModelInfo& info, const Config& config) {
    return config.policy.trains_adapter() ? TrainedParts{.adapter = true}
                                          : TrainedParts::all_or_top(info, config.policy.trainable_layers);
}

RewardSet load_rewards(const Launch& launch, const Config& config) {
    return ModelPool(launch, config, nullptr).rewards(config.rewards);
}

RankModels load_float32_copy(const RankModels& models, const Launch& launch, const Config& config,
                             Collectives& collectives) {
    RankModels copy{std::make_unique<Lockstep>(collectives), models.tokenizer};
    ModelPool pool(launch, config, copy.lockstep.get());
    pool.share_in_float32(models.policy);
    add_policy(copy, pool, launch, config, false);
    return copy;
}

RankModels load_rank_models(const Launch& launch, const Config& config, Collectives& collectives) {
    RankModels models{std::make_unique<Lockstep>(collectives), Tokenizer(policy_tokenizer_folder(launch))};
    ModelPool pool(launch, config, models.lockstep.get());
    models.backend_warning = pool.choose_backend_with(collectives);
    models.engine =
        make_local_engine(models.tokenizer, {launch.budget.cache_tokens, config.devices.gathers_by_layer});
    // Rewards come first, so that one that cannot start is reported before the policy's slow load.
    models.rewards.emplace("", pool.rewards(config.rewards));
    for (const Config& set : config.eval_sets) {
        if (!set.rewards.empty() && set.rewards.front().key.starts_with("eval."))
            models.rewards.emplace(set.name, pool.rewards(set.rewards));
    }
    if (config.environment && !launch.replays)
        models.tool_host = make_tool_host(*config.environment, pool.reward_context());
    models.reward_parameters = pool.reward_parameters();
    if (config.devices.offload) models.offloaded_rewards = {models.reward_parameters, pool.base_parameters()};

    add_policy(models, pool, launch, config, true);
    if (config.devices.offload) {
        Parameters resident = models.policy.parameters();
        append_parameters(resident, parameters_of(models.critic));
        append_parameters(resident, models.reward_parameters);
        models.offloaded_reference = {parameters_of(models.reference), resident};
    }
    return models;
}

}  // namespace reins
