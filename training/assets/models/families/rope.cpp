#include "assets/models/families/rope.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>

#include "assets/models/families/config_options.h"
#include "base/problem.h"

namespace reins::families {
namespace {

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
double yarn_frequency(double frequency, int pair, int rotary_dim, const Json& rope) {
    const auto pair_with_rotations = [&](const char* option, double default_value) {
        const double rotations =
            option_or(rope, option, 0.0) != 0 ? rope[option].get<double>() : default_value;
        const double max_positions = rope.at("original_max_position_embeddings");
        return rotary_dim * std::log(max_positions / (rotations * 2 * std::numbers::pi)) /
               (2 * std::log(rope.at("rope_theta").get<double>()));
    };
    const bool truncates = !rope.contains("truncate") || option_or(rope, "truncate", false);
    const double fast = pair_with_rotations("beta_fast", 32);
    const double slow = pair_with_rotations("beta_slow", 1);
    const double low = std::max(truncates ? std::floor(fast) : fast, 0.0);
    const double high = std::min<double>(truncates ? std::ceil(slow) : slow, rotary_dim - 1);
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
Json rope_parameters(const Json& config, int max_positions, const RopeDefaults& defaults) {
    const bool is_legacy = !config.value("rope_scaling", Json()).empty();
    Json rope = option_or(config, is_legacy ? "rope_scaling" : "rope_parameters", Json::object());
    for (const char* layer_type : {"full_attention", "sliding_attention"})
        require_option(rope, layer_type, Json());
    constexpr const char* partial = "partial_rotary_factor";
    if (!defaults.partial_rotary_factor) {
        require_option(config, partial, 1.0);
        require_option(rope, partial, 1.0);
    }
    const double fraction = option_or(rope, partial, defaults.partial_rotary_factor.value_or(1));
    if (fraction < 0 || fraction > 1) refuse_option(partial, fraction);
    rope[partial] = fraction;
    rope["rope_type"] = rope.value("rope_type", rope.value("type", "default"));
    rope["rope_theta"] = option_or(rope, "rope_theta", defaults.theta);
    constexpr const char* original = "original_max_position_embeddings";
    rope[original] = option_or(config, original, option_or<double>(rope, original, max_positions));
    if (rope["rope_type"] == "yarn")
        rope["factor"] = option_or(rope, "factor", max_positions / rope[original].get<double>());
    return rope;
}

}  // namespace

void add_rope(ModelSpec& spec, const Json& config, const RopeDefaults& defaults) {
    const Json rope = rope_parameters(config, spec.max_positions, defaults);
    const std::string type = rope.at("rope_type");
    if (type != "default" && type != "llama3" && type != "linear" && type != "yarn") {
        throw InputError(
            "", fmt::format("The RoPE scaling \"{}\" is not supported.", type),
            "Choose a model with none, llama3, linear or yarn. Where it was added for long contexts, "
            "remove it from a copy of config.json.");
    }
    const auto rotary_dim = static_cast<int>(spec.head_dim * rope.at("partial_rotary_factor").get<double>());
    RopeSpec& computed = spec.rope.emplace();
    for (int i = 0; i < std::min(rotary_dim, kMaxConfigCount); i += 2) {
        double frequency =
            std::pow(rope.at("rope_theta").get<double>(), -static_cast<double>(i) / rotary_dim);
        if (type == "llama3") frequency = llama3_frequency(frequency, rope);
        if (type == "linear") frequency /= rope.at("factor").get<double>();
        if (type == "yarn") frequency = yarn_frequency(frequency, i / 2, rotary_dim, rope);
        computed.frequencies.push_back(static_cast<float>(frequency));
    }
    if (type != "yarn") return;
    computed.scale = static_cast<float>(yarn_scale(rope));
    // Qwen's model cards add YaRN without raising max_position_embeddings.
    const double scaled =
        rope.at("factor").get<double>() * rope.at("original_max_position_embeddings").get<double>();
    if (scaled > spec.max_positions)
        spec.max_positions = static_cast<int>(std::min<double>(scaled, INT32_MAX));
}

}  // namespace reins::families
