// `reins samples RUN --serve`: requests on standard input, and replies and notices on standard output.
#pragma once

#include "analysis/samples/request_handler.h"

namespace reins::index {

// Returns when the input has closed and every request is answered.
void serve_samples(const RunFolder& run, TokenizerSource tokenizer);

}  // namespace reins::index
