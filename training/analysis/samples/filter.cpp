#include "analysis/samples/filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "analysis/index/folded_text.h"
#include "base/problem.h"

namespace reins::index {
namespace {

Search search_from_json(const Json& json) {
    const std::string text = folded(string_field(json, "search").value_or(""));
    const std::vector<std::string> matches = {"text", "phrase", "words"};
    const std::string& match = matches[choice_field(json, "match", matches).value_or(0)];
    const std::vector<std::string> scopes = {"all",         kResponseBlock, kPromptBlock,
                                             kColumnsBlock, kResultsBlock,  kCallsBlock};
    const size_t scope = choice_field(json, "in", scopes).value_or(0);

    Search search{.whole_words = match != "text", .blocks = {scopes[scope]}};
    if (scope == 0) search.blocks.assign(scopes.begin() + 1, scopes.end() - 1);  // a response has its calls
    if (match == "words") {
        std::istringstream words(text);
        for (std::string word; words >> word;) search.needles.push_back(word);
    } else if (!text.empty()) {
        search.needles.push_back(text);
    }
    return search.needles.empty() ? Search() : search;
}

uint64_t key_from_hex(const std::string& hex) {
    uint64_t key = 0;
    std::from_chars(hex.data(), hex.data() + hex.size(), key, 16);
    if (key_in_hex(key) == hex) return key;
    throw InputError("prompt_key", fmt::format("\"{}\" is not a prompt key.", hex),
                     "Use the prompt_key of a returned row.");
}

void refuse_unknown_fields(const Json& json) {
    const std::vector<std::string> known = {"search", "match", "in",    "step",       "reward",  "length",
                                            "rank",   "pass",  "group", "row",        "finish",  "split",
                                            "set",    "ids",   "upto",  "prompt_key", "columns", "rewards",
                                            "turns",  "calls", "tool",  "failure"};
    for (const auto& item : json.items()) {
        if (std::ranges::find(known, item.key()) != known.end()) continue;
        throw InputError("filter", fmt::format("It has no field \"{}\".", item.key()),
                         suggest_choices(item.key(), known));
    }
}

}  // namespace

Filter filter_from_json(const Json& json) {
    if (json.is_null()) return {};
    if (!json.is_object())
        throw InputError("filter", "It is not a JSON object.", R"(Pass an object such as {"step": 3}.)");
    refuse_unknown_fields(json);
    Filter filter{.search = search_from_json(json),
                  .step = range_field(json, "step"),
                  .reward = range_field(json, "reward"),
                  .length = range_field(json, "length"),
                  .rank = range_field(json, "rank"),
                  .pass = range_field(json, "pass"),
                  .group = range_field(json, "group"),
                  .row = range_field(json, "row"),
                  .turns = range_field(json, "turns"),
                  .calls = range_field(json, "calls"),
                  .tool = string_field(json, "tool"),
                  .finish = string_field(json, "finish"),
                  .set = string_field(json, "set")};
    if (const auto failure = choice_field(json, "failure", {kFailureChoices.begin(), kFailureChoices.end()}))
        filter.failure = kFailureChoices.at(*failure);
    if (const auto split = choice_field(json, "split", {"train", "eval"})) filter.is_eval = *split == 1;
    if (const auto key = string_field(json, "prompt_key")) filter.prompt_key = key_from_hex(*key);
    if (const auto upto = count_field(json, "upto")) filter.upto = static_cast<SampleNumber>(*upto);
    if (!field_of(json, "ids").is_null()) {
        filter.id_keys.emplace();
        for (const std::string& id : strings_field(json, "ids")) filter.id_keys->push_back(text_key(id));
        std::ranges::sort(*filter.id_keys);
    }
    const Json& columns = field_of(json, "columns");
    if (!columns.is_null() && !columns.is_object())
        throw InputError("columns", "It is not a JSON object.",
                         "Pass an object that maps column names to values.");
    for (const auto& [name, value] : columns.items())
        filter.columns[name] = value.is_string() ? value.get<std::string>() : value.dump();
    const Json& rewards = field_of(json, "rewards");
    if (!rewards.is_null() && !rewards.is_object())
        throw InputError("rewards", "It is not a JSON object.",
                         "Pass an object that maps reward names to ranges.");
    for (const auto& item : rewards.items())
        filter.rewards[item.key()] = range_field(rewards, item.key().c_str());
    return filter;
}

Order order_by(const std::string& sort, bool descending) {
    for (const auto& [prefix, key] :
         {std::pair{"column:", SortKey::Column}, {"reward:", SortKey::NamedReward}}) {
        if (sort.starts_with(prefix)) return {key, sort.substr(sort.find(':') + 1), descending};
    }
    Order order{.descending = descending};
    order.key =
        static_cast<SortKey>(choice_field(Json::object({{"sort", sort}}), "sort",
                                          {"n", "step", "split", "pass", "kind", "reward", "margin", "loss",
                                           "kl", "advantage", "length", "rank", "turns", "calls", "finish",
                                           "prompt", "response", "column:NAME", "reward:NAME"})
                                 .value_or(0));
    return order;
}

Order order_from_json(const Json& request) {
    return order_by(string_field(request, "sort").value_or("n"), boolean_field(request, "descending"));
}

std::string key_in_hex(uint64_t key) {
    return fmt::format("{:016x}", key);
}

}  // namespace reins::index
