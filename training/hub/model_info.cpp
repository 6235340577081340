#include "hub/model_info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "contract/problem.h"
#include "hub/families.h"
#include "hub/model_files.h"
#include "hub/safetensors.h"

namespace reins {
namespace {

struct KnownFamily {
    std::string_view type;
    std::string_view class_prefix;
    std::string_view policy_suffix;  // of its architecture's name; empty if it cannot generate
    ModelInfo (*read)(const Json& config);
};

constexpr std::array kKnownFamilies = {
    KnownFamily{"gpt2", "GPT2", "LMHeadModel", gpt2_info},
    KnownFamily{"llama", "Llama", "ForCausalLM", llama_info},
    KnownFamily{"mistral", "Mistral", "ForCausalLM", llama_info},
    KnownFamily{"qwen2", "Qwen2", "ForCausalLM", llama_info},
    KnownFamily{"qwen3", "Qwen3", "ForCausalLM", llama_info},
    KnownFamily{"bert", "Bert", "", bert_info},
    KnownFamily{"distilbert", "DistilBert", "", distilbert_info},
    KnownFamily{"roberta", "Roberta", "", bert_info},
};

bool is_saved_as(const Json& config, std::string_view suffix) {
    const Json saved_as = config.value("architectures", Json());
    return !saved_as.empty() && saved_as[0].get<std::string>().ends_with(suffix);
}

const KnownFamily& family_of(const Json& config, ModelRole role, bool needs_head) {
    const std::string type = config.value("model_type", "");
    const bool is_policy = role == ModelRole::Policy;
    const char* as = is_policy ? "a policy" : needs_head ? "a classifier reward" : "a model to train";
    std::vector<std::string_view> supported;
    for (const KnownFamily& family : kKnownFamilies) {
        const std::string_view suffix = is_policy ? family.policy_suffix : "ForSequenceClassification";
        if (suffix.empty()) continue;
        supported.push_back(family.type);
        if (family.type != type) continue;
        const Json saved_as = config.value("architectures", Json());
        if (!needs_head || saved_as.empty() || is_saved_as(config, suffix)) return family;
        throw InputError("",
                         fmt::format("The model is a {}, which has no head to serve as {}.",
                                     saved_as[0].get<std::string>(), as),
                         fmt::format("Choose a model whose architecture ends in {}.", suffix));
    }
    throw InputError("", fmt::format("A model of type \"{}\" is not supported as {}.", type, as),
                     fmt::format("Choose one of type {}{}.", fmt::join(supported, ", "),
                                 is_policy || !needs_head ? "" : ", or serve it and use an http reward"));
}

void add_end_tokens(const Json& config, std::vector<int32_t>& tokens) {
    // Iterating over a single number gives that number, and over null nothing.
    for (const Json& id : config.value("eos_token_id", Json())) {
        if (std::ranges::find(tokens, id.get<int32_t>()) == tokens.end()) tokens.push_back(id);
    }
}

void check_model_info(const ModelInfo& info, const fs::path& file) {
    const bool rotates = !info.rope_frequencies.empty();
    if (std::min({info.layers, info.width, info.heads, info.key_value_heads, info.head_width,
                  info.inner_width, info.vocabulary, info.context}) < 1 ||
        info.heads % info.key_value_heads != 0 ||
        (rotates ? info.head_width % 2 : info.width % info.heads) != 0 || info.first_position < 0 ||
        std::ranges::any_of(info.windows, [](int window) { return window < 0; })) {
        throw InputError("", file.string() + " gives sizes that no model can have.",
                         "Restore the file as transformers saved it.");
    }
    constexpr std::array activations = {"gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu"};
    if (std::ranges::find(activations, info.activation) == activations.end()) {
        throw InputError("", fmt::format("The activation \"{}\" is not supported.", info.activation),
                         fmt::format("Choose a model with one of {}.", fmt::join(activations, ", ")));
    }
}

ModelInfo read_info(const fs::path& folder, ModelRole role, bool needs_head) {
    const fs::path file = folder / "config.json";
    const Json config = read_json_file(file);
    ModelInfo info;
    try {
        const KnownFamily& family = family_of(config, role, needs_head);
        if (const Json stored = config.value("quantization_config", Json()); !stored.is_null()) {
            throw InputError("",
                             fmt::format("The model is stored quantized, by {}.",
                                         stored.value("quant_method", "bitsandbytes")),
                             "Use its unquantized version. policy.quantization holds that in NF4.");
        }
        info = family.read(config);
        info.type = family.type;
        info.role = role;
        info.labels = labels_of(config);
        if (!needs_head && info.labels.size() != 1 && is_saved_as(config, "ForSequenceClassification"))
            info.replaced_outputs = std::ssize(info.labels);
        if (const Json pad = config.value("pad_token_id", Json()); pad.is_number())
            info.pad_token = pad.get<int32_t>();
        add_end_tokens(config, info.end_tokens);
        if (const fs::path more = folder / "generation_config.json"; fs::exists(more)) {
            add_end_tokens(read_json_file(more), info.end_tokens);
        }
    } catch (const Json::exception& error) {
        throw InputError("",
                         fmt::format("{} lacks a value, or has one of the wrong type: {}.", file.string(),
                                     parse_failure(error)),
                         "Restore the file as transformers saved it.");
    }
    if (info.rope_frequencies.empty()) {
        info.key_value_heads = info.heads;
        info.head_width = info.width / std::max(1, info.heads);
    }
    if (role == ModelRole::Policy) info.head_tensors.clear();
    check_model_info(info, file);
    std::erase_if(info.end_tokens, [&](int32_t id) { return id < 0 || id >= info.vocabulary; });
    return info;
}

// A layer is kept or started anew as a whole.
void find_new_tensors(const StoredTensors& stored, ModelInfo& info) {
    const std::string prefix = info.tensor_prefix();
    const auto shape_of = [&](const std::string& name) {
        auto found = stored.find(name);
        if (found == stored.end() && name.starts_with(prefix))
            found = stored.find(name.substr(prefix.size()));
        return found != stored.end() ? found->second.shape : std::vector<int64_t>();
    };
    for (ModuleShape& layer : info.head) {
        const std::vector<int64_t> weight = shape_of(layer.name + ".weight");
        const std::vector<int64_t> bias = shape_of(layer.name + ".bias");
        layer.has_bias = layer.has_bias || !bias.empty();
        if (weight == std::vector{layer.out, layer.in} && (!layer.has_bias || bias == std::vector{layer.out}))
            continue;
        info.new_tensors.insert(layer.name + ".weight");
        if (layer.has_bias) info.new_tensors.insert(layer.name + ".bias");
    }
    const std::vector<int64_t> last = shape_of(info.head.back().name + ".weight");
    info.replaced_outputs = !last.empty() && last.front() > 1 ? last.front() : 0;
}

}  // namespace

std::string classifier_architecture(const ModelInfo& info) {
    return fmt::format("{}ForSequenceClassification",
                       std::ranges::find(kKnownFamilies, info.type, &KnownFamily::type)->class_prefix);
}

std::vector<std::string> labels_of(const Json& config) {
    const Json names = config.value("id2label", Json::object());
    std::vector<std::string> labels(names.empty() ? config.value("num_labels", uint16_t{2}) : names.size());
    for (size_t i = 0; i < labels.size(); ++i)
        labels[i] = names.value(std::to_string(i), fmt::format("LABEL_{}", i));
    return labels;
}

int64_t ModelInfo::layer_parameters() const {
    const int64_t feed_matrices = rope_frequencies.empty() ? 2 : 3;
    return int64_t{width} * (2 * int64_t{heads + key_value_heads} * head_width + feed_matrices * inner_width);
}

int64_t ModelInfo::embedding_parameters() const {
    const int64_t tables = role == ModelRole::Policy && !tied_embeddings ? 2 : 1;
    return int64_t{width} * (tables * vocabulary + (rope_frequencies.empty() ? context : 0));
}

std::string ModelInfo::tensor_prefix() const {
    return is_encoder ? type + "." : type == "gpt2" ? "transformer." : "model.";
}

ModelInfo read_model_info(const fs::path& folder, ModelRole role) {
    ModelInfo info = read_info(folder, role, true);
    if (role == ModelRole::Classifier) info.head = classifier_head(info);
    return info;
}

ModelInfo read_scorer_info(const fs::path& folder) {
    ModelInfo info = read_info(folder, ModelRole::Classifier, false);
    if (info.labels.size() != 1) info.labels = {"LABEL_0"};
    info.head = classifier_head(info);
    info.head_tensors.clear();
    std::erase_if(info.modules, [](const ModuleShape& module) { return module.name == "lm_head"; });
    if (holds_weights(folder)) find_new_tensors(TensorFiles::of_model(folder).tensors(), info);
    return info;
}

}  // namespace reins
