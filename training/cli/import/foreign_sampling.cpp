// Imports the arguments of transformers' `generate`.
#include <fmt/format.h>

#include <algorithm>

#include "cli/import/trainers.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

void import_response_lengths(ConfigConverter& converter, const std::string& prefix) {
    const std::string max_length_key = prefix + "max_length";
    if (converter.has(prefix + "max_new_tokens") || converter.has("max_completion_length")) {
        converter.note_unsupported({{"max_length", nullptr, "The limit on new tokens is used instead."}},
                                   prefix);
    } else if (converter.has(max_length_key)) {
        converter.set("generation.max_new_tokens", converter.take_int(max_length_key, 1), max_length_key);
        converter.note(max_length_key,
                       "It includes the prompt, and generation.max_new_tokens does not. Lower "
                       "generation.max_new_tokens by the prompt length.");
    }
    converter.map_keys(
        {{"max_new_tokens", "generation.max_new_tokens"}, {"min_new_tokens", "generation.min_new_tokens"}},
        prefix);
    if (converter.has("output_length")) {
        converter.map_keys({{"output_length.0", "generation.random_limit_from"},
                            {"output_length.1", "generation.max_new_tokens"}});
        converter.take("output_length");
    }
    const Json max_new_tokens = converter.setting("generation.max_new_tokens");
    if (max_new_tokens.is_null())
        converter.note("generation.max_new_tokens",
                       "The files set no limit on responses, so Reins' default of 64 applies.");

    int64_t min_tokens = converter.take_int(prefix + "min_length", 0, -1);
    if (min_tokens <= 0 || converter.has(prefix + "min_new_tokens")) return;
    for (const Json& limit : {max_new_tokens.is_null() ? Json(64) : max_new_tokens,
                              converter.setting("generation.random_limit_from")}) {
        if (limit.is_number() && limit < min_tokens) min_tokens = limit.get<int64_t>();
    }
    converter.set("generation.min_new_tokens", min_tokens, prefix + "min_length");
    converter.note(
        prefix + "min_length",
        fmt::format(
            "It includes the prompt, and became generation.min_new_tokens {}, which does not. A minimum "
            "length biases the KL estimate.",
            min_tokens));
}

}  // namespace

void import_sampling(ConfigConverter& converter, const std::string& prefix, bool with_defaults) {
    import_response_lengths(converter, prefix);
    converter.map_keys({{"temperature", "generation.temperature"}, {"top_p", "generation.top_p"}}, prefix);
    const std::string top_k = prefix + "top_k";
    if (with_defaults && find_value(converter.job().settings, top_k) == nullptr) {
        converter.set("generation.top_k", 50);
        converter.note(
            top_k,
            "It is not set, so it is 50 as in transformers. That biases the KL estimate; 0 turns it off.");
    } else if (converter.has(top_k)) {
        converter.set("generation.top_k", std::max<int64_t>(0, converter.take_int(top_k, 0, -1)), top_k);
    }
    if (const Json stops = converter.take(prefix + "stop_strings"); !stops.is_null())
        converter.set("generation.stop_strings", stops.is_array() ? stops : Json::array({stops}),
                      prefix + "stop_strings");
    const char* plain = "Reins samples only with temperature, top-p and top-k.";
    converter.note_unsupported({{"do_sample", true, plain},
                                {"num_beams", 1, plain},
                                {"min_p", 0, plain},
                                {"typical_p", 1.0, plain},
                                {"repetition_penalty", 1.0, plain},
                                {"no_repeat_ngram_size", 0, plain},
                                {"eos_token_id", nullptr,
                                 "A response ends at the model's EOS tokens, or at generation.stop_tokens."}},
                               prefix);
    converter.ignore({"pad_token_id", "bos_token_id", "use_cache", "cache_implementation", "synced_gpus",
                      "return_prompt", "generate_ref_response", "batch_size"},
                     prefix);
}

}  // namespace reins
