#include "control/memory/workload.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/counting.h"

namespace reins {
namespace {

std::string describe_batch(const Config& config, int64_t ranks, const BatchSummary& batch) {
    const BatchConfig& configured = config.batch;
    const std::string unit = config.algorithm.spec().reads_pairs()  ? "pair"
                             : config.algorithm.spec().is_offline() ? "example"
                                                                    : "sample";
    const int64_t sampled = int64_t{configured.prompts} * configured.samples_per_prompt;
    std::string text = "A step has ";
    if (batch.samples_per_step > configured.prompts) {
        text += fmt::format("{} × {}{} = ", counted(configured.prompts, "prompt"),
                            counted(configured.samples_per_prompt, "response"),
                            batch.samples_per_step > sampled ? " × 2 passes" : "");
    }
    text += counted(batch.samples_per_step, unit);
    if (ranks > 1) text += fmt::format(", up to {} on each of {} ranks", batch.samples_per_rank, ranks);
    text += fmt::format(". It makes {} of {}", counted(batch.updates_per_step, "update"), configured.mini);
    if (configured.epochs > 1)
        text += fmt::format(", {} in each of {} epochs", batch.updates_per_step / configured.epochs,
                            configured.epochs);
    if (const int64_t rest = batch.samples_per_step % configured.mini; rest > 0)
        text += fmt::format("; the last{} has {}", configured.epochs > 1 ? " of an epoch" : "", rest);
    text += fmt::format(". For an update, a rank takes {} in {}", ceil_div(configured.mini, ranks),
                        batch.accumulation == 1 ? "one micro-batch, with no accumulation"
                                                : fmt::format("{} accumulated micro-batches of {}",
                                                              batch.accumulation, batch.samples_per_pass));
    if (!configured.micro && batch.accumulation > 1)
        text += configured.samples_per_prompt > 1 ? ", or in fewer where they are short or share a prompt"
                                                  : ", or in fewer where they are short";
    return text + ".";
}

}  // namespace

ModelSize::ModelSize(const fs::path& folder, ModelInfo model_info) : info(std::move(model_info)) {
    const Json config = read_json_file(folder / "config.json");
    const Json type = config.value("dtype", config.value("torch_dtype", Json()));
    is_bfloat16 = type == "bfloat16";
    stored_bytes = is_bfloat16 || type == "float16" ? 2 : 4;
}

AdapterSize::AdapterSize(const ModelInfo& base, const AdapterPlan& plan) : parameters(plan.parameters) {
    const auto has_lora = [&](const ModuleShape& module) { return plan.lora_layers.contains(module.name); };
    for (const BlockSpec& block : base.blocks) {
        for (const LinearGroup& group : block.linear_groups()) {
            if (std::ranges::any_of(group, has_lora)) input_size += group.front().in;
        }
    }
    input_size /= base.num_layers;
}

int64_t generated_tokens(const GenerationConfig& generation) {
    return int64_t{generation.max_response_tokens(0)} +
           (generation.second_pass ? generation.max_response_tokens(1) : 0);
}

Lengths lengths_at_limit(const Config& config, const ModelInfo& policy) {
    const DataConfig& data = config.data;
    Lengths lengths;
    if (config.algorithm.spec().is_offline()) {
        lengths.add(int64_t{std::min(data.max_tokens, policy.max_positions)} *
                    (config.algorithm.spec().reads_pairs() ? 2 : 1));
    } else {
        lengths.add(std::max(1, std::min(data.first_tokens_max.value_or(data.max_prompt_tokens),
                                         policy.max_positions - config.generation.max_new_tokens)));
    }
    return lengths;
}

TrainedWeights::TrainedWeights(const PolicyConfig& policy, const ModelInfo& model, const AdapterSize& adapter)
    : layers(std::min(policy.trainable_layers.value_or(model.num_layers), model.num_layers)),
      matrices(static_cast<double>(policy.trains_adapter() ? adapter.parameters
                                                           : layers * model.layer_parameters())),
      tables(policy.trains_adapter() || policy.trainable_layers
                 ? 0
                 : static_cast<double>(model.embedding_parameters())) {}

BatchSummary summarize_batch(const Config& config, const Layout& layout, const Lengths& rows,
                             int64_t pass_tokens) {
    const int64_t ranks = std::ssize(layout.devices);
    const int64_t response = config.algorithm.spec().is_offline() ? 0 : generated_tokens(config.generation);
    const int64_t fitting = pass_tokens / std::max<int64_t>(1, rows.longest() + response);
    const int64_t own = ceil_div(config.batch.mini, ranks);
    BatchSummary batch{.samples_per_step = config.trained_samples(), .samples_per_update = config.batch.mini};
    batch.samples_per_rank = ceil_div(batch.samples_per_step, ranks);
    batch.updates_per_step = config.batch.epochs * ceil_div(batch.samples_per_step, config.batch.mini);
    batch.samples_per_pass = std::clamp<int64_t>(config.batch.micro.value_or(fitting), 1, own);
    batch.accumulation = ceil_div(own, batch.samples_per_pass);
    batch.text = describe_batch(config, ranks, batch);
    return batch;
}

}  // namespace reins
