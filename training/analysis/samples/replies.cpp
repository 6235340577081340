#include "analysis/samples/replies.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/samples/relatives.h"
#include "analysis/samples/rising_phrases.h"
#include "analysis/samples/rows.h"
#include "analysis/samples/step_stats.h"
#include "base/problem.h"
#include "formats/tokenizers/token_texts.h"

namespace reins::index {
namespace {

size_t asked_limit(const Json& request, int64_t otherwise) {
    constexpr int64_t most = 2000;
    return count_field(request, "limit", 0, most).value_or(otherwise);
}

size_t asked_cut(const Json& request) {
    constexpr int64_t usual = 300;
    return count_field(request, "cut").value_or(usual);
}

Filter asked_filter(const Json& request, std::optional<bool> usual_held_out = std::nullopt) {
    Filter filter = filter_from_json(field_of(request, "filter"));
    if (!filter.held_out) filter.held_out = filter.set.value_or("").empty() ? usual_held_out : true;
    return filter;
}

// By its id or its number.
std::optional<SampleNumber> named_sample(const Catalog& catalog, const Json& name) {
    if (name.is_string()) return catalog.find(name.get<std::string>());
    if (!name.is_number_unsigned())
        throw InputError("", fmt::format("{} names no sample.", name.dump()), R"(Give its "id" or its "n".)");
    return name.get<uint64_t>() < catalog.size() ? std::optional(name.get<SampleNumber>()) : std::nullopt;
}

Json figure_or_null(double figure) {
    return std::isnan(figure) ? Json() : number_to_json(figure);
}

Json window_or_null(const std::optional<StepWindow>& window) {
    if (!window) return {};
    return {{"min", window->first_step},
            {"max", window->last_step},
            {"samples", window->samples},
            {"read", window->read}};
}

}  // namespace

Json Answers::to(const Json& request, bool is_indexing) {
    static const std::map<std::string, Json (Answers::*)(const Json&)> kinds = {
        {"page", &Answers::page},       {"share", &Answers::share},
        {"sample", &Answers::sample},   {"extremes", &Answers::extremes},
        {"splits", &Answers::splits},   {"distribution", &Answers::distribution},
        {"prompts", &Answers::prompts}, {"pairs", &Answers::pairs},
        {"rising", &Answers::rising}};
    const std::string ask = text_field(request, "ask").value_or("");
    if (ask == "facts") return {{"facts", run_facts(index_, is_indexing)}};
    if (kinds.contains(ask)) return (this->*kinds.at(ask))(request);
    std::vector<std::string> names = {"facts"};
    for (const auto& kind : kinds) names.push_back(kind.first);
    throw InputError("ask", fmt::format("There is no request \"{}\".", ask), choices_in_words(ask, names));
}

Json Answers::row_or_null(std::optional<SampleNumber> sample, size_t cut) const {
    return sample ? sample_row(index_, *sample, cut) : Json();
}

Json Answers::page(const Json& request) {
    const SampleNumbers samples = selector_.select(asked_filter(request), order_from_json(request));
    const auto place_of = [&](const Json& name) -> std::optional<int64_t> {
        const std::optional<SampleNumber> sample = named_sample(index_.catalog(), name);
        const auto found = sample ? std::ranges::find(samples, *sample) : samples.end();
        return found == samples.end() ? std::nullopt : std::optional(found - samples.begin());
    };
    Json located = Json::array();
    for (const Json& name : field_of(request, "locate")) {
        const std::optional<int64_t> place = place_of(name);
        located.push_back(place ? Json(*place) : Json());
    }
    const Json& around = field_of(request, "around");
    int64_t offset = count_field(request, "offset", around.is_null() ? 0 : INT32_MIN).value_or(0);
    if (!around.is_null()) offset = std::max<int64_t>(0, offset + place_of(around).value_or(0));
    const size_t end = std::min(samples.size(), offset + asked_limit(request, 100));
    const size_t cut = asked_cut(request);
    Json rows = Json::array();
    for (size_t i = offset; i < end; ++i) rows.push_back(sample_row(index_, samples[i], cut));
    return {{"total", samples.size()},
            {"offset", offset},
            {"rows", std::move(rows)},
            {"located", std::move(located)}};
}

Json Answers::share(const Json& request) {
    Filter filter = asked_filter(request);
    const SampleNumbers matching = selector_.select(filter);
    filter.search = {};
    return share_by_step(index_.catalog(), matching, selector_.select(filter),
                         count_field(request, "bins").value_or(500));
}

void Answers::add_token_texts(const Json& tokens, Json& reply) {
    const Json& ids = field_of(tokens, "ids");
    if (!ids.is_array() ||
        !std::all_of(ids.begin(), ids.end(), [](const Json& id) { return id.is_number_unsigned(); })) {
        reply["no_tokens"] =
            "This sample's tokens were not recorded. In a run that Reins trains, samples.token_share sets "
            "how many are.";
        return;
    }
    // One try only, since a failing download takes long.
    if (!tokenizer_ && why_no_tokenizer_.empty()) {
        try {
            tokenizer_ = tokenizer_source_();
        } catch (const std::exception& error) {
            why_no_tokenizer_ = fmt::format("The run's tokenizer cannot be read. {}", error.what());
        }
    }
    if (tokenizer_) {
        reply["token_texts"] = token_texts(*tokenizer_, ids.get<Tokens>());
    } else {
        reply["no_tokens"] = why_no_tokenizer_;
    }
}

Json Answers::sample(const Json& request) {
    constexpr size_t largest_group = 256;
    const Catalog& catalog = index_.catalog();
    const Json& name = field_of(request, "sample");
    const std::optional<SampleNumber> sample = named_sample(catalog, name);
    if (!sample) {
        throw InputError("", fmt::format("The run has no sample {}.", name.dump()),
                         "It may not be indexed yet, or a resume may have gone back over it.");
    }
    Json record = sample_row(index_, *sample, 0);
    record["tokens"] = field_of(Json::parse(index_.line(*sample)), "tokens");
    SampleNumbers members = group_of(catalog, *sample);
    if (members.size() > largest_group) {
        members.resize(largest_group);
        members.back() = std::max(members.back(), *sample);
    }
    Json group = Json::array();
    for (const SampleNumber member : members) group.push_back(sample_row(index_, member, asked_cut(request)));
    Json reply = {{"group", std::move(group)},
                  {"partner", row_or_null(partner_of(catalog, *sample), 0)},
                  {"other_pass", row_or_null(other_pass_of(index_, *sample), 0)}};
    add_token_texts(record["tokens"], reply);
    reply["record"] = std::move(record);
    return reply;
}

Json Answers::extremes(const Json& request) {
    const Catalog& catalog = index_.catalog();
    const std::optional<int64_t> step = count_field(request, "step");
    if (!step) throw InputError("step", "It is missing.", "Give a step's number.");
    const auto with_partner = [&](std::optional<SampleNumber> sample) {
        Json row = row_or_null(sample, asked_cut(request));
        if (sample) row["partner"] = row_or_null(partner_of(catalog, *sample), asked_cut(request));
        return row;
    };
    const Extremes found = extremes_of(catalog, static_cast<int>(*step));
    return {{"measure", measure_name(catalog.measure())},
            {"best", with_partner(found.best)},
            {"worst", with_partner(found.worst)}};
}

Json Answers::splits(const Json& request) {
    const std::optional<std::string> column = text_field(request, "column");
    if (!column) throw InputError("column", "It is missing.", "Give a column's name, or pass.");
    return means_by_value(index_, selector_.select(asked_filter(request)), *column,
                          texts_field(request, "metrics"), count_field(request, "bins").value_or(2000));
}

Json Answers::distribution(const Json& request) {
    return distribution_by_step(index_.catalog(), selector_.select(asked_filter(request, false)),
                                count_field(request, "bins", 1, 5000).value_or(200),
                                count_field(request, "levels", 1, 500).value_or(40));
}

Json Answers::prompts(const Json& request) {
    const std::vector<FollowedPrompt> all =
        prompts_among(index_.catalog(), selector_.select(asked_filter(request, true)));
    const size_t offset = count_field(request, "offset").value_or(0);
    const size_t end = std::min(all.size(), offset + asked_limit(request, 100));
    Json listed = Json::array();
    for (size_t i = offset; i < end; ++i) {
        const Json row = sample_row(index_, all[i].first_sample, asked_cut(request));
        Json prompt = {{"samples", all[i].samples},
                       {"first_step", all[i].first_step},
                       {"last_step", all[i].last_step},
                       {"first_reward", figure_or_null(all[i].first_reward)},
                       {"last_reward", figure_or_null(all[i].last_reward)}};
        for (const char* field : {"prompt_key", "prompt", "gist", "cut", "set", "row"})
            prompt[field] = field_of(row, field);
        listed.push_back(std::move(prompt));
    }
    return {{"total", all.size()}, {"prompts", std::move(listed)}};
}

Json Answers::pairs(const Json& request) {
    const bool across_steps = choice_field(request, "across", {"group", "steps"}).value_or(0) == 1;
    const std::vector<std::string> keys = texts_field(request, "without");
    const std::set<std::string> without(keys.begin(), keys.end());
    std::vector<ResponsePair> all =
        pairs_among(index_.catalog(), selector_.select(asked_filter(request)), across_steps,
                    count_field(request, "seed", 0, INT64_MAX).value_or(0));
    std::erase_if(all, [&](const ResponsePair& pair) { return without.contains(key_in_hex(pair.key)); });
    Json listed = Json::array();
    for (const ResponsePair& pair : std::span(all).first(std::min(all.size(), asked_limit(request, 20)))) {
        listed.push_back({{"key", key_in_hex(pair.key)},
                          {"a", sample_row(index_, pair.a, 0)},
                          {"b", sample_row(index_, pair.b, 0)}});
    }
    return {{"total", all.size()}, {"pairs", std::move(listed)}};
}

Json Answers::rising(const Json& request) {
    const RisingPhrases found =
        rising_phrases(index_, selector_.select(asked_filter(request, false)), range_field(request, "early"),
                       range_field(request, "late"), asked_limit(request, 30));
    Json phrases = Json::array();
    for (const RisingPhrase& phrase : found.phrases) {
        phrases.push_back({{"phrase", phrase.text},
                           {"early", phrase.early},
                           {"late", phrase.late},
                           {"reward_with", figure_or_null(phrase.reward_with)},
                           {"reward_without", figure_or_null(phrase.reward_without)},
                           {"example", sample_row(index_, phrase.example, 1).at("id")}});
    }
    return {{"phrases", std::move(phrases)},
            {"early", window_or_null(found.early)},
            {"late", window_or_null(found.late)}};
}

}  // namespace reins::index
