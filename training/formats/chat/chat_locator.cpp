#include "formats/chat/chat_locator.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/prefix.h"
#include "base/problem.h"
#include "formats/chat/chat.h"

namespace reins {
namespace {

// Digits only, so that no template filter changes or escapes a marker.
constexpr std::string_view kMarkerPrefix = "7391846205173928";
constexpr size_t kMarkerDigits = 8;
constexpr std::string_view kSpace = " \t\r\n";
constexpr std::string_view kReasoningEnd = "</think>";

size_t right_trimmed_length(std::string_view text) {
    return text.find_last_not_of(kSpace) + 1;
}

// Templates trim content and test its closing tags, so a marker goes before trailing tags and white space.
size_t marker_offset(std::string_view text) {
    size_t end = right_trimmed_length(text);
    while (end > 0 && text[end - 1] == '>' && !text.substr(0, end).ends_with(kReasoningEnd)) {
        const size_t open = text.find_last_of("< \n", end - 1);
        if (open == std::string_view::npos || text[open] != '<' ||
            right_trimmed_length(text.substr(0, open)) == 0)
            break;
        end = right_trimmed_length(text.substr(0, open));
    }
    return end;
}

size_t common_suffix_length(std::string_view a, std::string_view b) {
    return std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
}

}  // namespace

ChatLocator::ChatLocator(const ChatTemplate& chat_template, const Json& messages, bool add_generation_prompt,
                         const Json& arguments, const std::string& text)
    : template_(chat_template),
      messages_(messages),
      add_generation_prompt_(add_generation_prompt),
      arguments_(arguments),
      text_(text) {
    Json marked = for_template(chat_template, messages);
    for (size_t index = 0; index < marked.size(); ++index) mark_message(marked[index], index);
    find_markers(chat_template.render(marked, add_generation_prompt, arguments));
}

std::string ChatLocator::new_marker(size_t message, Part part) {
    markers_.push_back({message, part});
    return fmt::format("{}{:0{}}", kMarkerPrefix, markers_.size() - 1, kMarkerDigits);
}

void ChatLocator::mark_message(Json& message, size_t index) {
    auto& content = message["content"].get_ref<std::string&>();
    const bool is_answer = message["role"] == "assistant";
    const size_t reasoning_end = is_answer ? content.rfind(kReasoningEnd) : std::string::npos;
    const size_t start = reasoning_end == std::string::npos ? 0 : reasoning_end + kReasoningEnd.size();
    if (!is_answer || right_trimmed_length(content) > start) {
        content_markers_[index] = markers_.size();
        content.insert(start + marker_offset(std::string_view(content).substr(start)),
                       new_marker(index, Part::Content));
    }
    if (const std::string_view before = std::string_view(content).substr(0, reasoning_end);
        reasoning_end != std::string::npos && right_trimmed_length(before) > 0 &&
        !before.substr(0, right_trimmed_length(before)).ends_with("<think>"))
        content.insert(marker_offset(before), new_marker(index, Part::Reasoning));
    if (std::string reasoning = reasoning_of(message); right_trimmed_length(reasoning) > 0) {
        reasoning.insert(marker_offset(reasoning), new_marker(index, Part::Reasoning));
        for (const char* key : kReasoningKeys) message[key] = reasoning;
    }
    if (!message.contains("tool_calls")) return;
    for (Json& call : message["tool_calls"]) {
        Json& function = call.contains("function") ? call["function"] : call;
        if (!function.contains("name") || !function["name"].is_string()) continue;
        function["name"].get_ref<std::string&>() += new_marker(index, Part::Call);
        const Json original = function.value("arguments", Json());
        if (original.is_string() && original != Json(""))
            function["arguments"] = original.get<std::string>() + new_marker(index, Part::Call);
        if (!original.is_object()) continue;
        function["arguments"] = Json::object();
        for (const auto& [name, value] : original.items())
            function["arguments"][name + new_marker(index, Part::Call)] = value;
    }
}

void ChatLocator::find_markers(const std::string& marked) {
    std::string plain;
    std::vector<size_t> offsets(markers_.size());
    size_t from = 0;
    for (size_t at = 0; (at = marked.find(kMarkerPrefix, at)) != std::string::npos;) {
        const std::string_view digits =
            std::string_view(marked).substr(at + kMarkerPrefix.size(), kMarkerDigits);
        size_t number = markers_.size();
        std::from_chars(digits.begin(), digits.end(), number);
        if (number >= markers_.size()) {
            ++at;
            continue;
        }
        plain.append(marked, from, at - from);
        from = at += kMarkerPrefix.size() + digits.size();
        if (!std::exchange(markers_[number].is_rendered, true)) offsets[number] = plain.size();
    }
    plain.append(marked, from);
    const size_t same_prefix = common_prefix_length(plain, text_);
    const size_t same_suffix = common_suffix_length(plain, text_);
    for (size_t number = 0; number < markers_.size(); ++number) {
        const size_t after = plain.size() - offsets[number];
        if (!markers_[number].is_rendered) continue;
        if (after <= same_suffix) {
            markers_[number].offset = text_.size() - after;
        } else if (offsets[number] < same_prefix) {
            markers_[number].offset = offsets[number];
        }
    }
}

std::optional<size_t> ChatLocator::anchor_of(size_t index) const {
    const auto found = content_markers_.find(index);
    if (found == content_markers_.end()) return std::nullopt;
    if (const Marker& marker = markers_[found->second]; marker.offset || !marker.is_rendered)
        return marker.offset;
    // Render with only this marker, so that at least the text after it matches the real rendering.
    Json marked = for_template(template_, messages_);
    auto& content = marked[index]["content"].get_ref<std::string&>();
    content.insert(marker_offset(content), kMarkerPrefix);
    const std::string text = template_.render(marked, add_generation_prompt_, arguments_);
    const size_t at = text.rfind(kMarkerPrefix);
    if (at == std::string::npos) return std::nullopt;
    return text_.size() -
           common_suffix_length(text_, std::string_view(text).substr(at + kMarkerPrefix.size()));
}

std::optional<size_t> ChatLocator::content_end(size_t index) const {
    const std::optional<size_t> offset = anchor_of(index);
    if (!offset) return std::nullopt;
    const std::string_view content = messages_[index]["content"].get_ref<const std::string&>();
    return *offset + common_prefix_length(std::string_view(text_).substr(*offset),
                                          content.substr(marker_offset(content)));
}

void ChatLocator::require_rendered(const std::function<bool(size_t index)>& is_learned) const {
    constexpr const char* template_fix = "Set data.chat.template to a template that renders it";
    for (const Marker& marker : markers_) {
        const Json& message = messages_[marker.message];
        if (marker.is_rendered ||
            (marker.part == Part::Reasoning && (!is_learned || !is_learned(marker.message))) ||
            (marker.part == Part::Content &&
             right_trimmed_length(message["content"].get_ref<const std::string&>()) == 0))
            continue;
        const char* part = marker.part == Part::Content ? "content"
                           : marker.part == Part::Call  ? "tool_calls"
                                                        : "reasoning";
        const bool is_earlier = marker.part == Part::Reasoning && marker.message + 1 < messages_.size();
        throw InputError("",
                         fmt::format("the chat template drops the {} of message {}, whose role is {}.", part,
                                     marker.message + 1, message["role"].dump()),
                         fmt::format("{}, or {}.", template_fix,
                                     is_earlier ? "set data.learn to completion to learn only the last answer"
                                                : "remove it from the data"));
    }
    // Some templates, such as OLMo's, take tools and calls from keys of a message.
    for (size_t index = 0; index < messages_.size(); ++index) {
        for (const char* key : {"functions", "function_calls", "tools", "context"}) {
            const Json value = messages_[index].value(key, Json());
            if (value.is_string() ? text_.find(value.get_ref<const std::string&>()) != std::string::npos
                                  : mentions_all_tools(text_, value))
                continue;
            throw InputError(
                "", fmt::format(R"(the chat template drops the "{}" of message {}.)", key, index + 1),
                fmt::format("{}, or remove it from the data.", template_fix));
        }
    }
    const Json tools = arguments_.value("tools", Json());
    if (tools.empty() || (template_.reads("tools") && mentions_all_tools(text_, tools))) return;
    throw InputError("", "the chat template drops the \"tools\".",
                     fmt::format("{}, or list the column in data.extra_columns.", template_fix));
}

}  // namespace reins
