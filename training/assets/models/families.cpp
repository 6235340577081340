#include "assets/models/families.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/problem.h"

namespace reins {
namespace {

using enum ModuleShape::Kind;

// Keeps a damaged file from asking for lists that no memory holds.
constexpr int kLargestCount = 1 << 16;

// Null stands for the default, as in transformers.
template <typename T>
T option_or(const Json& config, const char* option, T fallback) {
    return config.value(option, Json()).is_null() ? fallback : config[option].get<T>();
}

void require_option(const Json& config, const char* option, const Json& supported) {
    if (option_or(config, option, supported) == supported) return;
    throw InputError(
        "", fmt::format("The model sets {} to {}, which is not supported.", option, config[option].dump()),
        "Choose another model.");
}

// Llama 3 stretches the long waves, leaves the short ones, and blends those between.
double llama3_frequency(double frequency, const Json& rope) {
    const auto low = rope.at("low_freq_factor").get<double>();
    const auto high = rope.at("high_freq_factor").get<double>();
    const double turns =
        rope.at("original_max_position_embeddings").get<double>() * frequency / (2 * std::numbers::pi);
    const double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    return frequency * (kept + (1 - kept) / rope.at("factor").get<double>());
}

// YaRN does the same, but blends linearly over the pairs of a head and not over the turns.
double yarn_frequency(double frequency, int pair, int head_width, const Json& rope) {
    const auto pair_with_turns = [&](const char* option, double fallback) {
        const double turns = option_or(rope, option, 0.0) != 0 ? rope[option].get<double>() : fallback;
        const double context = rope.at("original_max_position_embeddings");
        return head_width * std::log(context / (turns * 2 * std::numbers::pi)) /
               (2 * std::log(rope.at("rope_theta").get<double>()));
    };
    const bool truncates = !rope.contains("truncate") || option_or(rope, "truncate", false);
    const double fast = pair_with_turns("beta_fast", 32);
    const double slow = pair_with_turns("beta_slow", 1);
    const double low = std::max(truncates ? std::floor(fast) : fast, 0.0);
    const double high = std::min<double>(truncates ? std::ceil(slow) : slow, head_width - 1);
    const double stretched = std::clamp((pair - low) / (high == low ? 0.001 : high - low), 0.0, 1.0);
    return frequency * (1 - stretched + stretched / rope.at("factor").get<double>());
}

double yarn_scale(const Json& rope) {
    const double factor = rope.at("factor");
    const auto scale = [&](double weight) { return factor <= 1 ? 1 : 0.1 * weight * std::log(factor) + 1; };
    const double own = option_or(rope, "mscale", 0.0);
    const double shared = option_or(rope, "mscale_all_dim", 0.0);
    return option_or(rope, "attention_factor",
                     own != 0 && shared != 0 ? scale(own) / scale(shared) : scale(1));
}

// With all that may stand beside it filled in. Transformers 5 moved rope_theta and rope_scaling here.
Json rope_parameters(const Json& config, int context) {
    const bool is_older = !config.value("rope_scaling", Json()).empty();
    Json rope = option_or(config, is_older ? "rope_scaling" : "rope_parameters", Json::object());
    for (const char* layer_type : {"full_attention", "sliding_attention"})
        require_option(rope, layer_type, Json());
    require_option(config, "partial_rotary_factor", 1.0);
    require_option(rope, "partial_rotary_factor", 1.0);
    rope["rope_type"] = rope.value("rope_type", rope.value("type", "default"));
    rope["rope_theta"] = option_or(rope, "rope_theta", option_or(config, "rope_theta", 10000.0));
    constexpr const char* original = "original_max_position_embeddings";
    rope[original] = option_or(config, original, option_or<double>(rope, original, context));
    if (rope["rope_type"] == "yarn")
        rope["factor"] = option_or(rope, "factor", context / rope[original].get<double>());
    return rope;
}

void add_rope(ModelInfo& info, const Json& config) {
    const Json rope = rope_parameters(config, info.context);
    const std::string type = rope.at("rope_type");
    if (type != "default" && type != "llama3" && type != "linear" && type != "yarn") {
        throw InputError(
            "", fmt::format("The RoPE scaling \"{}\" is not supported.", type),
            "Choose a model with none, llama3, linear or yarn. Where it was added for long contexts, "
            "remove it from a copy of config.json.");
    }
    for (int i = 0; i < std::min(info.head_width, kLargestCount); i += 2) {
        double frequency =
            std::pow(rope.at("rope_theta").get<double>(), -static_cast<double>(i) / info.head_width);
        if (type == "llama3") frequency = llama3_frequency(frequency, rope);
        if (type == "linear") frequency /= rope.at("factor").get<double>();
        if (type == "yarn") frequency = yarn_frequency(frequency, i / 2, info.head_width, rope);
        info.rope_frequencies.push_back(static_cast<float>(frequency));
    }
    if (type != "yarn") return;
    info.rope_scale = static_cast<float>(yarn_scale(rope));
    // Qwen's cards add YaRN and leave max_position_embeddings as it was.
    const double stretched =
        rope.at("factor").get<double>() * rope.at("original_max_position_embeddings").get<double>();
    if (stretched > info.context) info.context = static_cast<int>(std::min<double>(stretched, INT32_MAX));
}

std::vector<int> windows_of(const Json& config, const std::string& type, int layers) {
    const bool slides =
        type == "mistral" || (type != "llama" && option_or(config, "use_sliding_window", false));
    const int window = !slides                             ? 0
                       : config.contains("sliding_window") ? option_or(config, "sliding_window", 0)
                                                           : 4096;
    const Json kinds = type != "llama" ? config.value("layer_types", Json()) : Json();
    const int first = type == "mistral" ? 0 : option_or(config, "max_window_layers", 28);
    std::vector<int> windows;
    for (int layer = 0; layer < std::min(layers, kLargestCount); ++layer) {
        const Json kind = !kinds.is_null() ? kinds.at(layer)
                                           : Json(layer >= first ? "sliding_attention" : "full_attention");
        if (kind != "sliding_attention" && kind != "full_attention") {
            throw InputError("", fmt::format("The layer type {} is not supported.", kind.dump()),
                             "Choose another model.");
        }
        windows.push_back(kind == "sliding_attention" ? window : 0);
    }
    return windows;
}

void add_block_modules(ModelInfo& info, const char* blocks, const std::vector<ModuleShape>& block) {
    for (int layer = 0; layer < std::min(info.layers, kLargestCount); ++layer) {
        for (ModuleShape module : block) {
            module.name = fmt::format("{}.{}.{}", blocks, layer, module.name);
            info.modules.push_back(std::move(module));
        }
    }
}

void add_llama_modules(ModelInfo& info) {
    const int64_t width = info.width;
    const int64_t queries = int64_t{info.heads} * info.head_width;
    const int64_t keys = int64_t{info.key_value_heads} * info.head_width;
    std::vector<ModuleShape> block = {{"input_layernorm", Other, width},
                                      {"self_attn.q_proj", Linear, queries, width, info.query_key_value_bias},
                                      {"self_attn.k_proj", Linear, keys, width, info.query_key_value_bias},
                                      {"self_attn.v_proj", Linear, keys, width, info.query_key_value_bias},
                                      {"self_attn.o_proj", Linear, width, queries, info.attention_out_bias},
                                      {"post_attention_layernorm", Other, width},
                                      {"mlp.gate_proj", Linear, info.inner_width, width, info.feed_bias},
                                      {"mlp.up_proj", Linear, info.inner_width, width, info.feed_bias},
                                      {"mlp.down_proj", Linear, width, info.inner_width, info.feed_bias}};
    if (info.query_key_norms) {
        block.push_back({"self_attn.q_norm", Other, info.head_width});
        block.push_back({"self_attn.k_norm", Other, info.head_width});
    }
    info.modules = {{"model.embed_tokens", Other, info.vocabulary, width},
                    {"model.norm", Other, width},
                    {"lm_head", Other, info.vocabulary, width}};
    add_block_modules(info, "model.layers", block);
}

void add_encoder_modules(ModelInfo& info, const std::string& type, const char* blocks,
                         const std::vector<ModuleShape>& block) {
    const std::string embeddings = type + ".embeddings.";
    info.is_encoder = true;
    info.modules = {
        {embeddings + "word_embeddings", Other, info.vocabulary, info.width},
        {embeddings + "position_embeddings", Other, info.first_position + info.context, info.width},
        {embeddings + "LayerNorm", Other, info.width, 0, true}};
    if (info.token_types > 0)
        info.modules.push_back({embeddings + "token_type_embeddings", Other, info.token_types, info.width});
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
    const int width = config.value("hidden_size", config.value("n_embd", 768));
    ModelInfo info{.layers = config.value("num_hidden_layers", config.value("n_layer", 12)),
                   .width = width,
                   .heads = config.value("num_attention_heads", config.value("n_head", 12)),
                   .inner_width = option_or(config, "n_inner", 4 * width),
                   .vocabulary = config.value("vocab_size", 50257),
                   .context = config.value("max_position_embeddings", config.value("n_positions", 1024)),
                   .activation = config.value("activation_function", "gelu_new"),
                   .norm_epsilon = config.value("layer_norm_epsilon", 1e-5),
                   .tied_embeddings = config.value("tie_word_embeddings", true),
                   .head_tensors = {"score.weight"}};
    info.modules = {{"transformer.wte", Other, info.vocabulary, width},
                    {"transformer.wpe", Other, info.context, width},
                    {"transformer.ln_f", Other, width, 0, true},
                    {"lm_head", Other, info.vocabulary, width}};
    add_block_modules(info, "transformer.h",
                      {{"ln_1", Other, width, 0, true},
                       {"attn.c_attn", Linear, 3 * int64_t{width}, width, true},
                       {"attn.c_proj", Linear, width, width, true},
                       {"ln_2", Other, width, 0, true},
                       {"mlp.c_fc", Linear, info.inner_width, width, true},
                       {"mlp.c_proj", Linear, width, info.inner_width, true}});
    return info;
}

ModelInfo llama_info(const Json& config) {
    const std::string type = config.at("model_type");
    const bool attention_bias =
        (type == "llama" || type == "qwen3") && option_or(config, "attention_bias", false);
    ModelInfo info{.layers = config.at("num_hidden_layers"),
                   .width = config.at("hidden_size"),
                   .heads = config.at("num_attention_heads"),
                   .inner_width = config.at("intermediate_size"),
                   .vocabulary = config.at("vocab_size"),
                   .context = config.value("max_position_embeddings", type == "llama"     ? 2048
                                                                      : type == "mistral" ? 131072
                                                                                          : 32768),
                   .activation = config.value("hidden_act", "silu"),
                   .norm_epsilon = config.value("rms_norm_eps", 1e-6),
                   .tied_embeddings = config.value("tie_word_embeddings", false),
                   .head_tensors = {"score.weight"},
                   .query_key_norms = type == "qwen3",
                   .query_key_value_bias = attention_bias || type == "qwen2",
                   .attention_out_bias = attention_bias,
                   .feed_bias = type == "llama" && option_or(config, "mlp_bias", false)};
    // A missing count is the class's default, and null that of the heads.
    const bool has_count = type == "llama" || config.contains("num_key_value_heads");
    info.key_value_heads = has_count           ? option_or(config, "num_key_value_heads", info.heads)
                           : type == "mistral" ? 8
                                               : 32;
    info.head_width =
        option_or(config, "head_dim", type == "qwen3" ? 128 : info.width / std::max(1, info.heads));
    add_rope(info, config);
    info.windows = windows_of(config, type, info.layers);
    add_llama_modules(info);
    return info;
}

ModelInfo bert_info(const Json& config) {
    require_option(config, "position_embedding_type", "absolute");
    require_option(config, "is_decoder", false);
    const bool is_roberta = config.at("model_type") == "roberta";
    // RoBERTa's positions count on from its pad token's id.
    const int first_position = is_roberta ? option_or(config, "pad_token_id", 1) + 1 : 0;
    ModelInfo info{.layers = config.value("num_hidden_layers", 12),
                   .width = config.value("hidden_size", 768),
                   .heads = config.value("num_attention_heads", 12),
                   .inner_width = config.value("intermediate_size", 3072),
                   .vocabulary = config.value("vocab_size", is_roberta ? 50265 : 30522),
                   .context = config.value("max_position_embeddings", 512) - first_position,
                   .activation = config.value("hidden_act", "gelu"),
                   .norm_epsilon = config.value("layer_norm_eps", 1e-12),
                   .head_tensors = {is_roberta ? "classifier.out_proj.weight" : "classifier.weight"},
                   .token_types = config.value("type_vocab_size", 2),
                   .first_position = first_position};
    const int64_t width = info.width;
    add_encoder_modules(info, config.at("model_type"), "encoder.layer",
                        {{"attention.self.query", Linear, width, width, true},
                         {"attention.self.key", Linear, width, width, true},
                         {"attention.self.value", Linear, width, width, true},
                         {"attention.output.dense", Linear, width, width, true},
                         {"attention.output.LayerNorm", Other, width, 0, true},
                         {"intermediate.dense", Linear, info.inner_width, width, true},
                         {"output.dense", Linear, width, info.inner_width, true},
                         {"output.LayerNorm", Other, width, 0, true}});
    return info;
}

ModelInfo distilbert_info(const Json& config) {
    ModelInfo info{.layers = config.value("num_hidden_layers", config.value("n_layers", 6)),
                   .width = config.value("hidden_size", config.value("dim", 768)),
                   .heads = config.value("num_attention_heads", config.value("n_heads", 12)),
                   .inner_width = config.value("hidden_dim", 3072),
                   .vocabulary = config.value("vocab_size", 30522),
                   .context = config.value("max_position_embeddings", 512),
                   .activation = config.value("activation", "gelu"),
                   .norm_epsilon = 1e-12,
                   .head_tensors = {"pre_classifier.weight", "classifier.weight"}};
    const int64_t width = info.width;
    add_encoder_modules(info, "distilbert", "transformer.layer",
                        {{"attention.q_lin", Linear, width, width, true},
                         {"attention.k_lin", Linear, width, width, true},
                         {"attention.v_lin", Linear, width, width, true},
                         {"attention.out_lin", Linear, width, width, true},
                         {"sa_layer_norm", Other, width, 0, true},
                         {"ffn.lin1", Linear, info.inner_width, width, true},
                         {"ffn.lin2", Linear, width, info.inner_width, true},
                         {"output_layer_norm", Other, width, 0, true}});
    return info;
}

std::vector<ModuleShape> classifier_head(const ModelInfo& info) {
    const int64_t labels = std::ssize(info.labels);
    if (info.is_decoder()) return {{"score", Other, labels, info.width}};
    const bool is_roberta = info.type == "roberta";
    const char* pooling = is_roberta            ? "classifier.dense"
                          : info.type == "bert" ? "bert.pooler.dense"
                                                : "pre_classifier";
    return {{pooling, Other, info.width, info.width, true},
            {is_roberta ? "classifier.out_proj" : "classifier", Other, labels, info.width, true}};
}

}  // namespace reins
