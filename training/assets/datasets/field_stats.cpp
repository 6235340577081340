#include "assets/datasets/field_stats.h"

#include "assets/datasets/shared_prompt.h"

namespace reins {
namespace {

const std::string* text_in(const Json& columns, const char* name) {
    const auto field = columns.find(name);
    return field == columns.end() ? nullptr : field->get_ptr<const std::string*>();
}

bool pair_includes_prompt(const Json& chosen, const Json& rejected) {
    if (!chosen.is_string() || !rejected.is_string()) return is_chat_with_prompt(chosen);
    return split_shared_prompt(chosen, rejected).prompt.get<std::string>().find(' ') != std::string::npos;
}

}  // namespace

void FieldStats::add_row(const Json& columns) {
    ++rows;
    for (const auto& [name, value] : columns.get_ref<const Json::object_t&>()) {
        fields.insert(name);
        if (value.is_string()) text_bytes[name] += std::ssize(value.get_ref<const std::string&>());
        if (is_chat(value)) chats.insert(name);
        if (is_chat(value) && ends_with_answer(value)) answered_chats.insert(name);
        if (name != "chosen" && name != "chosen_messages") continue;
        const Json rejected = columns.value(name == "chosen" ? "rejected" : "rejected_messages", Json());
        pairs_with_prompts[name] += pair_includes_prompt(value, rejected) ? 1 : 0;
    }
    if (!texts_include_outputs) return;
    const std::string* text = text_in(columns, "text");
    const std::string* output = text_in(columns, columns.contains("output") ? "output" : "completion");
    texts_include_outputs = text != nullptr && output != nullptr && text->ends_with(*output);
}

}  // namespace reins
