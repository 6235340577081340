// Builds a prompt from interactive input, the same way as a run builds one from a data row.
#pragma once

#include "assets/examples/prompt_maker.h"

namespace reins {

// `request` has a "prompt" or "messages", and any columns. A missing column of data.draw gets its first
// value. "follow_ups" lists the later turns, each as {"response", "message"}. The prompt may be empty if an
// environment's reset() can give it. Throws InputError.
Prompt typed_prompt(const Json& request, const Config& config, const PromptMaker& maker);

// Applies the request's "sampling_params", which may have a "temperature" and "max_new_tokens". A request
// with follow-ups gets no second pass. Throws InputError.
GenerationConfig typed_generation(const Json& request, GenerationConfig config);

}  // namespace reins
