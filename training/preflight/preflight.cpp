#include "preflight/preflight.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "contract/config_file.h"
#include "contract/status.h"
#include "data/prompts.h"
#include "data/rows.h"
#include "hub/digest.h"
#include "hub/planned_model.h"
#include "hub/safetensors.h"
#include "preflight/memory.h"
#include "rewards/rules.h"
#include "text/stops.h"

namespace reins {
namespace {

constexpr auto kWarning = Problem::Level::Warning;

struct InspectedModel {
    ModelInfo info;
    Tokenizer tokenizer;
};

std::string some_lines(const std::vector<int64_t>& lines) {
    constexpr size_t shown = 5;
    return fmt::format("line{} {}{}", lines.size() > 1 ? "s" : "",
                       fmt::join(std::span(lines).first(std::min(shown, lines.size())), ", "),
                       lines.size() > shown ? ", ..." : "");
}

// Each check runs even if others have failed, so that the user hears of all problems at once.
class Inspection {
public:
    Inspection(const Json& document, PlannedModels pinned) : pinned_(std::move(pinned)) {
        ResolvedConfig resolved = resolve_config(document);
        config_ = typed_config(resolved.document);
        plan_ = {.config = std::move(resolved.document), .problems = std::move(resolved.problems)};
    }

    void check_devices() {
        layout_ = lay_out(config_, probe_machine(config_.devices.type != "cpu"), plan_.problems);
        plan_.devices = layout_.devices;
        plan_.threads = layout_.threads;
        plan_.config["devices"]["type"] = layout_.type;
        plan_.config["devices"]["ranks"] = std::max<size_t>(1, layout_.devices.size());
        plan_.config["policy"]["precision"] = layout_.precision;
    }

    void check_policy() {
        if (config_.policy.model.empty()) return;
        attempt("policy.model", [&] {
            policy_ = inspect("policy", config_.policy.model, config_.policy.revision, ModelRole::Policy);
            const int layers = policy_->info.layers;
            if (config_.policy.trainable_layers > layers) {
                report({"policy.trainable_layers", fmt::format("The model has only {} layers.", layers),
                        fmt::format("Set it to {} or less, or to null for the whole model.", layers)});
            }
            stop_token_set(policy_->info.end_tokens, policy_->tokenizer, config_.generation.stop_tokens);
        });
    }

    void check_data() {
        const int context = policy_ ? policy_->info.context : 0;
        if (policy_ && config_.generation.max_new_tokens >= context) {
            report(
                {"generation.max_new_tokens",
                 fmt::format("The model reads {} tokens in all, which leaves no room for a prompt.", context),
                 fmt::format("Set it well below {}.", context)});
            policy_.reset();
        }
        if (!config_.data.train.empty())
            attempt("data.train", [&] { check_prompts("train", config_.data.train); });
        if (config_.data.eval) attempt("data.eval", [&] { check_prompts("eval", *config_.data.eval); });

        if (plan_.data.size() == 2 && plan_.data["train"]["sha256"] == plan_.data["eval"]["sha256"]) {
            report({"data.eval", "These are the training prompts, so nothing is held out.",
                    "Give other prompts.", kWarning});
        }
        const auto is_plain = [](const fs::path& file) { return file.extension() == ".txt"; };
        if (config_.data.prompt_column && is_plain(config_.data.train) &&
            is_plain(config_.data.eval.value_or(config_.data.train))) {
            report({"data.prompt_column", "A text file has no columns, so each whole line is a prompt.",
                    "Remove this setting, or use JSON Lines.", kWarning});
        }
    }

    void check_rewards() {
        for (const RewardConfig& reward : config_.rewards) {
            if (is_refused(reward.key + ".")) continue;
            attempt(reward.key + ".model", [&] {
                if (make_rule_reward(reward)) return;
                const InspectedModel model = inspect(reward.key, reward.fields.at("model"),
                                                     reward.fields.at("revision"), ModelRole::Classifier);
                chosen_label(reward, model.info.labels);
                reward_models_.push_back(model.info);
            });
        }
    }

    void check_learning() {
        const auto& rewards = config_.rewards;
        if (!rewards.empty() &&
            std::ranges::all_of(rewards, [](const RewardConfig& r) { return r.weight == 0; })) {
            report({"rewards", "Every reward has weight 0, so nothing is learned.", "Give one a weight.",
                    kWarning});
        }
        const GenerationConfig& generation = config_.generation;
        for (const auto& [key, is_on, off] :
             {std::tuple{"generation.top_k", generation.top_k > 0, 0},
              {"generation.top_p", generation.top_p < 1, 1},
              {"generation.min_new_tokens", generation.min_new_tokens > 0, 0}}) {
            if (!is_on || config_.algorithm.kl.coef == 0) continue;
            report(
                {key,
                 "Samples then do not follow the policy, so the KL estimate is biased and can turn negative.",
                 fmt::format("Set it to {} if the KL stays below 0.", off), kWarning});
        }
        if (config_.optimizer.warmup_steps > config_.steps) {
            report({"optimizer.warmup_steps", "The run ends before the learning rate reaches its peak.",
                    fmt::format("Set it below {}.", config_.steps), kWarning});
        }
    }

    int64_t check_memory() {
        if (!policy_ || layout_.devices.empty()) return 0;
        const int64_t needed =
            estimate_rank_memory(config_, layout_, policy_->info, reward_models_, longest_prompt_);
        if (needed > layout_.memory_bytes) {
            report({"batch.micro",
                    fmt::format("A rank needs about {}, and can have {}.", format_bytes(needed),
                                format_bytes(layout_.memory_bytes)),
                    "Lower batch.micro or policy.trainable_layers, or on the CPU devices.ranks.", kWarning});
        }
        return needed;
    }

    const RunPlan& plan() const { return plan_; }

private:
    void report(Problem problem) { plan_.problems.push_back(std::move(problem)); }

    bool is_refused(const std::string& prefix) const {
        return std::ranges::any_of(plan_.problems,
                                   [&](const Problem& problem) { return problem.key.starts_with(prefix); });
    }

    template <typename Check>
    void attempt(const std::string& key, Check check) {
        try {
            blaming(key, check);
        } catch (const InputError& error) {
            for (const Problem& problem : error.problems()) report(problem);
        }
    }

    InspectedModel inspect(const std::string& key, const std::string& name, const std::string& revision,
                           ModelRole role) {
        // Not by `key`: a reward keeps its pin when the list is reordered.
        const auto pin = std::ranges::find_if(pinned_, [&](const auto& entry) {
            return entry.second.model == name && entry.second.revision == revision;
        });
        const bool is_pinned = pin != pinned_.end();
        const ModelFiles files = is_pinned ? fetch_pinned(pin->second, Fetch::Description)
                                           : fetch_model(name, revision, Fetch::Description);
        InspectedModel model{read_model_info(files.folder, role), Tokenizer(files.folder)};
        if (model.tokenizer.size() > model.info.vocabulary) {
            throw InputError("",
                             fmt::format("The tokenizer has {} tokens, and the model only {}.",
                                         model.tokenizer.size(), model.info.vocabulary),
                             "Use the tokenizer that the model was trained with.");
        }
        if (files.has_weights) {
            const TensorFiles weights = TensorFiles::of_model(files.folder);
            for (const std::string& tensor : model.info.head_tensors) {
                if (weights.tensors().contains(tensor)) continue;
                throw InputError(
                    "", fmt::format("The weights of {} have no tensor {}.", name, tensor),
                    "Use a checkpoint that was trained as a classifier and saved with its head.");
            }
        }
        plan_.models[key] = pin_model(name, revision, files);
        return model;
    }

    void check_prompts(const std::string& split, const fs::path& file) {
        if (!policy_) {
            read_rows(file, config_.data.prompt_column);
            return;
        }
        const PromptSet set = load_prompts(file, config_, policy_->tokenizer, policy_->info.context);
        const size_t rows = set.prompts.size() + set.empty_lines.size() + set.long_lines.size();
        const auto level = set.prompts.empty() ? Problem::Level::Error : kWarning;
        if (!set.empty_lines.empty()) {
            report({"data." + split,
                    fmt::format("{} of {} prompts in {} are empty, and are left out ({}).",
                                set.empty_lines.size(), rows, file.string(), some_lines(set.empty_lines)),
                    "Fill them in or remove them.", level});
        }
        if (!set.long_lines.empty()) {
            const bool by_context = set.limit < config_.data.max_prompt_tokens;
            report({by_context ? "generation.max_new_tokens" : "data.max_prompt_tokens",
                    fmt::format("{} of {} prompts in {} are longer than {} tokens, and are left out ({}).",
                                set.long_lines.size(), rows, file.string(), set.limit,
                                some_lines(set.long_lines)),
                    by_context ? fmt::format(
                                     "Prompt and response must fit the model's {} tokens: lower this, or cut "
                                     "the prompts with data.first_tokens.max.",
                                     policy_->info.context)
                               : "Raise this, or cut the prompts with data.first_tokens.max.",
                    level});
        }
        longest_prompt_ = std::max(longest_prompt_, set.longest);
        plan_.data[split] = {{"file", file.string()},
                             {"sha256", sha256_of_file(file)},
                             {"rows", rows},
                             {"left_out", rows - set.prompts.size()}};
    }

    PlannedModels pinned_;
    Config config_;
    RunPlan plan_;
    Layout layout_;
    std::optional<InspectedModel> policy_;
    std::vector<ModelInfo> reward_models_;
    int longest_prompt_ = 0;
};

}  // namespace

Preflight preflight(const Json& document, const PlannedModels& pinned) {
    Inspection inspection(document, pinned);
    inspection.check_devices();
    inspection.check_policy();
    inspection.check_data();
    inspection.check_rewards();
    inspection.check_learning();
    const int64_t memory = inspection.check_memory();
    return {inspection.plan(), memory};
}

RunPlan preflight_rewards(const Json& document, const PlannedModels& pinned) {
    Inspection inspection(document, pinned);
    inspection.check_rewards();
    RunPlan plan = inspection.plan();
    plan.devices = {"cpu"};
    plan.threads = probe_machine(false).cores;
    return plan;
}

}  // namespace reins
