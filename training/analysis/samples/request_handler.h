// The service's request handlers, one for each kind of request in docs/reference/protocols.md.
#pragma once

#include "analysis/prompts/ledger.h"
#include "analysis/samples/selector.h"
#include "formats/tokenizers/tokenizer.h"
#include "schema/replies/reweight_reply.h"
#include "schema/replies/sample_requests.h"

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
    FactsReply answer(const FactsRequest& request);
    PageReply answer(const PageRequest& request);
    MatchRateReply answer(const MatchRateRequest& request);
    SampleReply answer(const SampleRequest& request);
    ExtremesReply answer(const ExtremesRequest& request);
    SplitsReply answer(const SplitsRequest& request);
    DistributionReply answer(const DistributionRequest& request);
    PromptsReply answer(const PromptsRequest& request);
    PairsReply answer(const PairsRequest& request);
    ReweightReply answer(const ReweightRequest& request);
    RisingReply answer(const RisingRequest& request);
    LedgerReply answer(const LedgerRequest& request) { return ledger_.list(request); }
    HistoriesReply answer(const HistoriesRequest& request) { return ledger_.histories(request); }
    template <typename Request>
    Json answer_json(const Json& request);

    Json row_or_null(std::optional<SampleNumber> sample, size_t max_chars) const;
    void add_token_texts(SampleReply& reply);

    SampleIndex& index_;
    Selector selector_;
    Ledger ledger_{index_, selector_};
    TokenizerSource tokenizer_source_;
    std::optional<Tokenizer> tokenizer_;
    std::string tokenizer_error_;
    bool is_indexing_ = false;
};

}  // namespace reins::index
