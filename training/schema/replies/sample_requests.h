// The requests of the sample service, each with its defaults and the type of its reply.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/replies/reply.h"
#include "schema/replies/request_fields.h"
#include "schema/replies/sample_replies.h"

namespace reins::index {

// Reading a request throws an InputError that names the invalid field. A `filter` is as for `reins samples
// --filter`, a sample is named by its id or its ordinal, and `max_chars` of 0 truncates nothing.
inline constexpr int64_t kDefaultMaxChars = 300;

// Any request may have these fields too. The reply begins with the same `id`.
struct RequestEnvelope {
    Json id;
    Json channel;       // a later request on the same channel supersedes this one
    bool wait = false;  // answer only once all samples are indexed
};
REINS_REPLY(RequestEnvelope);

struct FactsRequest {
    using Reply = FactsReply;
    static constexpr const char* kAsk = "facts";
};
REINS_REPLY(FactsRequest);

struct PageRequest {
    using Reply = PageReply;
    static constexpr const char* kAsk = "page";
    Json filter;
    std::string sort = "n";
    bool descending = false;
    Json locate;  // a list of samples
    Json around;  // a sample, which `offset` then counts from
    int64_t offset = 0;
    int64_t limit = 100;
    int64_t max_chars = kDefaultMaxChars;
};
REINS_REPLY(PageRequest);

struct MatchRateRequest {
    using Reply = MatchRateReply;
    static constexpr const char* kAsk = "share";
    Json filter;
    int64_t bins = 500;
};
REINS_REPLY(MatchRateRequest);

struct SampleRequest {
    using Reply = SampleReply;
    static constexpr const char* kAsk = "sample";
    Json sample;
    int64_t max_chars = kDefaultMaxChars;
};
REINS_REPLY(SampleRequest);

struct ExtremesRequest {
    using Reply = ExtremesReply;
    static constexpr const char* kAsk = "extremes";
    std::optional<int64_t> step;
    int64_t max_chars = kDefaultMaxChars;
};
REINS_REPLY(ExtremesRequest);

struct SplitsRequest {
    using Reply = SplitsReply;
    static constexpr const char* kAsk = "splits";
    std::optional<std::string> column;
    Json filter;
    std::vector<std::string> metrics;  // empty for all
    int64_t bins = 2000;
};
REINS_REPLY(SplitsRequest);

struct DistributionRequest {
    using Reply = DistributionReply;
    static constexpr const char* kAsk = "distribution";
    Json filter;
    int64_t bins = 200;
    int64_t levels = 40;
};
REINS_REPLY(DistributionRequest);

struct PromptsRequest {
    using Reply = PromptsReply;
    static constexpr const char* kAsk = "prompts";
    Json filter;
    int64_t offset = 0;
    int64_t limit = 100;
    int64_t max_chars = kDefaultMaxChars;
};
REINS_REPLY(PromptsRequest);

enum class PairsAcross { Group, Steps };

constexpr auto enum_names(PairsAcross /*across*/) {
    return std::array{"group", "steps"};
}

struct PairsRequest {
    using Reply = PairsReply;
    static constexpr const char* kAsk = "pairs";
    PairsAcross across = PairsAcross::Group;
    std::vector<std::string> without;  // the keys of pairs to skip
    Json filter;
    int64_t seed = 0;
    int64_t limit = 20;
};
REINS_REPLY(PairsRequest);

struct RisingRequest {
    using Reply = RisingReply;
    static constexpr const char* kAsk = "rising";
    Json filter;
    Range early;
    Range late;
    int64_t limit = 30;
};
REINS_REPLY(RisingRequest);

}  // namespace reins::index
