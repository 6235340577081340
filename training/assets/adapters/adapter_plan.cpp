#include "assets/adapters/adapter_plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "assets/adapters/adapter_files.h"
#include "assets/models/model_files.h"
#include "base/problem.h"

namespace reins {
namespace {

using Shape = std::vector<int64_t>;

bool is_block_linear(const ModuleShape& module) {
    return module.kind == ModuleShape::Kind::Linear;
}

// PEFT's rule: match the full name, or a suffix that starts after a dot.
bool is_named_by(const ModuleShape& module, const std::vector<std::string>& names) {
    return std::ranges::any_of(names, [&](const std::string& name) {
        return module.name == name || module.name.ends_with("." + name);
    });
}

std::vector<std::string> short_module_names(const ModelInfo& base, bool linear_only) {
    std::vector<std::string> names;
    for (const ModuleShape& module : base.modules()) {
        const std::string name = module.name.substr(module.name.rfind('.') + 1);
        if ((!linear_only || is_block_linear(module)) && std::ranges::find(names, name) == names.end())
            names.push_back(name);
    }
    return names;
}

void require_modules(const ModelInfo& base, const char* key, const std::vector<std::string>& names,
                     bool linear_only) {
    const std::vector<ModuleShape> modules = base.modules();
    for (const std::string& name : names) {
        const auto found = std::ranges::find_if(
            modules, [&](const ModuleShape& module) { return is_named_by(module, {name}); });
        if (found == modules.end()) {
            throw InputError(
                key, fmt::format("The model has no such layer as \"{}\".", name),
                fmt::format("Choose among {}.", fmt::join(short_module_names(base, linear_only), ", ")));
        }
        if (linear_only && !is_block_linear(*found)) {
            throw InputError(key, fmt::format("\"{}\" is not a linear layer of a transformer block.", name),
                             "Move it to policy.lora.modules_to_save.");
        }
    }
}

std::map<std::string, Shape> tensors_of(const ModuleShape& module) {
    std::map<std::string, Shape> tensors = {{module.name + ".weight", module.weight_shape()}};
    if (module.has_bias) tensors[module.name + ".bias"] = {module.out};
    return tensors;
}

int64_t element_count(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

// Tracks which of an adapter's tensors have been claimed by a layer, so that leftovers are noticed.
class AdapterTensors {
public:
    AdapterTensors(fs::path folder, const TensorFiles& files) : folder_(std::move(folder)) {
        for (const auto& [name, tensor] : files.tensors()) {
            unclaimed_[name.starts_with(kAdapterPrefix) ? name.substr(kAdapterPrefix.size()) : name] =
                tensor.shape;
        }
    }

    // The tensor's first dimension; 0 if there is no such tensor.
    int64_t rows(const std::string& name) const {
        const auto found = unclaimed_.find(name);
        return found == unclaimed_.end() || found->second.empty() ? 0 : found->second.front();
    }

    int64_t take(const std::string& name, const Shape& shape) {
        const auto taken = unclaimed_.extract(name);
        if (!taken) refuse(fmt::format("lacks the tensor {}", name));
        if (taken.mapped() != shape) {
            refuse(fmt::format("has {} with shape {}, but the base model needs {}", name, taken.mapped(),
                               shape));
        }
        return element_count(shape);
    }

    void require_all_taken() const {
        if (!unclaimed_.empty())
            refuse(fmt::format("has the tensor {}, which fits no layer of the base model",
                               unclaimed_.begin()->first));
    }

private:
    [[noreturn]] void refuse(const std::string& reason) const {
        throw InputError("", fmt::format("The adapter in {} {}.", folder_.string(), reason),
                         "Use it with the base model that it was trained on.");
    }

    fs::path folder_;
    std::map<std::string, Shape> unclaimed_;
};

std::vector<std::string> adapter_labels(const fs::path& folder, int64_t count) {
    const fs::path file = folder / "config.json";
    try {
        const Json config = fs::exists(file) ? read_json_file(file) : Json::object();
        std::vector<std::string> labels =
            labels_of(config.contains("id2label") ? config : Json{{"num_labels", count}});
        if (std::ssize(labels) == count) return labels;
    } catch (const Json::exception&) {  // refused below
    }
    throw InputError(
        "", fmt::format("{} does not name the {} labels of the adapter's head.", file.string(), count),
        R"(Write it as in {"id2label": {"0": "NEGATIVE", "1": "POSITIVE"}}, or remove it.)");
}

void take_score_head(const ModelInfo& base, const fs::path& folder, AdapterTensors& tensors,
                     AdapterPlan& plan) {
    const int64_t labels = tensors.rows("score.weight");
    if (labels == 0) {
        throw InputError(
            "",
            fmt::format("The adapter in {} has no tensor {}score.weight.", folder.string(), kAdapterPrefix),
            "Use an adapter that was trained with task_type SEQ_CLS, which saves its head.");
    }
    plan.labels = adapter_labels(folder, labels);
    plan.parameters += tensors.take("score.weight", {labels, base.hidden_size});
    plan.saved.insert("score.weight");
    if (tensors.rows("score.bias") == 0) return;
    plan.parameters += tensors.take("score.bias", {labels});
    plan.saved.insert("score.bias");
}

// PEFT saves a pooling layer only on request.
void take_encoder_head(const ModelInfo& base, AdapterTensors& tensors, AdapterPlan& plan) {
    plan.labels = base.labels;
    for (const ModuleShape& layer : base.head) {
        const std::string weight = layer.name + ".weight";
        if (&layer != &base.head.back() && tensors.rows(weight) == 0 && !base.new_tensors.contains(weight))
            continue;
        for (const auto& [name, shape] : tensors_of(layer)) {
            plan.parameters += tensors.take(name, shape);
            plan.saved.insert(name);
        }
    }
}

// The names that the head has in modules_to_save.
std::vector<std::string> head_module_names(const ModelInfo& base) {
    return base.head.empty() ? std::vector<std::string>() : base.classifier.modules_to_save;
}

LoraConfig lora_settings(const ModelInfo& base, const Config& config) {
    LoraConfig lora = config.policy.lora.value();
    std::ranges::replace(lora.modules_to_save, base.lm_head.stored_as, std::string(kLmHead));
    for (const std::string& name : head_module_names(base)) std::erase(lora.modules_to_save, name);
    // A critic shares the policy's settings, but not its output head.
    if (!base.head.empty() && config.algorithm.critic) std::erase(lora.modules_to_save, kLmHead);
    return lora;
}

void add_new_head(const ModelInfo& base, AdapterPlan& plan) {
    plan.labels = base.labels;
    plan.config["task_type"] = "SEQ_CLS";
    for (const std::string& name : head_module_names(base)) plan.config["modules_to_save"].push_back(name);
    for (const ModuleShape& layer : base.head) {
        for (const auto& [name, shape] : tensors_of(layer)) {
            plan.saved.insert(name);
            plan.parameters += element_count(shape);
        }
    }
}

// The names of the embedding and the output head, if the base ties them.
std::optional<std::array<std::string, 2>> tied_embedding_names(const ModelInfo& base) {
    if (!base.tied_embeddings || base.role != ModelRole::Policy || !base.head.empty()) return std::nullopt;
    return std::array<std::string, 2>{base.embedding_weight(), kLmHeadWeight};
}

void tie_new_embeddings(const ModelInfo& base, AdapterPlan& plan) {
    const auto names = tied_embedding_names(base);
    if (!names) return;
    const auto& [embedding, head] = *names;
    const auto copies = static_cast<int64_t>(plan.saved.erase(embedding) + plan.saved.erase(head));
    if (copies == 0) return;
    plan.parameters -= (copies - 1) * base.vocab_size * base.hidden_size;
    plan.saved.insert(embedding);
    plan.tied[head] = embedding;
    plan.config["ensure_weight_tying"] = true;
    // peft ties the two only if modules_to_save has a name that it recognizes.
    if (!AdapterConfig{plan.config}.ties_embeddings()) plan.config["modules_to_save"].push_back(kLmHead);
}

// peft loads a stored but untrained tensor into the base model, where it also replaces the tensor tied to it.
void tie_stored_embeddings(const ModelInfo& base, const AdapterConfig& config, AdapterPlan& plan) {
    const auto names = tied_embedding_names(base);
    if (!names) return;
    const auto& [embedding, head] = *names;
    if (config.ties_embeddings() && plan.saved.contains(embedding)) {
        if (plan.saved.contains(head) && !plan.frozen.contains(head))
            plan.parameters -= int64_t{base.vocab_size} * base.hidden_size;
        plan.frozen.erase(embedding);
        plan.tied[head] = embedding;
    } else if (plan.frozen.contains(head) &&
               (plan.frozen.contains(embedding) || !plan.saved.contains(embedding))) {
        plan.tied[embedding] = head;
    } else if (plan.frozen.contains(embedding) && !plan.saved.contains(head)) {
        plan.tied[head] = embedding;
    }
}

// An adapter that was trained after resize_token_embeddings() has its own vocabulary size.
int adapter_vocab_size(const ModelInfo& base, ModelRole role, const AdapterTensors& tensors) {
    const int64_t rows = tensors.rows(base.embedding_weight());
    const bool lacks_head =
        role == ModelRole::Policy && tensors.rows(kLmHeadWeight) != rows && !base.tied_embeddings;
    return rows == 0 || rows > INT32_MAX || lacks_head ? base.vocab_size : static_cast<int>(rows);
}

}  // namespace

AdapterPlan plan_new_adapter(const ModelInfo& base, const Config& config) {
    const LoraConfig lora = lora_settings(base, config);
    const std::vector<std::string> targets = lora.targets.value_or(short_module_names(base, true));
    require_modules(base, "policy.lora.targets", targets, true);
    require_modules(base, "policy.lora.modules_to_save", lora.modules_to_save, false);

    const bool fan_in_fan_out = base.blocks.front().attention.output.layout == MatrixLayout::InOut;
    AdapterPlan plan{.config = new_adapter_config(config.policy.model, lora.rank, lora.alpha, targets,
                                                  lora.modules_to_save, fan_in_fan_out),
                     .seed = config.seed};
    for (const ModuleShape& module : base.modules()) {
        if (is_named_by(module, lora.modules_to_save)) {
            for (const auto& [name, shape] : tensors_of(module)) {
                plan.saved.insert(name);
                plan.parameters += element_count(shape);
            }
        } else if (is_block_linear(module) && is_named_by(module, targets)) {
            plan.lora_layers[module.name] = {lora.rank, lora.alpha / lora.rank};
            plan.parameters += lora.rank * (module.in + module.out);
        }
    }
    if (plan.lora_layers.empty()) {
        throw InputError("policy.lora.modules_to_save",
                         "It includes every layer in policy.lora.targets, so no layer would get LoRA.",
                         "List each layer in only one of the two settings.");
    }
    if (!base.head.empty()) add_new_head(base, plan);
    if (lora.ensure_weight_tying) tie_new_embeddings(base, plan);
    return plan;
}

AdapterPlan plan_stored_adapter(const ModelInfo& base, const fs::path& folder, ModelRole role) {
    if (!is_adapter(folder)) {
        throw InputError("", folder.string() + " holds a full model, not an adapter.",
                         role == ModelRole::Policy ? "Use it as policy.model."
                                                   : "Use it as the model of a classifier reward.");
    }
    const AdapterConfig config = read_adapter_config(folder);
    AdapterPlan plan{.config = config.json, .files = TensorFiles::of_adapter(folder)};
    AdapterTensors tensors(folder, *plan.files);
    if (base.is_encoder) {
        take_encoder_head(base, tensors, plan);
    } else if (role == ModelRole::Classifier) {
        take_score_head(base, folder, tensors, plan);
    } else if (tensors.rows("score.weight") > 0) {
        throw InputError(
            "", fmt::format("The adapter in {} has a score head, and cannot generate.", folder.string()),
            "Use it as the path of an adapter reward.");
    }
    ModelInfo resized = base;
    resized.vocab_size = adapter_vocab_size(base, role, tensors);
    if (resized.vocab_size != base.vocab_size) plan.vocab_size = resized.vocab_size;
    for (const ModuleShape& module : resized.modules()) {
        const std::string down = module.name + std::string(kLoraDownSuffix);
        if (const int64_t rank = tensors.rows(down); rank > 0 && is_block_linear(module)) {
            if (!config.targets(module.name)) {
                throw InputError(
                    "",
                    fmt::format("The adapter in {} has LoRA tensors for {}, which its target_modules, "
                                "exclude_modules or layers_to_transform leave out.",
                                folder.string(), module.name),
                    "Restore its adapter_config.json as peft saved it.");
            }
            plan.parameters += tensors.take(down, {rank, module.in});
            plan.parameters += tensors.take(module.name + std::string(kLoraUpSuffix), {module.out, rank});
            plan.lora_layers[module.name] = {rank, config.scale(module.name, rank)};
        }
        for (const auto& [name, shape] : tensors_of(module)) {
            if (tensors.rows(name) == 0) continue;
            const int64_t elements = tensors.take(name, shape);
            plan.saved.insert(name);
            if (config.saves(module.name)) {
                plan.parameters += elements;
            } else {
                plan.frozen.insert(name);
            }
        }
    }
    tensors.require_all_taken();
    if (role == ModelRole::Policy) tie_stored_embeddings(resized, config, plan);
    if (!plan.frozen.empty()) plan.config[kFrozenTensorsKey] = plan.frozen;
    if (plan.parameters == 0)
        throw InputError("", fmt::format("The adapter in {} has no tensors.", folder.string()),
                         "Save it again.");
    return plan;
}

std::string base_of_adapter(const fs::path& folder) {
    const std::string base = read_adapter_config(folder).base_model;
    if (base.empty()) {
        throw InputError("", fmt::format("The adapter in {} does not name its base model.", folder.string()),
                         "Set base_model_name_or_path in its adapter_config.json.");
    }
    return folder_or_name(base);
}

fs::path tokenizer_folder(const fs::path& base, const std::optional<fs::path>& adapter) {
    return adapter && contains_tokenizer(*adapter) ? *adapter : base;
}

ModelInfo as_classifier(ModelInfo base, const AdapterPlan& adapter) {
    base.role = ModelRole::Classifier;
    base.labels = adapter.labels;
    for (const std::string& name : adapter.saved) base.new_tensors.erase(name);
    return base;
}

}  // namespace reins
