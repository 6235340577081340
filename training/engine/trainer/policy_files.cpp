#include "engine/trainer/policy_files.h"

#include "assets/adapters/adapter_files.h"
#include "assets/checkpoints/checkpoint.h"
#include "base/problem.h"

namespace reins {
namespace {

std::optional<fs::path> launched_folder(const Launch& launch, const std::string& key) {
    const auto found = launch.model_folders.find(key);
    return found == launch.model_folders.end() ? std::nullopt : std::optional<fs::path>(found->second);
}

}  // namespace

fs::path policy_tokenizer_folder(const Launch& launch) {
    return tokenizer_folder(launch.model_folders.at("policy"), launched_folder(launch, "policy.adapter"));
}

std::optional<AdapterPlan> starting_adapter(const Launch& launch, const ModelInfo& base) {
    const std::optional<fs::path> folder = launched_folder(launch, "policy.adapter");
    if (!folder) return std::nullopt;
    AdapterPlan plan = plan_stored_adapter(base, *folder, base.role);
    if (launch.checkpoint.empty() || (plan.frozen.empty() && plan.tied.empty())) return plan;
    // A format 1 run trained every stored tensor separately, and continues that way on resume.
    const Checkpoint checkpoint(launch.checkpoint);
    const auto was_trained = [&](const std::string& name) {
        return checkpoint.shapes().contains(std::string(kAdapterPrefix) + name);
    };
    if (std::erase_if(plan.frozen, was_trained) > 0) plan.tied.clear();
    std::erase_if(plan.tied, [&](const auto& entry) { return was_trained(entry.first); });
    return plan;
}

std::optional<Model> load_separate_reference(const Launch& launch, Placement placement) {
    const std::optional<fs::path> folder = launched_folder(launch, "policy.reference");
    if (!folder) return std::nullopt;
    placement.nf4 = false;
    return with_setting_key("policy.reference", [&] {
        return load_model(*folder, read_model_info(*folder, ModelRole::Policy), placement);
    });
}

}  // namespace reins
