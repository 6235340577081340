#include "hub/model_info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "contract/problem.h"

namespace reins {
namespace {

void require_option(const Json& config, const char* option, const Json& supported) {
    if (config.value(option, supported) == supported) return;
    throw InputError(
        "", fmt::format("The model sets {} to {}, which is not supported.", option, config[option].dump()),
        "Choose another model.");
}

ModelInfo gpt2_info(const Json& config) {
    require_option(config, "scale_attn_weights", true);
    require_option(config, "scale_attn_by_inverse_layer_idx", false);
    require_option(config, "add_cross_attention", false);
    const int width = config.value("n_embd", 768);
    const Json inner = config.value("n_inner", Json());
    return {.layers = config.value("n_layer", 12),
            .width = width,
            .heads = config.value("n_head", 12),
            .inner_width = inner.is_null() ? 4 * width : inner.get<int>(),
            .vocabulary = config.value("vocab_size", 50257),
            .context = config.value("n_positions", 1024),
            .activation = config.value("activation_function", "gelu_new"),
            .norm_epsilon = config.value("layer_norm_epsilon", 1e-5),
            .tied_embeddings = config.value("tie_word_embeddings", true)};
}

ModelInfo distilbert_info(const Json& config) {
    return {.layers = config.value("n_layers", 6),
            .width = config.value("dim", 768),
            .heads = config.value("n_heads", 12),
            .inner_width = config.value("hidden_dim", 3072),
            .vocabulary = config.value("vocab_size", 30522),
            .context = config.value("max_position_embeddings", 512),
            .activation = config.value("activation", "gelu"),
            .norm_epsilon = 1e-12,
            .head_tensors = {"pre_classifier.weight", "classifier.weight"}};
}

struct KnownFamily {
    std::string_view type;
    ModelRole role;
    std::string_view architecture_suffix;
    ModelInfo (*read)(const Json& config);
};

constexpr std::array kKnownFamilies = {
    KnownFamily{"gpt2", ModelRole::Policy, "LMHeadModel", gpt2_info},
    KnownFamily{"distilbert", ModelRole::Classifier, "ForSequenceClassification", distilbert_info},
};

const KnownFamily& family_of(const Json& config, ModelRole role) {
    const std::string type = config.value("model_type", "");
    const char* as = role == ModelRole::Policy ? "a policy" : "a classifier reward";
    std::vector<std::string_view> supported;
    for (const KnownFamily& family : kKnownFamilies) {
        if (family.role != role) continue;
        supported.push_back(family.type);
        if (family.type != type) continue;
        const Json saved_as = config.value("architectures", Json());
        if (saved_as.empty() || saved_as[0].get<std::string>().ends_with(family.architecture_suffix))
            return family;
        throw InputError(
            "",
            fmt::format("The model is a {}, which has no head to serve as {}.",
                        saved_as[0].get<std::string>(), as),
            fmt::format("Choose a model whose architecture ends in {}.", family.architecture_suffix));
    }
    throw InputError("", fmt::format("A model of type \"{}\" is not supported as {}.", type, as),
                     fmt::format("Choose one of type {}.", fmt::join(supported, " or ")));
}

void add_end_tokens(const Json& config, std::vector<int32_t>& tokens) {
    // Iterating over a single number gives that number, and over null nothing.
    for (const Json& id : config.value("eos_token_id", Json())) {
        if (std::ranges::find(tokens, id.get<int32_t>()) == tokens.end()) tokens.push_back(id);
    }
}

std::vector<std::string> labels_of(const Json& config) {
    const Json names = config.value("id2label", Json::object());
    std::vector<std::string> labels(names.empty() ? config.value("num_labels", size_t{2}) : names.size());
    for (size_t i = 0; i < labels.size(); ++i)
        labels[i] = names.value(std::to_string(i), fmt::format("LABEL_{}", i));
    return labels;
}

}  // namespace

int64_t ModelInfo::layer_parameters() const {
    return int64_t{width} * (4 * int64_t{width} + 2 * int64_t{inner_width});
}

int64_t ModelInfo::embedding_parameters() const {
    return int64_t{width} * (int64_t{vocabulary} + context);
}

ModelInfo read_model_info(const fs::path& folder, ModelRole role) {
    const fs::path file = folder / "config.json";
    const Json config = read_json_file(file);
    ModelInfo info;
    try {
        const KnownFamily& family = family_of(config, role);
        info = family.read(config);
        info.type = family.type;
        info.labels = labels_of(config);
        add_end_tokens(config, info.end_tokens);
        if (const fs::path more = folder / "generation_config.json"; fs::exists(more)) {
            add_end_tokens(read_json_file(more), info.end_tokens);
        }
    } catch (const Json::exception& error) {
        throw InputError(
            "", fmt::format("{} has a value of the wrong type: {}.", file.string(), parse_failure(error)),
            "Restore the file as transformers saved it.");
    }
    if (std::min({info.layers, info.width, info.heads, info.inner_width, info.vocabulary, info.context}) <
            1 ||
        info.width % info.heads != 0) {
        throw InputError("", file.string() + " gives sizes that no model can have.",
                         "Restore the file as transformers saved it.");
    }
    constexpr std::array activations = {"gelu", "gelu_new", "gelu_pytorch_tanh", "relu"};
    if (std::ranges::find(activations, info.activation) == activations.end()) {
        throw InputError("", fmt::format("The activation \"{}\" is not supported.", info.activation),
                         fmt::format("Choose a model with one of {}.", fmt::join(activations, ", ")));
    }
    std::erase_if(info.end_tokens, [&](int32_t id) { return id < 0 || id >= info.vocabulary; });
    return info;
}

}  // namespace reins
