// The arguments of `generate` in transformers.
#include <fmt/format.h>

#include <algorithm>

#include "cli/import/trainers.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

void import_response_lengths(Translation& to, const std::string& prefix) {
    const std::string whole = prefix + "max_length";
    if (to.has(prefix + "max_new_tokens") || to.has("max_completion_length")) {
        to.lack({{"max_length", nullptr, "The limit on new tokens counts."}}, prefix);
    } else if (to.has(whole)) {
        to.set("generation.max_new_tokens", to.count(whole, 1), whole);
        to.note(whole,
                "It counts the prompt too, and generation.max_new_tokens does not. Lower that by a prompt's "
                "length.");
    }
    to.carry(
        {{"max_new_tokens", "generation.max_new_tokens"}, {"min_new_tokens", "generation.min_new_tokens"}},
        prefix);
    if (to.has("output_length")) {
        to.carry({{"output_length.0", "generation.random_limit_from"},
                  {"output_length.1", "generation.max_new_tokens"}});
        to.take("output_length");
    }
    const Json longest = to.setting("generation.max_new_tokens");
    if (longest.is_null())
        to.note("generation.max_new_tokens",
                "The files give no limit on responses, so it is Reins' default of 64.");

    int64_t least = to.count(prefix + "min_length", 0, -1);
    if (least <= 0 || to.has(prefix + "min_new_tokens")) return;
    for (const Json& limit :
         {longest.is_null() ? Json(64) : longest, to.setting("generation.random_limit_from")}) {
        if (limit.is_number() && limit < least) least = limit.get<int64_t>();
    }
    to.set("generation.min_new_tokens", least, prefix + "min_length");
    to.note(
        prefix + "min_length",
        fmt::format(
            "It counts the prompt too, and became generation.min_new_tokens {}, which does not. A minimum "
            "length biases the KL estimate.",
            least));
}

}  // namespace

void import_sampling(Translation& to, const std::string& prefix, bool with_defaults) {
    import_response_lengths(to, prefix);
    to.carry({{"temperature", "generation.temperature"}, {"top_p", "generation.top_p"}}, prefix);
    const std::string top_k = prefix + "top_k";
    if (with_defaults && find_value(to.job().settings, top_k) == nullptr) {
        to.set("generation.top_k", 50);
        to.note(
            top_k,
            "It is not given, so it is 50 as in transformers. That biases the KL estimate; 0 turns it off.");
    } else if (to.has(top_k)) {
        to.set("generation.top_k", std::max<int64_t>(0, to.count(top_k, 0, -1)), top_k);
    }
    if (const Json stops = to.take(prefix + "stop_strings"); !stops.is_null())
        to.set("generation.stop_strings", stops.is_array() ? stops : Json::array({stops}),
               prefix + "stop_strings");
    const char* plain = "Reins samples with temperature, top-p and top-k alone.";
    to.lack({{"do_sample", true, plain},
             {"num_beams", 1, plain},
             {"min_p", 0, plain},
             {"typical_p", 1.0, plain},
             {"repetition_penalty", 1.0, plain},
             {"no_repeat_ngram_size", 0, plain},
             {"eos_token_id", nullptr,
              "A response ends at the model's end tokens, or at generation.stop_tokens."}},
            prefix);
    to.drop({"pad_token_id", "bos_token_id", "use_cache", "cache_implementation", "synced_gpus",
             "return_prompt", "generate_ref_response", "batch_size"},
            prefix);
}

}  // namespace reins
