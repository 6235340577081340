#include "assets/models/model_info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "assets/models/families.h"
#include "assets/models/model_files.h"
#include "base/problem.h"
#include "formats/tensors/safetensors.h"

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
                     fmt::format("Choose a model of type {}{}.", fmt::join(supported, ", "),
                                 is_policy || !needs_head ? "" : ", or serve it and use an http reward"));
}

void add_eos_tokens(const Json& config, std::vector<int32_t>& tokens) {
    // Iterating over a single number yields that number, and iterating over null yields nothing.
    for (const Json& id : config.value("eos_token_id", Json())) {
        if (std::ranges::find(tokens, id.get<int32_t>()) == tokens.end()) tokens.push_back(id);
    }
}

void check_model_info(const ModelInfo& info, const fs::path& file) {
    const bool uses_rope = !info.rope_frequencies.empty();
    if (std::min({info.num_layers, info.hidden_size, info.num_heads, info.num_kv_heads, info.head_dim,
                  info.intermediate_size, info.vocab_size, info.max_positions}) < 1 ||
        info.num_heads % info.num_kv_heads != 0 ||
        (uses_rope ? info.head_dim % 2 : info.hidden_size % info.num_heads) != 0 || info.first_position < 0 ||
        std::ranges::any_of(info.sliding_windows, [](int window) { return window < 0; })) {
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
        const KnownFamily& family = family_of(config, role, needs_head);
        if (const Json stored = config.value("quantization_config", Json()); !stored.is_null()) {
            throw InputError("",
                             fmt::format("The model is stored quantized, by {}.",
                                         stored.value("quant_method", "bitsandbytes")),
                             "Use its unquantized version. policy.quantization can quantize that to NF4.");
        }
        refuse_unsupported_options(config);
        info = family.read(config);
        if (info.activation == "swish") info.activation = "silu";
        info.type = family.type;
        info.role = role;
        info.labels = labels_of(config);
        if (!needs_head && info.labels.size() != 1 && is_saved_as(config, "ForSequenceClassification"))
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
    if (info.rope_frequencies.empty()) {
        info.num_kv_heads = info.num_heads;
        info.head_dim = info.hidden_size / std::max(1, info.num_heads);
    }
    if (role == ModelRole::Policy) info.head_tensors.clear();
    check_model_info(info, file);
    std::erase_if(info.eos_token_ids, [&](int32_t id) { return id < 0 || id >= info.vocab_size; });
    return info;
}

StoredTensors::const_iterator find_tensor(const StoredTensors& stored, const ModelInfo& info,
                                          const std::string& name) {
    const auto found = stored.find(name);
    const std::string prefix = info.tensor_prefix();
    return found == stored.end() && name.starts_with(prefix) ? stored.find(name.substr(prefix.size()))
                                                             : found;
}

// The stored tensors override a stale tie_word_embeddings or label count.
void follow_stored_tensors(const StoredTensors& stored, ModelInfo& info) {
    if (info.role == ModelRole::Classifier) {
        const auto last = stored.find(info.head_tensors.back());
        if (last == stored.end() || last->second.shape.size() != 2) return;
        if (const int64_t rows = last->second.shape[0]; rows != std::ssize(info.labels) && rows > 0)
            info.labels = labels_of({{"num_labels", rows}});
        return;
    }
    const auto embedding = find_tensor(stored, info, info.modules.front().name + ".weight");
    const auto head = stored.find("lm_head.weight");
    if (!info.tied_embeddings || embedding == stored.end() || head == stored.end()) return;
    const std::span<const std::byte> a = embedding->second.bytes;
    const std::span<const std::byte> b = head->second.bytes;
    info.tied_embeddings =
        a.size() == b.size() && (a.data() == b.data() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

// A layer's weight and bias are kept or reinitialized together.
void find_new_tensors(const StoredTensors& stored, ModelInfo& info) {
    const auto shape_of = [&](const std::string& name) {
        const auto found = find_tensor(stored, info, name);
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

bool config_has_label_count(const fs::path& folder) {
    const Json config = read_json_file(folder / "config.json");
    return config.contains("id2label") || config.contains("num_labels");
}

void refuse_unused_tensors(const fs::path& folder, const ModelInfo& info) {
    std::set<std::string> used;
    std::set<std::string> roots;  // such as "layers", under which all tensors belong to the backbone
    const std::string prefix = info.tensor_prefix();
    const auto short_name = [&](const std::string& name) {
        return name.substr(name.starts_with(prefix) ? prefix.size() : 0);
    };
    for (const ModuleShape& module : info.modules) {
        const std::string name = short_name(module.name);
        if (name == "lm_head" && info.role == ModelRole::Classifier) continue;
        roots.insert(name.substr(0, name.find('.')));
        used.insert({name + ".weight", name + ".gamma"});
        if (module.has_bias) used.insert({name + ".bias", name + ".beta"});
    }
    // Buffers that older versions of transformers saved.
    constexpr std::array buffers = {".inv_freq", ".attn.bias", ".masked_bias", ".position_ids",
                                    ".token_type_ids"};
    const TensorFiles files = TensorFiles::of_model(folder);
    for (const auto& entry : files.tensors()) {
        const std::string name = short_name(entry.first);
        if (used.contains(name) || !roots.contains(name.substr(0, name.find('.'))) ||
            std::ranges::any_of(buffers, [&](const char* buffer) { return name.ends_with(buffer); }))
            continue;
        throw InputError(
            "",
            fmt::format("The weights in {} have the tensor {}, which config.json does not account for.",
                        folder.string(), entry.first),
            "Use the config.json that was saved with these weights, or correct its layer count or bias "
            "flags.");
    }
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

int64_t ModelInfo::layer_parameters() const {
    const int64_t mlp_matrices = rope_frequencies.empty() ? 2 : 3;
    return int64_t{hidden_size} *
           (2 * int64_t{num_heads + num_kv_heads} * head_dim + mlp_matrices * intermediate_size);
}

int64_t ModelInfo::embedding_parameters() const {
    const int64_t embedding_matrices = role == ModelRole::Policy && !tied_embeddings ? 2 : 1;
    return int64_t{hidden_size} *
           (embedding_matrices * vocab_size + (rope_frequencies.empty() ? max_positions : 0));
}

std::string ModelInfo::tensor_prefix() const {
    return is_encoder ? type + "." : type == "gpt2" ? "transformer." : "model.";
}

ModelInfo read_model_info(const fs::path& folder, ModelRole role) {
    ModelInfo info = read_info(folder, role, true);
    if (contains_weights(folder)) follow_stored_tensors(TensorFiles::of_model(folder).tensors(), info);
    if (role == ModelRole::Classifier) info.head = classifier_head(info);
    return info;
}

ModelInfo read_trainable_classifier_info(const fs::path& folder) {
    ModelInfo info = read_info(folder, ModelRole::Classifier, false);
    if (info.labels.size() != 1) info.labels = {"LABEL_0"};
    info.head = classifier_head(info);
    info.head_tensors.clear();
    std::erase_if(info.modules, [](const ModuleShape& module) { return module.name == "lm_head"; });
    if (contains_weights(folder)) find_new_tensors(TensorFiles::of_model(folder).tensors(), info);
    return info;
}

}  // namespace reins
