#include "assets/models/families.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/problem.h"

namespace reins {
namespace {

using enum ModuleShape::Kind;

// Keeps a damaged file from causing huge allocations.
constexpr int kMaxConfigCount = 1 << 16;

// Null means the default, as in transformers.
template <typename T>
T option_or(const Json& config, const char* option, T default_value) {
    return config.value(option, Json()).is_null() ? default_value : config[option].get<T>();
}

void require_option(const Json& config, const char* option, const Json& supported) {
    if (option_or(config, option, supported) == supported) return;
    throw InputError(
        "", fmt::format("The model sets {} to {}, which is not supported.", option, config[option].dump()),
        "Choose another model.");
}

// Llama 3 scales the low frequencies, keeps the high ones, and interpolates between them.
double llama3_frequency(double frequency, const Json& rope) {
    const auto low = rope.at("low_freq_factor").get<double>();
    const auto high = rope.at("high_freq_factor").get<double>();
    const double rotations =
        rope.at("original_max_position_embeddings").get<double>() * frequency / (2 * std::numbers::pi);
    const double kept = rotations >= high ? 1 : rotations <= low ? 0 : (rotations - low) / (high - low);
    return frequency * (kept + (1 - kept) / rope.at("factor").get<double>());
}

// YaRN does the same, but interpolates linearly over a head's dimension pairs, not over the number of
// rotations.
double yarn_frequency(double frequency, int pair, int head_dim, const Json& rope) {
    const auto pair_with_rotations = [&](const char* option, double default_value) {
        const double rotations =
            option_or(rope, option, 0.0) != 0 ? rope[option].get<double>() : default_value;
        const double max_positions = rope.at("original_max_position_embeddings");
        return head_dim * std::log(max_positions / (rotations * 2 * std::numbers::pi)) /
               (2 * std::log(rope.at("rope_theta").get<double>()));
    };
    const bool truncates = !rope.contains("truncate") || option_or(rope, "truncate", false);
    const double fast = pair_with_rotations("beta_fast", 32);
    const double slow = pair_with_rotations("beta_slow", 1);
    const double low = std::max(truncates ? std::floor(fast) : fast, 0.0);
    const double high = std::min<double>(truncates ? std::ceil(slow) : slow, head_dim - 1);
    const double scaled = std::clamp((pair - low) / (high == low ? 0.001 : high - low), 0.0, 1.0);
    return frequency * (1 - scaled + scaled / rope.at("factor").get<double>());
}

double yarn_scale(const Json& rope) {
    const double factor = rope.at("factor");
    const auto scale = [&](double weight) { return factor <= 1 ? 1 : 0.1 * weight * std::log(factor) + 1; };
    const double own = option_or(rope, "mscale", 0.0);
    const double shared = option_or(rope, "mscale_all_dim", 0.0);
    return option_or(rope, "attention_factor",
                     own != 0 && shared != 0 ? scale(own) / scale(shared) : scale(1));
}

// Fills in defaults and top-level options. Transformers 5 moved rope_theta and rope_scaling into
// rope_parameters.
Json rope_parameters(const Json& config, int max_positions) {
    const bool is_legacy = !config.value("rope_scaling", Json()).empty();
    Json rope = option_or(config, is_legacy ? "rope_scaling" : "rope_parameters", Json::object());
    for (const char* layer_type : {"full_attention", "sliding_attention"})
        require_option(rope, layer_type, Json());
    require_option(config, "partial_rotary_factor", 1.0);
    require_option(rope, "partial_rotary_factor", 1.0);
    rope["rope_type"] = rope.value("rope_type", rope.value("type", "default"));
    rope["rope_theta"] = option_or(rope, "rope_theta", option_or(config, "rope_theta", 10000.0));
    constexpr const char* original = "original_max_position_embeddings";
    rope[original] = option_or(config, original, option_or<double>(rope, original, max_positions));
    if (rope["rope_type"] == "yarn")
        rope["factor"] = option_or(rope, "factor", max_positions / rope[original].get<double>());
    return rope;
}

void add_rope(ModelInfo& info, const Json& config) {
    const Json rope = rope_parameters(config, info.max_positions);
    const std::string type = rope.at("rope_type");
    if (type != "default" && type != "llama3" && type != "linear" && type != "yarn") {
        throw InputError(
            "", fmt::format("The RoPE scaling \"{}\" is not supported.", type),
            "Choose a model with none, llama3, linear or yarn. Where it was added for long contexts, "
            "remove it from a copy of config.json.");
    }
    for (int i = 0; i < std::min(info.head_dim, kMaxConfigCount); i += 2) {
        double frequency =
            std::pow(rope.at("rope_theta").get<double>(), -static_cast<double>(i) / info.head_dim);
        if (type == "llama3") frequency = llama3_frequency(frequency, rope);
        if (type == "linear") frequency /= rope.at("factor").get<double>();
        if (type == "yarn") frequency = yarn_frequency(frequency, i / 2, info.head_dim, rope);
        info.rope_frequencies.push_back(static_cast<float>(frequency));
    }
    if (type != "yarn") return;
    info.rope_scale = static_cast<float>(yarn_scale(rope));
    // Qwen's model cards add YaRN without raising max_position_embeddings.
    const double scaled =
        rope.at("factor").get<double>() * rope.at("original_max_position_embeddings").get<double>();
    if (scaled > info.max_positions)
        info.max_positions = static_cast<int>(std::min<double>(scaled, INT32_MAX));
}

std::vector<int> sliding_windows_of(const Json& config, const std::string& type, int num_layers) {
    const bool slides =
        type == "mistral" || (type != "llama" && option_or(config, "use_sliding_window", false));
    const int window = !slides                             ? 0
                       : config.contains("sliding_window") ? option_or(config, "sliding_window", 0)
                                                           : 4096;
    const Json kinds = type != "llama" ? config.value("layer_types", Json()) : Json();
    const int first = type == "mistral" ? 0 : option_or(config, "max_window_layers", 28);
    std::vector<int> sliding_windows;
    for (int layer = 0; layer < std::min(num_layers, kMaxConfigCount); ++layer) {
        const Json kind = !kinds.is_null() ? kinds.at(layer)
                                           : Json(layer >= first ? "sliding_attention" : "full_attention");
        if (kind != "sliding_attention" && kind != "full_attention") {
            throw InputError("", fmt::format("The layer type {} is not supported.", kind.dump()),
                             "Choose another model.");
        }
        sliding_windows.push_back(kind == "sliding_attention" ? window : 0);
    }
    return sliding_windows;
}

void add_block_modules(ModelInfo& info, const char* blocks, const std::vector<ModuleShape>& block) {
    for (int layer = 0; layer < std::min(info.num_layers, kMaxConfigCount); ++layer) {
        for (ModuleShape module : block) {
            module.name = fmt::format("{}.{}.{}", blocks, layer, module.name);
            info.modules.push_back(std::move(module));
        }
    }
}

void add_llama_modules(ModelInfo& info) {
    const int64_t hidden_size = info.hidden_size;
    const int64_t queries = int64_t{info.num_heads} * info.head_dim;
    const int64_t keys = int64_t{info.num_kv_heads} * info.head_dim;
    std::vector<ModuleShape> block = {
        {"input_layernorm", Other, hidden_size},
        {"self_attn.q_proj", Linear, queries, hidden_size, info.query_key_value_bias},
        {"self_attn.k_proj", Linear, keys, hidden_size, info.query_key_value_bias},
        {"self_attn.v_proj", Linear, keys, hidden_size, info.query_key_value_bias},
        {"self_attn.o_proj", Linear, hidden_size, queries, info.attention_out_bias},
        {"post_attention_layernorm", Other, hidden_size},
        {"mlp.gate_proj", Linear, info.intermediate_size, hidden_size, info.mlp_bias},
        {"mlp.up_proj", Linear, info.intermediate_size, hidden_size, info.mlp_bias},
        {"mlp.down_proj", Linear, hidden_size, info.intermediate_size, info.mlp_bias}};
    if (info.query_key_norms) {
        block.push_back({"self_attn.q_norm", Other, info.head_dim});
        block.push_back({"self_attn.k_norm", Other, info.head_dim});
    }
    info.modules = {{"model.embed_tokens", Other, info.vocab_size, hidden_size},
                    {"model.norm", Other, hidden_size},
                    {"lm_head", Other, info.vocab_size, hidden_size}};
    add_block_modules(info, "model.layers", block);
}

void add_encoder_modules(ModelInfo& info, const std::string& type, const char* blocks,
                         const std::vector<ModuleShape>& block) {
    const std::string embeddings = type + ".embeddings.";
    info.is_encoder = true;
    info.modules = {{embeddings + "word_embeddings", Other, info.vocab_size, info.hidden_size},
                    {embeddings + "position_embeddings", Other, info.first_position + info.max_positions,
                     info.hidden_size},
                    {embeddings + "LayerNorm", Other, info.hidden_size, 0, true}};
    if (info.token_types > 0)
        info.modules.push_back(
            {embeddings + "token_type_embeddings", Other, info.token_types, info.hidden_size});
    add_block_modules(info, (type + "." + blocks).c_str(), block);
}

}  // namespace

void refuse_unsupported_options(const Json& config) {
    for (const char* option : {"per_layer_config", "transformers_weights"})
        require_option(config, option, Json());
    const std::string type = config.at("model_type");
    if (!type.ends_with("bert") && type != "roberta") require_option(config, "is_causal", true);
}

ModelInfo gpt2_info(const Json& config) {
    require_option(config, "scale_attn_weights", true);
    require_option(config, "scale_attn_by_inverse_layer_idx", false);
    require_option(config, "add_cross_attention", false);
    const int hidden_size = config.value("hidden_size", config.value("n_embd", 768));
    ModelInfo info{
        .num_layers = config.value("num_hidden_layers", config.value("n_layer", 12)),
        .hidden_size = hidden_size,
        .num_heads = config.value("num_attention_heads", config.value("n_head", 12)),
        .intermediate_size = option_or(config, "n_inner", 4 * hidden_size),
        .vocab_size = config.value("vocab_size", 50257),
        .max_positions = config.value("max_position_embeddings", config.value("n_positions", 1024)),
        .activation = config.value("activation_function", "gelu_new"),
        .norm_epsilon = config.value("layer_norm_epsilon", 1e-5),
        .tied_embeddings = config.value("tie_word_embeddings", true),
        .head_tensors = {"score.weight"}};
    info.modules = {{"transformer.wte", Other, info.vocab_size, hidden_size},
                    {"transformer.wpe", Other, info.max_positions, hidden_size},
                    {"transformer.ln_f", Other, hidden_size, 0, true},
                    {"lm_head", Other, info.vocab_size, hidden_size}};
    add_block_modules(info, "transformer.h",
                      {{"ln_1", Other, hidden_size, 0, true},
                       {"attn.c_attn", Linear, 3 * int64_t{hidden_size}, hidden_size, true},
                       {"attn.c_proj", Linear, hidden_size, hidden_size, true},
                       {"ln_2", Other, hidden_size, 0, true},
                       {"mlp.c_fc", Linear, info.intermediate_size, hidden_size, true},
                       {"mlp.c_proj", Linear, hidden_size, info.intermediate_size, true}});
    return info;
}

ModelInfo llama_info(const Json& config) {
    const std::string type = config.at("model_type");
    const bool attention_bias =
        (type == "llama" || type == "qwen3") && option_or(config, "attention_bias", false);
    ModelInfo info{.num_layers = config.at("num_hidden_layers"),
                   .hidden_size = config.at("hidden_size"),
                   .num_heads = config.at("num_attention_heads"),
                   .intermediate_size = config.at("intermediate_size"),
                   .vocab_size = config.at("vocab_size"),
                   .max_positions = config.value("max_position_embeddings", type == "llama"     ? 2048
                                                                            : type == "mistral" ? 131072
                                                                                                : 32768),
                   .activation = config.value("hidden_act", "silu"),
                   .norm_epsilon = config.value("rms_norm_eps", 1e-6),
                   .tied_embeddings = config.value("tie_word_embeddings", false),
                   .head_tensors = {"score.weight"},
                   .query_key_norms = type == "qwen3",
                   .query_key_value_bias = attention_bias || type == "qwen2",
                   .attention_out_bias = attention_bias,
                   .mlp_bias = type == "llama" && option_or(config, "mlp_bias", false)};
    // A missing num_key_value_heads means the config class's default; null means num_attention_heads.
    const bool has_count = type == "llama" || config.contains("num_key_value_heads");
    info.num_kv_heads = has_count           ? option_or(config, "num_key_value_heads", info.num_heads)
                        : type == "mistral" ? 8
                                            : 32;
    info.head_dim =
        option_or(config, "head_dim", type == "qwen3" ? 128 : info.hidden_size / std::max(1, info.num_heads));
    add_rope(info, config);
    info.sliding_windows = sliding_windows_of(config, type, info.num_layers);
    add_llama_modules(info);
    return info;
}

ModelInfo bert_info(const Json& config) {
    require_option(config, "position_embedding_type", "absolute");
    require_option(config, "is_decoder", false);
    const bool is_roberta = config.at("model_type") == "roberta";
    // RoBERTa's positions start after its pad token's id.
    const int first_position = is_roberta ? option_or(config, "pad_token_id", 1) + 1 : 0;
    ModelInfo info{.num_layers = config.value("num_hidden_layers", 12),
                   .hidden_size = config.value("hidden_size", 768),
                   .num_heads = config.value("num_attention_heads", 12),
                   .intermediate_size = config.value("intermediate_size", 3072),
                   .vocab_size = config.value("vocab_size", is_roberta ? 50265 : 30522),
                   .max_positions = config.value("max_position_embeddings", 512) - first_position,
                   .activation = config.value("hidden_act", "gelu"),
                   .norm_epsilon = config.value("layer_norm_eps", 1e-12),
                   .head_tensors = {is_roberta ? "classifier.out_proj.weight" : "classifier.weight"},
                   .token_types = config.value("type_vocab_size", 2),
                   .first_position = first_position};
    const int64_t hidden_size = info.hidden_size;
    add_encoder_modules(info, config.at("model_type"), "encoder.layer",
                        {{"attention.self.query", Linear, hidden_size, hidden_size, true},
                         {"attention.self.key", Linear, hidden_size, hidden_size, true},
                         {"attention.self.value", Linear, hidden_size, hidden_size, true},
                         {"attention.output.dense", Linear, hidden_size, hidden_size, true},
                         {"attention.output.LayerNorm", Other, hidden_size, 0, true},
                         {"intermediate.dense", Linear, info.intermediate_size, hidden_size, true},
                         {"output.dense", Linear, hidden_size, info.intermediate_size, true},
                         {"output.LayerNorm", Other, hidden_size, 0, true}});
    return info;
}

ModelInfo distilbert_info(const Json& config) {
    ModelInfo info{.num_layers = config.value("num_hidden_layers", config.value("n_layers", 6)),
                   .hidden_size = config.value("hidden_size", config.value("dim", 768)),
                   .num_heads = config.value("num_attention_heads", config.value("n_heads", 12)),
                   .intermediate_size = config.value("hidden_dim", 3072),
                   .vocab_size = config.value("vocab_size", 30522),
                   .max_positions = config.value("max_position_embeddings", 512),
                   .activation = config.value("activation", "gelu"),
                   .norm_epsilon = 1e-12,
                   .head_tensors = {"pre_classifier.weight", "classifier.weight"}};
    const int64_t hidden_size = info.hidden_size;
    add_encoder_modules(info, "distilbert", "transformer.layer",
                        {{"attention.q_lin", Linear, hidden_size, hidden_size, true},
                         {"attention.k_lin", Linear, hidden_size, hidden_size, true},
                         {"attention.v_lin", Linear, hidden_size, hidden_size, true},
                         {"attention.out_lin", Linear, hidden_size, hidden_size, true},
                         {"sa_layer_norm", Other, hidden_size, 0, true},
                         {"ffn.lin1", Linear, info.intermediate_size, hidden_size, true},
                         {"ffn.lin2", Linear, hidden_size, info.intermediate_size, true},
                         {"output_layer_norm", Other, hidden_size, 0, true}});
    return info;
}

std::vector<ModuleShape> classifier_head(const ModelInfo& info) {
    const int64_t labels = std::ssize(info.labels);
    if (info.is_decoder()) return {{"score", Other, labels, info.hidden_size}};
    const bool is_roberta = info.type == "roberta";
    const char* pooling = is_roberta            ? "classifier.dense"
                          : info.type == "bert" ? "bert.pooler.dense"
                                                : "pre_classifier";
    return {{pooling, Other, info.hidden_size, info.hidden_size, true},
            {is_roberta ? "classifier.out_proj" : "classifier", Other, labels, info.hidden_size, true}};
}

}  // namespace reins
