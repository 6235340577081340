#include "assets/datasets/unused_fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/chat/chat.h"
#include "formats/tables/field_names.h"

namespace reins {
namespace {

void append_texts(const Json& value, std::string& onto) {
    if (value.is_string()) (onto += value.get_ref<const std::string&>()) += '\n';
    if (!value.is_structured()) return;
    for (const Json& item : value) append_texts(item, onto);
}

// A short value may occur in a text by chance, so it counts only at the start or end of a line.
bool occurs_in(std::string_view part, std::string_view text) {
    constexpr size_t min_unambiguous_length = 20;
    for (size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; ++at) {
        const size_t end = at + part.size();
        const auto is_word = [&](size_t position) {
            return position < text.size() && std::isalnum(static_cast<unsigned char>(text[position])) != 0;
        };
        const size_t next = text.find_first_not_of(" \r.?!\"'`*$}", end);
        const bool is_at_edge = at == 0 || text[at - 1] == '\n' || text[at - 1] == '>' ||
                                next == std::string_view::npos || text[next] == '\n' || text[next] == '<';
        if (part.size() >= min_unambiguous_length || (is_at_edge && !is_word(at - 1) && !is_word(end)))
            return true;
    }
    return false;
}

bool is_within(const Json& value, std::string_view text, bool with_answers) {
    if (is_absent(value)) return true;
    const auto holds = [&](const Json& item) { return is_within(item, text, with_answers); };
    if (is_chat(value)) {
        return std::all_of(value.begin(), value.end(), [&](const Json& message) {
            if (!message.is_object()) return false;
            return (!with_answers && ends_with_answer(Json::array({message}))) ||
                   holds(message.value("content", message.value("value", Json())));
        });
    }
    if (value.is_structured()) return std::all_of(value.begin(), value.end(), holds);
    const std::string own = value.is_string() ? value.get<std::string>() : value.dump();
    const size_t first = own.find_first_not_of(" \t\r\n");
    return occurs_in(own.substr(first, own.find_last_not_of(" \t\r\n") + 1 - first), text);
}

// Whether the user named this layout, or TRL prefers it to any other layout that the row fits.
bool takes_precedence(const RowLayout& layout) {
    if (layout.has_prompt_column) return true;
    if (layout.use != RowUse::Examples)
        return layout.prompt == "prompt" || (layout.prompt.empty() && layout.use == RowUse::Pairs);
    return layout.is_conversation || layout.is_whole_text() ||
           (layout.prompt == "prompt" && layout.completion == "completion");
}

}  // namespace

bool is_in_example(const Json& value, const ExampleRow& example) {
    std::string text;
    append_texts(example.row.chat.is_null() ? Json(example.row.prompt) : example.row.chat, text);
    for (const Json& response : example.responses) append_texts(response, text);
    return is_within(value, text, !example.responses.empty());
}

UnusedFields::UnusedFields(const RowLayout& layout) {
    FieldNames own = {layout.prompt, layout.completion};
    if (layout.pair) own.insert(layout.pair->begin(), layout.pair->end());
    own.erase("");
    layout_ = listed_fields(own);
    if (layout.allows_unused) return;
    const auto present = [&](FieldNames names) {
        std::erase_if(names,
                      [&](const std::string& name) { return !layout.may_use(name) || own.contains(name); });
        return names;
    };
    const bool is_sft = layout.use == RowUse::Examples;
    FieldNames prompts(kPromptFields.begin(), kPromptFields.end());
    prompts.insert("instruction");
    prompts = present(prompts);
    FieldNames completions = present(is_sft ? FieldNames{"completion", "output", "response"} : FieldNames());
    FieldNames inputs = present({"input", "context", "history"});
    refused_ = present({"system", "system_prompt", "system_message"});
    if (is_sft && !layout.pair) refused_.merge(present({kReasoningKeys.begin(), kReasoningKeys.end()}));
    // An "answer" is often only the final result of a conversation that works it out.
    if (layout.completion == "answer") refused_.merge(present({"messages", "conversations"}));
    if (layout.is_whole_text()) refused_.merge(present({"tools", "functions"}));

    // Of the remaining fields, these form other complete layouts.
    const bool has_responses = !is_sft || !completions.empty() || layout.may_use("answer");
    const bool has_prompts = !prompts.empty() || (inputs.contains("input") && completions.contains("output"));
    if (takes_precedence(layout)) {
        if (prompts.contains("instruction") || (has_prompts && prompts.empty())) warned_.merge(inputs);
        if (has_prompts || layout.completion == "completion") warned_.merge(completions);
        if (has_responses || !layout.is_whole_text() || layout.has_prompt_column) warned_.merge(prompts);
    }
    for (FieldNames* rest : {&prompts, &completions, &inputs}) refused_.merge(*rest);
    if (layout.has_prompt_column) warned_.clear();

    unsupported_ = present({"image", "images", "video", "videos", "audio", "audios"});
    if (is_sft) unsupported_.merge(present({"input_ids"}));
    if (layout.use == RowUse::Pairs)
        unsupported_.merge(
            present({"chosen_ids", "chosen_input_ids", "ref_chosen_logps", "ref_rejected_logps"}));
}

std::string UnusedFields::check(const ExampleRow& example) const {
    const Json& columns = example.row.columns;
    const auto holds = [&](const std::string& name) {
        return columns.contains(name) && !is_absent(columns[name]);
    };
    const auto is_lost = [&](const std::string& name) {
        if (!holds(name) || example.used.contains(name)) return false;
        // In the original Alpaca file, "text" repeats the entire row.
        if (name == "text" && columns.contains("instruction") && columns[name].is_string() &&
            is_within(columns["instruction"], columns[name].get_ref<const std::string&>(), true))
            return false;
        if (name == "tools" || name == "functions")
            return !mentions_all_tools(example.row.prompt, stored_json(columns, name, Json::value_t::array));
        return !is_in_example(columns[name], example);
    };
    if (const auto name = std::ranges::find_if(unsupported_, holds); name != unsupported_.end()) {
        throw InputError(
            "", fmt::format("TRL would train on the field \"{}\", and Reins reads only text.", *name),
            "Remove it, or list it in data.extra_columns to train without it.");
    }
    if (const auto name = std::ranges::find_if(refused_, is_lost); name != refused_.end()) {
        throw InputError(
            "", fmt::format("the field \"{}\" would not reach the model, which reads {}.", *name, layout_),
            fmt::format(
                "Put it into the prompt with data.template, as in \"{{{0}}} {{prompt}}\", or rename the "
                "fields. If the model should not read it, add \"{0}\" to data.extra_columns.",
                *name));
    }
    const auto name = std::ranges::find_if(warned_, is_lost);
    return name == warned_.end()
               ? ""
               : fmt::format("The rows fit several layouts. As in TRL, the model reads {}, and not \"{}\".",
                             layout_, *name);
}

}  // namespace reins
