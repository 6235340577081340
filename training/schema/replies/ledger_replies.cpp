#include "schema/replies/ledger_replies.h"

#include "base/problem.h"
#include "schema/replies/field_list.h"
#include "schema/replies/request_fields.h"

namespace reins::index {
namespace {

template <typename Enum>
std::optional<Enum> enum_field(const Json& request, const char* key) {
    const auto names = enum_names(Enum());
    const std::optional<size_t> choice = choice_field(request, key, {names.begin(), names.end()});
    return choice ? std::optional(static_cast<Enum>(*choice)) : std::nullopt;
}

Json begin_ledger_request(const char* ask, const SolvedChoice& choice) {
    return {{"ask", ask},
            {"reward", FieldWriter::write(choice.reward)},
            {"threshold", FieldWriter::write(choice.threshold)}};
}

SolvedChoice solved_choice_of(const Json& request) {
    const Json& threshold = field_of(request, "threshold");
    if (!threshold.is_null() && !threshold.is_number())
        throw InputError("threshold", "It is not a finite number.", "Pass one such as 0.5.");
    return {string_field(request, "reward"),
            threshold.is_null() ? std::nullopt : std::optional(threshold.get<double>())};
}

}  // namespace

bool SolvedRule::is_met_by(double value) const {
    if (measure == Measure::Margin) return value > threshold;
    // A weighted sum may fall just short through rounding.
    return measure == Measure::Loss ? value <= threshold : value >= threshold - 1e-9 * std::abs(threshold);
}

std::string SolvedRule::subject() const {
    if (measure != Measure::Reward) return measure == Measure::Loss ? "the loss" : "the margin";
    return reward.empty() ? "the total reward" : "the reward " + reward;
}

std::string SolvedRule::comparison() const {
    return measure == Measure::Reward ? "is at least" : measure == Measure::Loss ? "is at most" : "is above";
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a field list
#define REINS_LEDGER_PROMPT_FIELDS                                                                      \
    field("id", it.id), field("row", it.row), field("class", it.prompt_class),                          \
        field("excluded", it.excluded), field("prompt", it.prompt), field("prompt_key", it.prompt_key), \
        field("visits", it.visits), field("samples", it.samples), field("solved", it.solved),           \
        field("first", it.first), field("last", it.last), field("measure", it.measure)
// NOLINTEND(bugprone-macro-parentheses)

void to_json(Json& json, const LedgerPrompt& it) {
    json = Json::object();
    const FieldWriter field{json};
    REINS_LEDGER_PROMPT_FIELDS;
    const char* measure = enum_names(it.measure).at(static_cast<size_t>(it.measure));
    Json& history = json["history"] = Json::array();
    for (const Visit& visit : it.history) {
        history.push_back({{"step", visit.step},
                           {measure, number_to_json(visit.mean)},
                           {"samples", visit.samples},
                           {"solved", visit.solved}});
    }
}

void from_json(const Json& json, LedgerPrompt& it) {
    const FieldReader field{json};
    REINS_LEDGER_PROMPT_FIELDS;
    for (const Json& stored : field_of(json, "history")) {
        const FieldReader read{stored};
        Visit& visit = it.history.emplace_back();
        read("step", visit.step);
        read(enum_names(it.measure).at(static_cast<size_t>(it.measure)), visit.mean);
        read("samples", visit.samples);
        read("solved", visit.solved);
    }
}

REINS_REPLY_FIELDS(LedgerReply, field("solved.measure", it.rule.measure),
                   field("solved.reward", it.rule.reward), field("solved.threshold", it.rule.threshold),
                   field("solved.origin", it.rule.origin), field("counts", it.counts), field("ids", it.ids),
                   field("total", it.total), field("has_rows", it.has_rows),
                   field("since_step", it.since_step), field("first_step", it.first_step),
                   field("last_step", it.last_step), field("low", it.low), field("high", it.high),
                   field("", it.progress))

REINS_REPLY_FIELDS(HistoriesReply, field("prompts", it.prompts))

void to_json(Json& json, const LedgerRequest& it) {
    json = begin_ledger_request(LedgerRequest::kAsk, it.solved);
    const FieldWriter field{json};
    field("classes", it.classes);
    field("search", it.search);
    field("sort", it.sort);
    field("descending", it.descending);
}

void from_json(const Json& json, LedgerRequest& it) {
    it = {.solved = solved_choice_of(json),
          .search = string_field(json, "search").value_or(""),
          .sort = enum_field<LedgerSort>(json, "sort").value_or(LedgerSort::Row),
          .descending = boolean_field(json, "descending")};
    for (const std::string& name : strings_field(json, "classes"))
        it.classes.push_back(enum_field<PromptClass>({{"classes", name}}, "classes").value());
}

void to_json(Json& json, const HistoriesRequest& it) {
    json = begin_ledger_request(HistoriesRequest::kAsk, it.solved);
    const FieldWriter field{json};
    field("ids", it.ids);
    field("bins", it.bins);
    field("cut", it.max_chars);
}

void from_json(const Json& json, HistoriesRequest& it) {
    constexpr size_t max_ids = 2000;
    const Json& ids = field_of(json, "ids");
    if (!ids.is_array() || ids.size() > max_ids ||
        !std::all_of(ids.begin(), ids.end(), [](const Json& id) { return id.is_number_integer(); }))
        throw InputError("ids", "It is not a list of at most 2000 integers.",
                         "Pass ids from a ledger reply.");
    it.solved = solved_choice_of(json);
    ids.get_to(it.ids);
    it.bins = count_field(json, "bins", 1).value_or(it.bins);
    it.max_chars = count_field(json, "cut").value_or(it.max_chars);
}

}  // namespace reins::index
