#include "analysis/samples/request_handler.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/samples/related_samples.h"
#include "analysis/samples/reweighting.h"
#include "analysis/samples/rising_phrases.h"
#include "analysis/samples/rows.h"
#include "analysis/samples/step_stats.h"
#include "base/problem.h"
#include "formats/tokenizers/token_texts.h"

namespace reins::index {
namespace {

Filter requested_filter(const Json& json, std::optional<bool> default_is_eval = std::nullopt) {
    Filter filter = filter_from_json(json);
    if (!filter.is_eval) filter.is_eval = filter.set.value_or("").empty() ? default_is_eval : true;
    return filter;
}

// Finds a sample by its id or its number.
std::optional<SampleNumber> named_sample(const Catalog& catalog, const Json& name) {
    if (name.is_string()) return catalog.find(name.get<std::string>());
    if (!name.is_number_unsigned())
        throw InputError("", fmt::format("{} does not identify a sample.", name.dump()),
                         R"(Pass its "id" or its "n".)");
    return name.get<uint64_t>() < catalog.size() ? std::optional(name.get<SampleNumber>()) : std::nullopt;
}

std::optional<double> unless_nan(double number) {
    return std::isnan(number) ? std::nullopt : std::optional(number);
}

}  // namespace

template <typename Request>
Json RequestHandler::answer_json(const Json& request) {
    return answer(request.get<Request>());
}

Json RequestHandler::handle(const Json& request, bool is_indexing) {
    static const std::vector<std::pair<std::string, Json (RequestHandler::*)(const Json&)>> kinds = {
        {FactsRequest::kAsk, &RequestHandler::answer_json<FactsRequest>},
        {DistributionRequest::kAsk, &RequestHandler::answer_json<DistributionRequest>},
        {ExtremesRequest::kAsk, &RequestHandler::answer_json<ExtremesRequest>},
        {HistoriesRequest::kAsk, &RequestHandler::answer_json<HistoriesRequest>},
        {LedgerRequest::kAsk, &RequestHandler::answer_json<LedgerRequest>},
        {PageRequest::kAsk, &RequestHandler::answer_json<PageRequest>},
        {PairsRequest::kAsk, &RequestHandler::answer_json<PairsRequest>},
        {PromptsRequest::kAsk, &RequestHandler::answer_json<PromptsRequest>},
        {ReweightRequest::kAsk, &RequestHandler::answer_json<ReweightRequest>},
        {RisingRequest::kAsk, &RequestHandler::answer_json<RisingRequest>},
        {SampleRequest::kAsk, &RequestHandler::answer_json<SampleRequest>},
        {MatchRateRequest::kAsk, &RequestHandler::answer_json<MatchRateRequest>},
        {SplitsRequest::kAsk, &RequestHandler::answer_json<SplitsRequest>},
    };
    is_indexing_ = is_indexing;
    const std::string ask = string_field(request, "ask").value_or("");
    std::vector<std::string> names;
    for (const auto& [name, answer_kind] : kinds) {
        names.push_back(name);
        if (name != ask) continue;
        Json reply = (this->*answer_kind)(request);
        append_fields(reply, IndexProgress{static_cast<int64_t>(index_.catalog().size()), is_indexing});
        return reply;
    }
    throw InputError("ask", fmt::format("Unknown request \"{}\".", ask), suggest_choices(ask, names));
}

FactsReply RequestHandler::answer(const FactsRequest& /*request*/) {
    return {run_facts(index_, is_indexing_)};
}

Json RequestHandler::row_or_null(std::optional<SampleNumber> sample, size_t max_chars) const {
    return sample ? sample_row(index_, *sample, max_chars) : Json();
}

PageReply RequestHandler::answer(const PageRequest& request) {
    const SampleNumbers samples =
        selector_.select(requested_filter(request.filter), order_by(request.sort, request.descending));
    const auto position_of = [&](const Json& name) -> std::optional<int64_t> {
        const std::optional<SampleNumber> sample = named_sample(index_.catalog(), name);
        const auto found = sample ? std::ranges::find(samples, *sample) : samples.end();
        return found == samples.end() ? std::nullopt : std::optional(found - samples.begin());
    };
    PageReply reply{.total = std::ssize(samples), .offset = request.offset};
    for (const Json& name : request.locate) reply.located.push_back(position_of(name));
    if (!request.around.is_null())
        reply.offset = std::max<int64_t>(0, request.offset + position_of(request.around).value_or(0));
    const int64_t end = std::min(reply.total, reply.offset + request.limit);
    for (int64_t i = reply.offset; i < end; ++i)
        reply.rows.push_back(sample_row(index_, samples[i], request.max_chars));
    return reply;
}

MatchRateReply RequestHandler::answer(const MatchRateRequest& request) {
    Filter filter = requested_filter(request.filter);
    const SampleNumbers matching = selector_.select(filter);
    filter.search = {};
    return fraction_by_step(index_.catalog(), matching, selector_.select(filter), request.bins);
}

void RequestHandler::add_token_texts(SampleReply& reply) {
    const Json& ids = field_of(reply.tokens, "ids");
    if (!ids.is_array() ||
        !std::all_of(ids.begin(), ids.end(), [](const Json& id) { return id.is_number_unsigned(); })) {
        reply.why_no_tokens =
            "This sample's tokens were not recorded. In a run that Reins trains, samples.token_share sets "
            "how many are.";
        return;
    }
    // Try only once, since a failing download is slow.
    if (!tokenizer_ && tokenizer_error_.empty()) {
        try {
            tokenizer_ = tokenizer_source_();
        } catch (const std::exception& error) {
            tokenizer_error_ = fmt::format("The run's tokenizer cannot be read. {}", error.what());
        }
    }
    if (tokenizer_) {
        reply.token_texts = token_texts(*tokenizer_, ids.get<Tokens>());
    } else {
        reply.why_no_tokens = tokenizer_error_;
    }
}

SampleReply RequestHandler::answer(const SampleRequest& request) {
    constexpr size_t max_group_size = 256;
    const Catalog& catalog = index_.catalog();
    const Json& name = request.sample;
    const std::optional<SampleNumber> sample = named_sample(catalog, name);
    if (!sample) {
        throw InputError("", fmt::format("The run has no sample {}.", name.dump()),
                         "It may not be indexed yet, or a resume may have discarded it.");
    }
    SampleReply reply{.partner = row_or_null(partner_of(catalog, *sample), 0),
                      .other_pass = row_or_null(other_pass_of(index_, *sample), 0),
                      .record = sample_row(index_, *sample, 0),
                      .tokens = field_of(Json::parse(index_.line(*sample)), "tokens")};
    SampleNumbers members = group_of(catalog, *sample);
    if (members.size() > max_group_size) {
        members.resize(max_group_size);
        members.back() = std::max(members.back(), *sample);
    }
    for (const SampleNumber member : members)
        reply.group.push_back(sample_row(index_, member, request.max_chars));
    add_token_texts(reply);
    return reply;
}

ExtremesReply RequestHandler::answer(const ExtremesRequest& request) {
    const Catalog& catalog = index_.catalog();
    if (!request.step) throw InputError("step", "It is missing.", "Pass a step number.");
    const auto with_partner = [&](std::optional<SampleNumber> sample) -> std::optional<RowWithPartner> {
        if (!sample) return std::nullopt;
        return RowWithPartner{sample_row(index_, *sample, request.max_chars),
                              row_or_null(partner_of(catalog, *sample), request.max_chars)};
    };
    const Extremes found = extremes_of(catalog, static_cast<int>(*request.step));
    return {catalog.measure(), with_partner(found.best), with_partner(found.worst)};
}

SplitsReply RequestHandler::answer(const SplitsRequest& request) {
    if (!request.column) throw InputError("column", "It is missing.", "Use a column name, or \"pass\".");
    return means_by_value(index_, selector_.select(requested_filter(request.filter)), *request.column,
                          request.metrics, request.bins);
}

DistributionReply RequestHandler::answer(const DistributionRequest& request) {
    return distribution_by_step(index_.catalog(), selector_.select(requested_filter(request.filter, false)),
                                request.bins, request.levels);
}

PromptsReply RequestHandler::answer(const PromptsRequest& request) {
    const std::vector<FollowedPrompt> all =
        prompts_among(index_.catalog(), selector_.select(requested_filter(request.filter, true)));
    PromptsReply reply{.total = std::ssize(all)};
    for (int64_t i = request.offset; i < std::min(reply.total, request.offset + request.limit); ++i) {
        const FollowedPrompt& prompt = all[i];
        const Json row = sample_row(index_, prompt.first_sample, request.max_chars);
        const auto fields = row.get<RowFields>();
        const Json& set = field_of(row, "set");
        reply.prompts.push_back(
            {.samples = prompt.samples,
             .first_step = prompt.first_step,
             .last_step = prompt.last_step,
             .first_reward = unless_nan(prompt.first_reward),
             .last_reward = unless_nan(prompt.last_reward),
             .key = fields.prompt_key,
             .prompt = field_of(row, "prompt"),
             .gist = fields.gist,
             .truncated = fields.truncated,
             .set = set.is_string() ? std::optional(set.get<std::string>()) : std::nullopt,
             .row = field_of(row, "row")});
    }
    return reply;
}

PairsReply RequestHandler::answer(const PairsRequest& request) {
    const std::set<std::string> without(request.without.begin(), request.without.end());
    std::vector<ResponsePair> all =
        pairs_among(index_.catalog(), selector_.select(requested_filter(request.filter)),
                    request.across == PairsAcross::Steps, request.seed);
    std::erase_if(all, [&](const ResponsePair& pair) { return without.contains(key_in_hex(pair.key)); });
    PairsReply reply{.total = std::ssize(all)};
    for (const ResponsePair& pair : std::span(all).first(std::min(reply.total, request.limit)))
        reply.pairs.push_back(
            {key_in_hex(pair.key), sample_row(index_, pair.a, 0), sample_row(index_, pair.b, 0)});
    return reply;
}

ReweightReply RequestHandler::answer(const ReweightRequest& request) {
    return reweight_groups(index_, selector_.select(requested_filter(request.filter, false)), request);
}

RisingReply RequestHandler::answer(const RisingRequest& request) {
    return rising_phrases(index_, selector_.select(requested_filter(request.filter, false)), request.early,
                          request.late, request.limit);
}

}  // namespace reins::index
