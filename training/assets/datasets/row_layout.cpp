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

std::string choose_column_fix(const std::vector<std::string>& expected, const FieldNames& names) {
    for (const std::string& name : expected) {
        const std::string close = nearest(name, {names.begin(), names.end()});
        if (!close.empty()) return fmt::format("Did you mean \"{}\"? Set data.prompt_column to it.", close);
    }
    return "Set data.prompt_column to the field that holds the prompt.";
}

// If the pairs mostly share no prefix, they are responses to another text field and do not include the
// prompt.
bool pairs_include_prompts(const FieldStats& field_stats, const std::string& chosen) {
    return 10 * field_stats.pairs_with_prompts.at(chosen) >= 9 * field_stats.rows;
}

// The field's name as the dataset spells it, ignoring case, or "".
std::string field_named(const std::string& name, const FieldNames& fields) {
    if (fields.contains(name)) return name;
    const auto found = std::ranges::find(fields, lower_case(name), lower_case);
    return found == fields.end() ? "" : *found;
}

std::vector<std::string> template_names(const DataConfig& data) {
    try {
        return TextTemplate(data.prompt_template.value_or("{prompt}")).names();
    } catch (const InputError&) {
        return {};  // the settings check reports the error
    }
}

// The string fields that data.template uses, the one with the most text first.
std::vector<std::string> template_fields(const FieldStats& field_stats, const DataConfig& data) {
    std::vector<std::string> fields;
    for (const std::string& name : template_names(data)) {
        const std::string field = field_named(name, field_stats.fields);
        if (name != "prompt" && !data.draw.contains(name) && field_stats.text_bytes.contains(field))
            fields.push_back(field);
    }
    std::stable_sort(fields.begin(), fields.end(), [&](const std::string& one, const std::string& other) {
        return field_stats.text_bytes.at(one) > field_stats.text_bytes.at(other);
    });
    return fields;
}

bool template_uses_prompt(const DataConfig& data) {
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
    for (const std::string suffix : {"", "_messages"}) {
        if (fields.contains("chosen" + suffix) && fields.contains("rejected" + suffix))
            return std::array{"chosen" + suffix, "rejected" + suffix};
    }
    return std::nullopt;
}

// The fields that could be a prompt. Chats count, or an id next to a chat would look like the only text
// field.
FieldNames text_fields(const RowLayout& layout, const FieldStats& field_stats) {
    FieldNames names = field_stats.chats;
    for (const auto& text : field_stats.text_bytes) names.insert(text.first);
    std::erase_if(names, [&](const std::string& name) { return !layout.fields.contains(name); });
    if (names.size() > 1) {
        for (const std::string name : {"system", "system_prompt", "system_message", "tools"})
            names.erase(name);
    }
    return names;
}

// In order of preference.
Names usual_prompt_fields(const RowLayout& layout, const FieldStats& field_stats) {
    Names names(kPromptFields.begin(), kPromptFields.end());
    const auto demote = [&](const std::string& name) {
        if (std::erase(names, name) > 0) names.push_back(name);
    };
    if (text_fields(layout, field_stats).size() > 1) names.emplace_back("instruction");
    if (layout.pair || layout.fields.contains("output")) names.emplace_back("input");
    if (layout.use != RowUse::Examples) {
        // These fields already include the answers.
        if (field_stats.texts_include_outputs) demote("text");
        for (const std::string& name : field_stats.answered_chats) demote(name);
        return names;
    }
    // TRL's order: prompt and completion, a conversation, a text.
    if (layout.fields.contains("completion") && layout.fields.contains("prompt")) return names;
    for (const std::string name : {"messages", "conversations"}) {
        if (field_stats.answered_chats.contains(name)) names.insert(names.begin(), name);
    }
    if (!layout.pair && first_of(layout, {kCompletionFields.begin(), kCompletionFields.end()}).empty())
        demote("prompt");
    return names;
}

// Empty if the prompt is implicit in a pair, or left to the environment.
std::string prompt_field(const std::string& dataset, const RowLayout& layout, const FieldStats& field_stats,
                         const DataConfig& data) {
    if (data.prompt_column) {
        std::string field = field_named(*data.prompt_column, field_stats.fields);
        if (!field.empty()) return field;
        throw InputError("",
                         fmt::format("No row of {} has the field \"{}\". Its fields: {}.", dataset,
                                     *data.prompt_column, listed_fields(field_stats.fields)),
                         choose_column_fix({*data.prompt_column}, field_stats.fields));
    }
    const Names usual = usual_prompt_fields(layout, field_stats);
    if (std::string field = first_of(layout, usual); !field.empty()) return field;
    // As in TRL, the other fields are arguments of reset(), even if only one of them is a text.
    if (data.prompts_are_optional) return "";

    FieldNames candidates = text_fields(layout, field_stats);
    if (layout.pair && candidates.contains(layout.pair->front())) {
        for (const std::string& name : *layout.pair) candidates.erase(name);
        if (candidates.empty() || pairs_include_prompts(field_stats, layout.pair->front())) return "";
    } else if (candidates.size() == 1) {
        return *candidates.begin();
    }
    if (const Names in_template = template_fields(field_stats, data);
        !in_template.empty() && !template_uses_prompt(data))
        return in_template.front();
    throw InputError("",
                     fmt::format("It is not clear which field of {} is the prompt. Its fields: {}.", dataset,
                                 listed_fields(field_stats.fields)),
                     choose_column_fix(usual, layout.fields));
}

void choose_response(const std::string& dataset, RowLayout& layout, const FieldStats& field_stats) {
    if (layout.prompt.empty()) return;
    const bool is_answered = field_stats.answered_chats.contains(layout.prompt);
    // Next to a complete "text", a field such as "answer" is metadata, not a completion.
    Names completions(kCompletionFields.begin(), kCompletionFields.end());
    if (layout.prompt == "text") completions.resize(field_stats.texts_include_outputs ? 0 : 1);
    std::erase(completions, layout.prompt);
    if (!is_answered) layout.completion = first_of(layout, completions);
    if (is_answered || !layout.completion.empty() || (layout.pair && layout.prompt == layout.pair->front()))
        layout.pair.reset();
    if (!layout.completion.empty() || layout.pair) return;

    layout.is_conversation = field_stats.chats.contains(layout.prompt);
    if (layout.is_conversation || layout.has_prompt_column ||
        !FieldNames{"prompt", "query", "question", "instruction"}.contains(layout.prompt))
        return;
    throw InputError(
        "",
        fmt::format("{} has prompts and no completions. Its fields: {}.", dataset,
                    listed_fields(field_stats.fields)),
        R"(Add a "completion" to each row, or set data.prompt_column to a field to train on all of its text.)");
}

}  // namespace

RowUse row_use(const AlgorithmConfig& algorithm) {
    return algorithm.spec().is_online()     ? RowUse::Prompts
           : algorithm.spec().reads_pairs() ? RowUse::Pairs
                                            : RowUse::Examples;
}

RowLayout choose_layout(const std::string& dataset, const FieldStats& field_stats, const DataConfig& data,
                        RowUse use) {
    RowLayout layout{
        .use = use, .fields = field_stats.fields, .has_prompt_column = data.prompt_column.has_value()};
    for (const std::string& name : data.extra_columns) {
        layout.allows_unused = layout.allows_unused || name == "*";
        layout.reserved.insert(field_named(name, field_stats.fields));
        layout.fields.erase(field_named(name, field_stats.fields));
    }
    for (const std::string& name : template_names(data))
        layout.reserved.insert(field_named(name.substr(0, name.find('.')), field_stats.fields));
    layout.pair = pair_fields(layout.fields);
    if (use == RowUse::Pairs && !layout.pair) {
        throw InputError("",
                         fmt::format("{} has no preference pairs. Its fields: {}.", dataset,
                                     listed_fields(field_stats.fields)),
                         R"(Use a file whose rows have a "chosen" and a "rejected" response.)");
    }

    // Columns named "chosen" and "rejected" may also hold votes.
    if (use != RowUse::Pairs && layout.pair &&
        !text_fields(layout, field_stats).contains(layout.pair->front()))
        layout.pair.reset();
    layout.prompt = prompt_field(dataset, layout, field_stats, data);
    layout.is_alpaca = !layout.has_prompt_column && layout.prompt == "instruction" &&
                       text_fields(layout, field_stats).size() > 1;
    layout.keeps_prompt = std::ranges::count(template_fields(field_stats, data), layout.prompt) > 0;
    if (use == RowUse::Examples) choose_response(dataset, layout, field_stats);
    // As in TRL, an online algorithm uses such a prompt as it is, and ignores any pair in the row.
    if (use == RowUse::Prompts && std::ranges::count(kPromptFields, layout.prompt) > 0 &&
        !field_stats.answered_chats.contains(layout.prompt))
        layout.pair.reset();
    return layout;
}

}  // namespace reins
