// `reins samples RUN --serve`: requests on standard input, and replies and notices on standard output.
#pragma once

#include "analysis/samples/replies.h"

namespace reins::index {

// Returns when the input has ended and all of it is answered.
void serve_samples(const RunFolder& run, TokenizerSource tokenizer);

}  // namespace reins::index
