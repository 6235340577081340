// A prompt that was typed, made as a run makes one from a row of its data.
#pragma once

#include "assets/examples/prompt_maker.h"

namespace reins {

// `request` has a "prompt" or "messages", and any columns. A column of data.draw that it lacks takes its
// first value. Throws InputError.
Prompt typed_prompt(const Json& request, const DataConfig& data, const PromptMaker& maker);

}  // namespace reins
