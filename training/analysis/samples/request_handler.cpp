#include "analysis/samples/request_handler.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/samples/related_samples.h"
#include "analysis/samples/rising_phrases.h"
#include "analysis/samples/rows.h"
#include "analysis/samples/step_stats.h"
#include "base/problem.h"
#include "formats/tokenizers/token_texts.h"

namespace reins::index {
namespace {

size_t requested_limit(const Json& request, int64_t default_limit) {
    constexpr int64_t max_limit = 2000;
    return count_field(request, "limit", 0, max_limit).value_or(default_limit);
}

size_t requested_max_chars(const Json& request) {
    constexpr int64_t default_max_chars = 300;
    return count_field(request, "cut").value_or(default_max_chars);
}

Filter requested_filter(const Json& request, std::optional<bool> default_is_eval = std::nullopt) {
    Filter filter = filter_from_json(field_of(request, "filter"));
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

Json number_or_null(double number) {
    return std::isnan(number) ? Json() : number_to_json(number);
}

Json window_or_null(const std::optional<StepWindow>& window) {
    if (!window) return {};
    return {{"min", window->first_step},
            {"max", window->last_step},
            {"samples", window->samples},
            {"read", window->read}};
}

}  // namespace

Json RequestHandler::handle(const Json& request, bool is_indexing) {
    static const std::map<std::string, Json (RequestHandler::*)(const Json&)> kinds = {
        {"page", &RequestHandler::page},       {"share", &RequestHandler::share},
        {"sample", &RequestHandler::sample},   {"extremes", &RequestHandler::extremes},
        {"splits", &RequestHandler::splits},   {"distribution", &RequestHandler::distribution},
        {"prompts", &RequestHandler::prompts}, {"pairs", &RequestHandler::pairs},
        {"rising", &RequestHandler::rising}};
    const std::string ask = string_field(request, "ask").value_or("");
    if (ask == "facts") return {{"facts", run_facts(index_, is_indexing)}};
    if (kinds.contains(ask)) return (this->*kinds.at(ask))(request);
    std::vector<std::string> names = {"facts"};
    for (const auto& kind : kinds) names.push_back(kind.first);
    throw InputError("ask", fmt::format("Unknown request \"{}\".", ask), suggest_choices(ask, names));
}

Json RequestHandler::row_or_null(std::optional<SampleNumber> sample, size_t max_chars) const {
    return sample ? sample_row(index_, *sample, max_chars) : Json();
}

Json RequestHandler::page(const Json& request) {
    const SampleNumbers samples = selector_.select(requested_filter(request), order_from_json(request));
    const auto position_of = [&](const Json& name) -> std::optional<int64_t> {
        const std::optional<SampleNumber> sample = named_sample(index_.catalog(), name);
        const auto found = sample ? std::ranges::find(samples, *sample) : samples.end();
        return found == samples.end() ? std::nullopt : std::optional(found - samples.begin());
    };
    Json located = Json::array();
    for (const Json& name : field_of(request, "locate")) {
        const std::optional<int64_t> position = position_of(name);
        located.push_back(position ? Json(*position) : Json());
    }
    const Json& around = field_of(request, "around");
    int64_t offset = count_field(request, "offset", around.is_null() ? 0 : INT32_MIN).value_or(0);
    if (!around.is_null()) offset = std::max<int64_t>(0, offset + position_of(around).value_or(0));
    const size_t end = std::min(samples.size(), offset + requested_limit(request, 100));
    const size_t max_chars = requested_max_chars(request);
    Json rows = Json::array();
    for (size_t i = offset; i < end; ++i) rows.push_back(sample_row(index_, samples[i], max_chars));
    return {{"total", samples.size()},
            {"offset", offset},
            {"rows", std::move(rows)},
            {"located", std::move(located)}};
}

Json RequestHandler::share(const Json& request) {
    Filter filter = requested_filter(request);
    const SampleNumbers matching = selector_.select(filter);
    filter.search = {};
    return fraction_by_step(index_.catalog(), matching, selector_.select(filter),
                            count_field(request, "bins").value_or(500));
}

void RequestHandler::add_token_texts(const Json& tokens, Json& reply) {
    const Json& ids = field_of(tokens, "ids");
    if (!ids.is_array() ||
        !std::all_of(ids.begin(), ids.end(), [](const Json& id) { return id.is_number_unsigned(); })) {
        reply["no_tokens"] =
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
        reply["token_texts"] = token_texts(*tokenizer_, ids.get<Tokens>());
    } else {
        reply["no_tokens"] = tokenizer_error_;
    }
}

Json RequestHandler::sample(const Json& request) {
    constexpr size_t max_group_size = 256;
    const Catalog& catalog = index_.catalog();
    const Json& name = field_of(request, "sample");
    const std::optional<SampleNumber> sample = named_sample(catalog, name);
    if (!sample) {
        throw InputError("", fmt::format("The run has no sample {}.", name.dump()),
                         "It may not be indexed yet, or a resume may have discarded it.");
    }
    Json record = sample_row(index_, *sample, 0);
    record["tokens"] = field_of(Json::parse(index_.line(*sample)), "tokens");
    SampleNumbers members = group_of(catalog, *sample);
    if (members.size() > max_group_size) {
        members.resize(max_group_size);
        members.back() = std::max(members.back(), *sample);
    }
    Json group = Json::array();
    for (const SampleNumber member : members)
        group.push_back(sample_row(index_, member, requested_max_chars(request)));
    Json reply = {{"group", std::move(group)},
                  {"partner", row_or_null(partner_of(catalog, *sample), 0)},
                  {"other_pass", row_or_null(other_pass_of(index_, *sample), 0)}};
    add_token_texts(record["tokens"], reply);
    reply["record"] = std::move(record);
    return reply;
}

Json RequestHandler::extremes(const Json& request) {
    const Catalog& catalog = index_.catalog();
    const std::optional<int64_t> step = count_field(request, "step");
    if (!step) throw InputError("step", "It is missing.", "Pass a step number.");
    const auto with_partner = [&](std::optional<SampleNumber> sample) {
        Json row = row_or_null(sample, requested_max_chars(request));
        if (sample) row["partner"] = row_or_null(partner_of(catalog, *sample), requested_max_chars(request));
        return row;
    };
    const Extremes found = extremes_of(catalog, static_cast<int>(*step));
    return {{"measure", measure_name(catalog.measure())},
            {"best", with_partner(found.best)},
            {"worst", with_partner(found.worst)}};
}

Json RequestHandler::splits(const Json& request) {
    const std::optional<std::string> column = string_field(request, "column");
    if (!column) throw InputError("column", "It is missing.", "Use a column name, or \"pass\".");
    return means_by_value(index_, selector_.select(requested_filter(request)), *column,
                          strings_field(request, "metrics"), count_field(request, "bins").value_or(2000));
}

Json RequestHandler::distribution(const Json& request) {
    return distribution_by_step(index_.catalog(), selector_.select(requested_filter(request, false)),
                                count_field(request, "bins", 1, 5000).value_or(200),
                                count_field(request, "levels", 1, 500).value_or(40));
}

Json RequestHandler::prompts(const Json& request) {
    const std::vector<FollowedPrompt> all =
        prompts_among(index_.catalog(), selector_.select(requested_filter(request, true)));
    const size_t offset = count_field(request, "offset").value_or(0);
    const size_t end = std::min(all.size(), offset + requested_limit(request, 100));
    Json listed = Json::array();
    for (size_t i = offset; i < end; ++i) {
        const Json row = sample_row(index_, all[i].first_sample, requested_max_chars(request));
        Json prompt = {{"samples", all[i].samples},
                       {"first_step", all[i].first_step},
                       {"last_step", all[i].last_step},
                       {"first_reward", number_or_null(all[i].first_reward)},
                       {"last_reward", number_or_null(all[i].last_reward)}};
        for (const char* field : {"prompt_key", "prompt", "gist", "cut", "set", "row"})
            prompt[field] = field_of(row, field);
        listed.push_back(std::move(prompt));
    }
    return {{"total", all.size()}, {"prompts", std::move(listed)}};
}

Json RequestHandler::pairs(const Json& request) {
    const bool across_steps = choice_field(request, "across", {"group", "steps"}).value_or(0) == 1;
    const std::vector<std::string> keys = strings_field(request, "without");
    const std::set<std::string> without(keys.begin(), keys.end());
    std::vector<ResponsePair> all =
        pairs_among(index_.catalog(), selector_.select(requested_filter(request)), across_steps,
                    count_field(request, "seed", 0, INT64_MAX).value_or(0));
    std::erase_if(all, [&](const ResponsePair& pair) { return without.contains(key_in_hex(pair.key)); });
    Json listed = Json::array();
    for (const ResponsePair& pair :
         std::span(all).first(std::min(all.size(), requested_limit(request, 20)))) {
        listed.push_back({{"key", key_in_hex(pair.key)},
                          {"a", sample_row(index_, pair.a, 0)},
                          {"b", sample_row(index_, pair.b, 0)}});
    }
    return {{"total", all.size()}, {"pairs", std::move(listed)}};
}

Json RequestHandler::rising(const Json& request) {
    const RisingPhrases found = rising_phrases(index_, selector_.select(requested_filter(request, false)),
                                               range_field(request, "early"), range_field(request, "late"),
                                               requested_limit(request, 30));
    Json phrases = Json::array();
    for (const RisingPhrase& phrase : found.phrases) {
        phrases.push_back({{"phrase", phrase.text},
                           {"early", phrase.early},
                           {"late", phrase.late},
                           {"reward_with", number_or_null(phrase.reward_with)},
                           {"reward_without", number_or_null(phrase.reward_without)},
                           {"example", sample_row(index_, phrase.example, 1).at("id")}});
    }
    return {{"phrases", std::move(phrases)},
            {"early", window_or_null(found.early)},
            {"late", window_or_null(found.late)}};
}

}  // namespace reins::index
