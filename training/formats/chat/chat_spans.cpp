#include "formats/chat/chat_spans.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/problem.h"
#include "formats/chat/chat.h"

namespace reins {
namespace {

// Digits alone, so that no filter of a template changes or escapes a mark.
constexpr std::string_view kMarkStart = "7391846205173928";
constexpr size_t kMarkDigits = 8;
constexpr std::string_view kSpace = " \t\r\n";
constexpr std::string_view kReasoningEnd = "</think>";

size_t filled_length(std::string_view text) {
    return text.find_last_not_of(kSpace) + 1;
}

// Templates trim a content and look at its closing tags, so a mark goes before both.
size_t mark_place(std::string_view text) {
    size_t end = filled_length(text);
    while (end > 0 && text[end - 1] == '>' && !text.substr(0, end).ends_with(kReasoningEnd)) {
        const size_t open = text.find_last_of("< \n", end - 1);
        if (open == std::string_view::npos || text[open] != '<' || filled_length(text.substr(0, open)) == 0)
            break;
        end = filled_length(text.substr(0, open));
    }
    return end;
}

size_t common_start(std::string_view a, std::string_view b) {
    return std::ranges::mismatch(a, b).in1 - a.begin();
}

size_t common_end(std::string_view a, std::string_view b) {
    return std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
}

}  // namespace

ChatPlaces::ChatPlaces(const ChatTemplate& chat_template, const Json& messages, bool add_generation_prompt,
                       const Json& arguments, const std::string& text)
    : template_(chat_template),
      messages_(messages),
      add_generation_prompt_(add_generation_prompt),
      arguments_(arguments),
      text_(text) {
    Json marked = for_template(chat_template, messages);
    for (size_t index = 0; index < marked.size(); ++index) mark_message(marked[index], index);
    find_marks(chat_template.render(marked, add_generation_prompt, arguments));
}

std::string ChatPlaces::new_mark(size_t message, Part part) {
    marks_.push_back({message, part});
    return fmt::format("{}{:0{}}", kMarkStart, marks_.size() - 1, kMarkDigits);
}

void ChatPlaces::mark_message(Json& message, size_t index) {
    auto& content = message["content"].get_ref<std::string&>();
    const bool is_answer = message["role"] == "assistant";
    const size_t thought = is_answer ? content.rfind(kReasoningEnd) : std::string::npos;
    const size_t start = thought == std::string::npos ? 0 : thought + kReasoningEnd.size();
    if (!is_answer || filled_length(content) > start) {
        content_marks_[index] = marks_.size();
        content.insert(start + mark_place(std::string_view(content).substr(start)),
                       new_mark(index, Part::Content));
    }
    if (const std::string_view before = std::string_view(content).substr(0, thought);
        thought != std::string::npos && filled_length(before) > 0 &&
        !before.substr(0, filled_length(before)).ends_with("<think>"))
        content.insert(mark_place(before), new_mark(index, Part::Reasoning));
    if (std::string reasoning = reasoning_of(message); filled_length(reasoning) > 0) {
        reasoning.insert(mark_place(reasoning), new_mark(index, Part::Reasoning));
        for (const char* key : kReasoningKeys) message[key] = reasoning;
    }
    if (!message.contains("tool_calls")) return;
    for (Json& call : message["tool_calls"]) {
        Json& function = call.contains("function") ? call["function"] : call;
        if (!function.contains("name") || !function["name"].is_string()) continue;
        function["name"].get_ref<std::string&>() += new_mark(index, Part::Call);
        const Json given = function.value("arguments", Json());
        if (given.is_string() && given != Json(""))
            function["arguments"] = given.get<std::string>() + new_mark(index, Part::Call);
        if (!given.is_object()) continue;
        function["arguments"] = Json::object();
        for (const auto& [name, value] : given.items())
            function["arguments"][name + new_mark(index, Part::Call)] = value;
    }
}

void ChatPlaces::find_marks(const std::string& marked) {
    std::string plain;
    std::vector<size_t> places(marks_.size());
    size_t from = 0;
    for (size_t at = 0; (at = marked.find(kMarkStart, at)) != std::string::npos;) {
        const std::string_view digits = std::string_view(marked).substr(at + kMarkStart.size(), kMarkDigits);
        size_t number = marks_.size();
        std::from_chars(digits.begin(), digits.end(), number);
        if (number >= marks_.size()) {
            ++at;
            continue;
        }
        plain.append(marked, from, at - from);
        from = at += kMarkStart.size() + digits.size();
        if (!std::exchange(marks_[number].is_shown, true)) places[number] = plain.size();
    }
    plain.append(marked, from);
    const size_t same_start = common_start(plain, text_);
    const size_t same_end = common_end(plain, text_);
    for (size_t number = 0; number < marks_.size(); ++number) {
        const size_t after = plain.size() - places[number];
        if (!marks_[number].is_shown) continue;
        if (after <= same_end) {
            marks_[number].place = text_.size() - after;
        } else if (places[number] < same_start) {
            marks_[number].place = places[number];
        }
    }
}

std::optional<size_t> ChatPlaces::place_of(size_t index) const {
    const auto found = content_marks_.find(index);
    if (found == content_marks_.end()) return std::nullopt;
    if (const Mark& mark = marks_[found->second]; mark.place || !mark.is_shown) return mark.place;
    // With this mark alone, at least the text after it is as it should be.
    Json marked = for_template(template_, messages_);
    auto& content = marked[index]["content"].get_ref<std::string&>();
    content.insert(mark_place(content), kMarkStart);
    const std::string text = template_.render(marked, add_generation_prompt_, arguments_);
    const size_t at = text.rfind(kMarkStart);
    if (at == std::string::npos) return std::nullopt;
    return text_.size() - common_end(text_, std::string_view(text).substr(at + kMarkStart.size()));
}

std::optional<size_t> ChatPlaces::content_end(size_t index) const {
    const std::optional<size_t> place = place_of(index);
    if (!place) return std::nullopt;
    const std::string_view content = messages_[index]["content"].get_ref<const std::string&>();
    return *place + common_start(std::string_view(text_).substr(*place), content.substr(mark_place(content)));
}

void ChatPlaces::require_shown(const std::function<bool(size_t index)>& is_learned) const {
    constexpr const char* another = "Give a template that writes this in data.chat.template";
    for (const Mark& mark : marks_) {
        const Json& message = messages_[mark.message];
        if (mark.is_shown || (mark.part == Part::Reasoning && (!is_learned || !is_learned(mark.message))) ||
            (mark.part == Part::Content &&
             filled_length(message["content"].get_ref<const std::string&>()) == 0))
            continue;
        const char* part = mark.part == Part::Content ? "content"
                           : mark.part == Part::Call  ? "tool_calls"
                                                      : "reasoning";
        const bool is_earlier = mark.part == Part::Reasoning && mark.message + 1 < messages_.size();
        throw InputError("",
                         fmt::format("the chat template leaves out the {} of message {}, whose role is {}.",
                                     part, mark.message + 1, message["role"].dump()),
                         fmt::format("{}, or {}.", another,
                                     is_earlier ? "set data.learn to completion to learn only the last answer"
                                                : "remove it from the data"));
    }
    // Some templates, such as OLMo's, take tools and calls from keys of a message.
    for (size_t index = 0; index < messages_.size(); ++index) {
        for (const char* key : {"functions", "function_calls", "tools", "context"}) {
            const Json value = messages_[index].value(key, Json());
            if (value.is_string() ? text_.find(value.get_ref<const std::string&>()) != std::string::npos
                                  : names_all_tools(text_, value))
                continue;
            throw InputError(
                "", fmt::format(R"(the chat template leaves out the "{}" of message {}.)", key, index + 1),
                fmt::format("{}, or remove it from the data.", another));
        }
    }
    const Json tools = arguments_.value("tools", Json());
    if (tools.empty() || (template_.reads("tools") && names_all_tools(text_, tools))) return;
    throw InputError("", "the chat template leaves out the \"tools\".",
                     fmt::format("{}, or list the column in data.extra_columns.", another));
}

}  // namespace reins
