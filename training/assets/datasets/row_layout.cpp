#include "assets/datasets/row_layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.h"
#include "formats/tables/field_names.h"
#include "schema/config/text_template.h"
#include "schema/records/records.h"

namespace reins {
namespace {

using Names = std::vector<std::string>;

std::string choose_column_fix(const std::vector<std::string>& wanted, const FieldNames& names) {
    for (const std::string& name : wanted) {
        const std::string close = nearest(name, {names.begin(), names.end()});
        if (!close.empty()) return fmt::format("Did you mean \"{}\"? Set data.prompt_column to it.", close);
    }
    return "Set data.prompt_column to the field that holds the prompt.";
}

// Beside another text, pairs that mostly share no start are answers to it.
bool pairs_hold_prompts(const FieldSurvey& survey, const std::string& chosen) {
    return 10 * survey.pairs_with_prompts.at(chosen) >= 9 * survey.rows;
}

// As it is spelled there, or "".
std::string field_named(const std::string& name, const FieldNames& fields) {
    if (fields.contains(name)) return name;
    const auto found = std::ranges::find(fields, lower_case(name), lower_case);
    return found == fields.end() ? "" : *found;
}

std::vector<std::string> template_names(const DataConfig& data) {
    try {
        return TextTemplate(data.prompt_template.value_or("{prompt}")).names();
    } catch (const InputError&) {
        return {};  // it is refused as a setting
    }
}

// The fields with text that data.template names, the one with the most of it first.
std::vector<std::string> template_fields(const FieldSurvey& survey, const DataConfig& data) {
    std::vector<std::string> fields;
    for (const std::string& name : template_names(data)) {
        const std::string field = field_named(name, survey.fields);
        if (name != "prompt" && !data.draw.contains(name) && survey.text_bytes.contains(field))
            fields.push_back(field);
    }
    std::stable_sort(fields.begin(), fields.end(), [&](const std::string& one, const std::string& other) {
        return survey.text_bytes.at(one) > survey.text_bytes.at(other);
    });
    return fields;
}

bool template_wants_prompt(const DataConfig& data) {
    return std::ranges::any_of(template_names(data), [](const std::string& name) {
        return name == "prompt" || name == kRawPromptColumn;
    });
}

std::string first_of(const RowLayout& layout, const Names& names) {
    const auto found =
        std::ranges::find_if(names, [&](const std::string& name) { return layout.fields.contains(name); });
    return found == names.end() ? "" : *found;
}

std::optional<std::array<std::string, 2>> pair_fields(const FieldNames& fields) {
    for (const std::string ending : {"", "_messages"}) {
        if (fields.contains("chosen" + ending) && fields.contains("rejected" + ending))
            return std::array{"chosen" + ending, "rejected" + ending};
    }
    return std::nullopt;
}

// Those that could be a prompt. Chats count, or an id beside a chat would pass for the only text.
FieldNames text_fields(const RowLayout& layout, const FieldSurvey& survey) {
    FieldNames names = survey.chats;
    for (const auto& text : survey.text_bytes) names.insert(text.first);
    std::erase_if(names, [&](const std::string& name) { return !layout.fields.contains(name); });
    if (names.size() > 1) {
        for (const std::string name : {"system", "system_prompt", "system_message", "tools"})
            names.erase(name);
    }
    return names;
}

// In order of preference.
Names usual_prompt_fields(const RowLayout& layout, const FieldSurvey& survey) {
    Names names(kPromptFields.begin(), kPromptFields.end());
    const auto demote = [&](const std::string& name) {
        if (std::erase(names, name) > 0) names.push_back(name);
    };
    if (text_fields(layout, survey).size() > 1) names.emplace_back("instruction");
    if (layout.pair || layout.fields.contains("output")) names.emplace_back("input");
    if (layout.use != RowUse::Examples) {
        // These have their answers in them already.
        if (survey.texts_hold_outputs) demote("text");
        for (const std::string& name : survey.answered_chats) demote(name);
        return names;
    }
    // TRL's order: prompt and completion, a conversation, a text.
    if (layout.fields.contains("completion") && layout.fields.contains("prompt")) return names;
    for (const std::string name : {"messages", "conversations"}) {
        if (survey.answered_chats.contains(name)) names.insert(names.begin(), name);
    }
    if (!layout.pair && first_of(layout, {kCompletionFields.begin(), kCompletionFields.end()}).empty())
        demote("prompt");
    return names;
}

// Empty where it is implicit in a pair.
std::string prompt_field(const std::string& dataset, const RowLayout& layout, const FieldSurvey& survey,
                         const DataConfig& data) {
    if (data.prompt_column) {
        std::string field = field_named(*data.prompt_column, survey.fields);
        if (!field.empty()) return field;
        throw InputError("",
                         fmt::format("No row of {} has the field \"{}\". Its fields: {}.", dataset,
                                     *data.prompt_column, listed_fields(survey.fields)),
                         choose_column_fix({*data.prompt_column}, survey.fields));
    }
    const Names usual = usual_prompt_fields(layout, survey);
    if (std::string field = first_of(layout, usual); !field.empty()) return field;

    FieldNames candidates = text_fields(layout, survey);
    if (layout.pair && candidates.contains(layout.pair->front())) {
        for (const std::string& name : *layout.pair) candidates.erase(name);
        if (candidates.empty() || pairs_hold_prompts(survey, layout.pair->front())) return "";
    } else if (candidates.size() == 1) {
        return *candidates.begin();
    }
    if (const Names in_template = template_fields(survey, data);
        !in_template.empty() && !template_wants_prompt(data))
        return in_template.front();
    throw InputError("",
                     fmt::format("It is not clear which field of {} is the prompt. Its fields: {}.", dataset,
                                 listed_fields(survey.fields)),
                     choose_column_fix(usual, layout.fields));
}

void choose_response(const std::string& dataset, RowLayout& layout, const FieldSurvey& survey) {
    if (layout.prompt.empty()) return;
    const bool is_answered = survey.answered_chats.contains(layout.prompt);
    // Beside a whole text, a field such as "answer" is a note on it.
    Names completions(kCompletionFields.begin(), kCompletionFields.end());
    if (layout.prompt == "text") completions.resize(survey.texts_hold_outputs ? 0 : 1);
    std::erase(completions, layout.prompt);
    if (!is_answered) layout.completion = first_of(layout, completions);
    if (is_answered || !layout.completion.empty() || (layout.pair && layout.prompt == layout.pair->front()))
        layout.pair.reset();
    if (!layout.completion.empty() || layout.pair) return;

    layout.is_conversation = survey.chats.contains(layout.prompt);
    if (layout.is_conversation || layout.is_named ||
        !FieldNames{"prompt", "query", "question", "instruction"}.contains(layout.prompt))
        return;
    throw InputError(
        "",
        fmt::format("{} has prompts and no completions. Its fields: {}.", dataset,
                    listed_fields(survey.fields)),
        R"(Give each row a "completion", or set data.prompt_column to a field to learn it whole.)");
}

}  // namespace

RowUse row_use(const AlgorithmConfig& algorithm) {
    return !is_offline(algorithm.name)     ? RowUse::Prompts
           : algorithm.learns_from_pairs() ? RowUse::Pairs
                                           : RowUse::Examples;
}

RowLayout choose_layout(const std::string& dataset, const FieldSurvey& survey, const DataConfig& data,
                        RowUse use) {
    RowLayout layout{.use = use, .fields = survey.fields, .is_named = data.prompt_column.has_value()};
    for (const std::string& name : data.extra_columns) {
        layout.allows_unused = layout.allows_unused || name == "*";
        layout.reserved.insert(field_named(name, survey.fields));
        layout.fields.erase(field_named(name, survey.fields));
    }
    for (const std::string& name : template_names(data))
        layout.reserved.insert(field_named(name.substr(0, name.find('.')), survey.fields));
    layout.pair = pair_fields(layout.fields);
    if (use == RowUse::Pairs && !layout.pair) {
        throw InputError(
            "", fmt::format("{} holds no pairs. Its fields: {}.", dataset, listed_fields(survey.fields)),
            R"(Give a file whose rows have a "chosen" and a "rejected" response.)");
    }

    // Columns of those names may also hold votes.
    if (use != RowUse::Pairs && layout.pair && !text_fields(layout, survey).contains(layout.pair->front()))
        layout.pair.reset();
    layout.prompt = prompt_field(dataset, layout, survey, data);
    layout.is_alpaca =
        !layout.is_named && layout.prompt == "instruction" && text_fields(layout, survey).size() > 1;
    layout.keeps_prompt = std::ranges::count(template_fields(survey, data), layout.prompt) > 0;
    if (use == RowUse::Examples) choose_response(dataset, layout, survey);
    // As in TRL, an online algorithm takes such a prompt as it stands, whatever pair lies beside it.
    if (use == RowUse::Prompts && std::ranges::count(kPromptFields, layout.prompt) > 0 &&
        !survey.answered_chats.contains(layout.prompt))
        layout.pair.reset();
    return layout;
}

}  // namespace reins
