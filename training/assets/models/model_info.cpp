#include "assets/models/model_info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "assets/models/families/config_options.h"
#include "assets/models/families/families.h"
#include "assets/models/model_files.h"
#include "assets/models/stored_weights.h"
#include "base/problem.h"

namespace reins {
namespace {

constexpr std::string_view kClassifierSuffix = "ForSequenceClassification";

bool is_saved_as(const Json& config, std::string_view suffix) {
    const Json saved_as = config.value("architectures", Json());
    return !saved_as.empty() && saved_as[0].get<std::string>().ends_with(suffix);
}

const ModelFamily& family_of(const Json& config, ModelRole role, bool needs_head) {
    const std::string type = config.value("model_type", "");
    const bool is_policy = role == ModelRole::Policy;
    const char* as = is_policy ? "a policy" : needs_head ? "a classifier reward" : "a model to train";
    std::vector<std::string_view> supported;
    for (const ModelFamily& family : model_families()) {
        const std::string_view suffix =
            is_policy ? std::string_view(family.policy_suffix) : kClassifierSuffix;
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
                     fmt::format("Choose a model of type {}{}.", fmt::join(supported, ", "),
                                 is_policy || !needs_head ? "" : ", or serve it and use an http reward"));
}

void add_eos_tokens(const Json& config, std::vector<int32_t>& tokens) {
    // Iterating over a single number yields that number, and iterating over null yields nothing.
    for (const Json& id : config.value("eos_token_id", Json())) {
        if (std::ranges::find(tokens, id.get<int32_t>()) == tokens.end()) tokens.push_back(id);
    }
}

bool has_valid_sizes(const ModelSpec& spec) {
    if (std::min({spec.num_layers, spec.hidden_size, spec.num_heads, spec.num_kv_heads, spec.head_dim,
                  spec.intermediate_size, spec.vocab_size, spec.max_positions}) < 1)
        return false;
    const auto is_valid = [&](const BlockSpec& block) {
        return block.attention.sliding_window >= 0 &&
               block.attention.output.in == int64_t{spec.num_heads} * spec.head_dim;
    };
    return spec.num_heads % spec.num_kv_heads == 0 && (!spec.rope || spec.head_dim % 2 == 0) &&
           spec.embedding.first_position >= 0 && std::ranges::all_of(spec.blocks, is_valid);
}

void check_model_info(const ModelInfo& info, const fs::path& file) {
    if (!has_valid_sizes(info)) {
        throw InputError("", file.string() + " has sizes that no model can have.",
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
        const ModelFamily& family = family_of(config, role, needs_head);
        if (const Json stored = config.value("quantization_config", Json()); !stored.is_null()) {
            throw InputError("",
                             fmt::format("The model is stored quantized, by {}.",
                                         stored.value("quant_method", "bitsandbytes")),
                             "Use its unquantized version. policy.quantization can quantize that to NF4.");
        }
        for (const char* option : {"per_layer_config", "transformers_weights"})
            families::require_option(config, option, Json());
        info = ModelInfo{family.read(config)};
        if (info.is_decoder()) families::require_option(config, "is_causal", true);
        if (info.activation == "swish") info.activation = "silu";
        if (info.activation == "gelu_fast") info.activation = "gelu_new";
        info.classifier_class = family.class_prefix + std::string(kClassifierSuffix);
        info.role = role;
        info.labels = labels_of(config);
        if (!needs_head && info.labels.size() != 1 && is_saved_as(config, kClassifierSuffix))
            info.replaced_outputs = std::ssize(info.labels);
        if (const Json pad = config.value("pad_token_id", Json()); pad.is_number())
            info.pad_token_id = pad.get<int32_t>();
        info.is_multi_label = config.value("problem_type", Json()) == "multi_label_classification";
        // As in transformers, generation_config.json alone decides if it exists.
        const fs::path generation = folder / "generation_config.json";
        add_eos_tokens(fs::exists(generation) ? read_json_file(generation) : config, info.eos_token_ids);
    } catch (const Json::exception& error) {
        throw InputError("",
                         fmt::format("{} lacks a value, or has one of the wrong type: {}.", file.string(),
                                     parse_failure(error)),
                         "Restore the file as transformers saved it.");
    }
    check_model_info(info, file);
    std::erase_if(info.eos_token_ids, [&](int32_t id) { return id < 0 || id >= info.vocab_size; });
    return info;
}

// The stored tensors override a stale tie_word_embeddings or label count.
void follow_stored_tensors(const StoredTensors& stored, ModelInfo& info) {
    if (info.role == ModelRole::Classifier) {
        const auto last = stored.find(info.classifier.output + ".weight");
        if (last == stored.end() || last->second.shape.size() != 2) return;
        if (const int64_t rows = last->second.shape[0]; rows != std::ssize(info.labels) && rows > 0)
            info.labels = labels_of({{"num_labels", rows}});
        return;
    }
    const auto embedding = find_stored_tensor(stored, info.tensor_prefix, info.embedding_weight());
    const auto head = stored.find(kLmHeadWeight);
    if (!info.tied_embeddings || embedding == stored.end() || head == stored.end()) return;
    const std::span<const std::byte> a = embedding->second.bytes;
    const std::span<const std::byte> b = head->second.bytes;
    info.tied_embeddings =
        a.size() == b.size() && (a.data() == b.data() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

// A layer's weight and bias are kept or reinitialized together.
void find_new_tensors(const StoredTensors& stored, ModelInfo& info) {
    const auto shape_of = [&](const std::string& name) {
        const auto found = find_stored_tensor(stored, info.tensor_prefix, name);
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

bool config_has_label_count(const fs::path& folder) {
    const Json config = read_json_file(folder / "config.json");
    return config.contains("id2label") || config.contains("num_labels");
}

void refuse_generation_rules(const fs::path& folder) {
    const fs::path file =
        folder / (fs::exists(folder / "generation_config.json") ? "generation_config.json" : "config.json");
    const Json config = read_json_file(file);
    // Each option with the value that disables it. The run's own settings replace temperature, top_p and
    // similar options.
    static const Json rules =
        Json::parse(R"({"suppress_tokens": [], "begin_suppress_tokens": [], "bad_words_ids": [],
        "sequence_bias": [], "forced_bos_token_id": null, "forced_eos_token_id": null, "no_repeat_ngram_size": 0,
        "exponential_decay_length_penalty": null, "typical_p": 1, "epsilon_cutoff": 0, "eta_cutoff": 0, "top_h": null,
        "guidance_scale": 1, "num_beams": 1, "watermarking_config": null, "token_healing": false, "stop_strings": [],
        "encoder_repetition_penalty": 1, "encoder_no_repeat_ngram_size": 0,
        "min_length": 0, "min_new_tokens": 0})");
    for (const auto& [key, off] : rules.items()) {
        if (!config.contains(key) || config[key].is_null() || config[key] == off) continue;
        throw InputError("",
                         fmt::format("{} sets {} to {}, and Reins does not sample that way.", file.string(),
                                     key, config[key].dump()),
                         "Remove it from a copy of the model's folder. For stop strings or a minimum "
                         "response length, use the settings under generation.");
    }
}

std::vector<std::string> labels_of(const Json& config) {
    const Json names = config.value("id2label", Json::object());
    std::vector<std::string> labels(names.empty() ? config.value("num_labels", uint16_t{2}) : names.size());
    for (size_t i = 0; i < labels.size(); ++i)
        labels[i] = names.value(std::to_string(i), fmt::format("LABEL_{}", i));
    return labels;
}

std::vector<ModuleShape> ModelInfo::modules() const {
    std::vector<ModuleShape> all = backbone_modules();
    if (role == ModelRole::Policy) all.push_back({kLmHead, ModuleShape::Kind::Head, vocab_size, hidden_size});
    return all;
}

int64_t ModelInfo::embedding_parameters() const {
    const int64_t embedding_matrices = role == ModelRole::Policy && !tied_embeddings ? 2 : 1;
    return int64_t{hidden_size} *
           (embedding_matrices * vocab_size + (embedding.positions ? max_positions : 0));
}

ModelSpec read_model_spec(const fs::path& folder) {
    return read_info(folder, ModelRole::Classifier, false);
}

ModelInfo read_model_info(const fs::path& folder, ModelRole role) {
    ModelInfo info = read_info(folder, role, true);
    if (contains_weights(folder)) follow_stored_tensors(open_model_weights(folder, info).tensors(), info);
    if (role == ModelRole::Classifier) info.head = info.classifier_modules(std::ssize(info.labels));
    return info;
}

ModelInfo read_trainable_classifier_info(const fs::path& folder) {
    ModelInfo info = read_info(folder, ModelRole::Classifier, false);
    if (info.labels.size() != 1) info.labels = {"LABEL_0"};
    info.head = info.classifier_modules(std::ssize(info.labels));
    if (contains_weights(folder)) find_new_tensors(open_model_weights(folder, info).tensors(), info);
    return info;
}

}  // namespace reins
