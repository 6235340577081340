// The service's request handlers, one for each kind of request in docs/samples.md.
#pragma once

#include "analysis/samples/selector.h"
#include "formats/tokenizers/tokenizer.h"

namespace reins::index {

// Loads the run's tokenizer, or throws.
using TokenizerSource = std::function<Tokenizer()>;

class RequestHandler {
public:
    RequestHandler(SampleIndex& index, TokenizerSource tokenizer)
        : index_(index), selector_(index), tokenizer_source_(std::move(tokenizer)) {}

    // Call it within SampleIndex::read(). Throws InputError.
    Json handle(const Json& request, bool is_indexing);

private:
    Json page(const Json& request);
    Json share(const Json& request);
    Json sample(const Json& request);
    Json extremes(const Json& request);
    Json splits(const Json& request);
    Json distribution(const Json& request);
    Json prompts(const Json& request);
    Json pairs(const Json& request);
    Json rising(const Json& request);

    Json row_or_null(std::optional<SampleNumber> sample, size_t max_chars) const;
    void add_token_texts(const Json& tokens, Json& reply);

    SampleIndex& index_;
    Selector selector_;
    TokenizerSource tokenizer_source_;
    std::optional<Tokenizer> tokenizer_;
    std::string tokenizer_error_;
};

}  // namespace reins::index
