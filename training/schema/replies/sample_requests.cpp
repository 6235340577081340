#include "schema/replies/sample_requests.h"

#include "schema/replies/field_list.h"
#include "schema/replies/reweight_reply.h"

namespace reins::index {

namespace {

constexpr int64_t kMaxRequestLimit = 2000;

struct Within {
    int64_t min = 0;
    int64_t max = INT32_MAX;
};

struct RequestWriter {
    Json& object;

    template <typename Value>
    void operator()(const char* key, const Value& value, Within /*bounds*/ = {}) const {
        if (Json written = FieldWriter::write(value); !written.is_null()) object[key] = std::move(written);
    }
    void operator()(const char* key, const Range& range) const {
        if (std::isfinite(range.low)) object[key]["min"] = range.low;
        if (std::isfinite(range.high)) object[key]["max"] = range.high;
    }
};

struct RequestReader {
    const Json& object;

    void operator()(const char* key, Json& value) const { value = field_of(object, key); }
    void operator()(const char* key, bool& value) const { value = boolean_field(object, key); }
    void operator()(const char* key, Range& value) const { value = range_field(object, key); }
    void operator()(const char* key, std::string& value) const {
        value = string_field(object, key).value_or(value);
    }
    void operator()(const char* key, std::optional<std::string>& value) const {
        value = string_field(object, key);
    }
    void operator()(const char* key, std::vector<std::string>& value) const {
        value = strings_field(object, key);
    }
    void operator()(const char* key, std::optional<int64_t>& value) const {
        value = count_field(object, key);
    }
    void operator()(const char* key, int64_t& value, Within bounds = {}) const {
        value = count_field(object, key, bounds.min, bounds.max).value_or(value);
    }
    void operator()(const char* key, PairsAcross& value) const {
        const auto names = enum_names(value);
        value = static_cast<PairsAcross>(choice_field(object, key, {names.begin(), names.end()}).value_or(0));
    }
};

}  // namespace

// As REINS_REPLY_FIELDS. A number may be followed by its bounds.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a list of calls
#define REINS_REQUEST_FIELDS(Type, ...)             \
    void to_json(Json& json, const Type& it) {      \
        json = Json::object({{"ask", Type::kAsk}}); \
        const RequestWriter field{json};            \
        __VA_ARGS__;                                \
    }                                               \
    void from_json(const Json& json, Type& it) {    \
        const RequestReader field{json};            \
        __VA_ARGS__;                                \
    }
// NOLINTEND(bugprone-macro-parentheses)

void to_json(Json& json, const FactsRequest& /*it*/) {
    json = Json::object({{"ask", FactsRequest::kAsk}});
}

void from_json(const Json& /*json*/, FactsRequest& /*it*/) {}

REINS_REPLY_FIELDS(RequestEnvelope, field("id", it.id), field("channel", it.channel, OmitIfUnset()),
                   field("wait", it.wait, OmitIfUnset()))

REINS_REQUEST_FIELDS(PageRequest, field("filter", it.filter), field("sort", it.sort),
                     field("descending", it.descending), field("locate", it.locate),
                     field("around", it.around),
                     field("offset", it.offset, Within{it.around.is_null() ? 0 : INT32_MIN}),
                     field("limit", it.limit, Within{0, kMaxRequestLimit}), field("cut", it.max_chars))

REINS_REQUEST_FIELDS(MatchRateRequest, field("filter", it.filter), field("bins", it.bins))

REINS_REQUEST_FIELDS(SampleRequest, field("sample", it.sample), field("cut", it.max_chars))

REINS_REQUEST_FIELDS(ExtremesRequest, field("step", it.step), field("cut", it.max_chars))

REINS_REQUEST_FIELDS(SplitsRequest, field("column", it.column), field("filter", it.filter),
                     field("metrics", it.metrics), field("bins", it.bins))

REINS_REQUEST_FIELDS(DistributionRequest, field("filter", it.filter), field("bins", it.bins, Within{1, 5000}),
                     field("levels", it.levels, Within{1, 500}))

REINS_REQUEST_FIELDS(PromptsRequest, field("filter", it.filter), field("offset", it.offset),
                     field("limit", it.limit, Within{0, kMaxRequestLimit}), field("cut", it.max_chars))

REINS_REQUEST_FIELDS(PairsRequest, field("across", it.across), field("without", it.without),
                     field("filter", it.filter), field("seed", it.seed, Within{0, INT64_MAX}),
                     field("limit", it.limit, Within{0, kMaxRequestLimit}))

REINS_REQUEST_FIELDS(ReweightRequest, field("weights", it.weights), field("filter", it.filter),
                     field("limit", it.limit, Within{0, kMaxRequestLimit}), field("cut", it.max_chars))

REINS_REQUEST_FIELDS(RisingRequest, field("filter", it.filter), field("early", it.early),
                     field("late", it.late), field("limit", it.limit, Within{0, kMaxRequestLimit}))

}  // namespace reins::index
