#include "hub/model_info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "contract/problem.h"
#include "hub/families.h"

namespace reins {
namespace {

struct KnownFamily {
    std::string_view type;
    std::string_view policy_suffix;  // of its architecture's name; empty if it cannot generate
    ModelInfo (*read)(const Json& config);
};

constexpr std::array kKnownFamilies = {
    KnownFamily{"gpt2", "LMHeadModel", gpt2_info},     KnownFamily{"llama", "ForCausalLM", llama_info},
    KnownFamily{"mistral", "ForCausalLM", llama_info}, KnownFamily{"qwen2", "ForCausalLM", llama_info},
    KnownFamily{"qwen3", "ForCausalLM", llama_info},   KnownFamily{"bert", "", bert_info},
    KnownFamily{"distilbert", "", distilbert_info},    KnownFamily{"roberta", "", bert_info},
};

const KnownFamily& family_of(const Json& config, ModelRole role) {
    const std::string type = config.value("model_type", "");
    const bool is_policy = role == ModelRole::Policy;
    const char* as = is_policy ? "a policy" : "a classifier reward";
    std::vector<std::string_view> supported;
    for (const KnownFamily& family : kKnownFamilies) {
        const std::string_view suffix = is_policy ? family.policy_suffix : "ForSequenceClassification";
        if (suffix.empty()) continue;
        supported.push_back(family.type);
        if (family.type != type) continue;
        const Json saved_as = config.value("architectures", Json());
        if (saved_as.empty() || saved_as[0].get<std::string>().ends_with(suffix)) return family;
        throw InputError("",
                         fmt::format("The model is a {}, which has no head to serve as {}.",
                                     saved_as[0].get<std::string>(), as),
                         fmt::format("Choose a model whose architecture ends in {}.", suffix));
    }
    throw InputError("", fmt::format("A model of type \"{}\" is not supported as {}.", type, as),
                     fmt::format("Choose one of type {}{}.", fmt::join(supported, ", "),
                                 is_policy ? "" : ", or serve it and use an http reward"));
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

}  // namespace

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

ModelInfo read_model_info(const fs::path& folder, ModelRole role) {
    const fs::path file = folder / "config.json";
    const Json config = read_json_file(file);
    ModelInfo info;
    try {
        const KnownFamily& family = family_of(config, role);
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

}  // namespace reins
