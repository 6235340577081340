// Builds a prompt from interactive input, the same way as a run builds one from a data row.
#pragma once

#include "assets/examples/prompt_maker.h"

namespace reins {

// `request` has a "prompt" or "messages", and any columns. A missing column of data.draw gets its first
// value. Throws InputError.
Prompt typed_prompt(const Json& request, const DataConfig& data, const PromptMaker& maker);

}  // namespace reins
