#include "assets/datasets/shared_prompt.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/text/utf8.h"
#include "formats/tables/row_fields.h"

namespace reins {
namespace {

size_t shared_text(std::string_view a, std::string_view b) {
    size_t at = std::ranges::mismatch(a, b).in1 - a.begin();
    // Anthropic's dialogues are split at the turn, since their answers often start with the same words.
    constexpr std::string_view turn = "\n\nAssistant:";
    if (const size_t found = a.substr(0, at).rfind(turn); found != std::string::npos)
        return found + turn.size();

    // If one text is a prefix of the other, its last word becomes its response.
    for (const std::string_view text : {a, b}) {
        const size_t last = text.find_last_not_of(" \t\r\n");
        at = std::min(at, last == std::string::npos ? 0 : last);
    }
    const auto byte = [](std::string_view text, size_t index) {
        return static_cast<unsigned char>(text[index]);
    };
    at = floor_character_boundary(a, at);
    if (at > 0 && (std::isalnum(byte(a, at)) != 0 || std::isalnum(byte(b, at)) != 0)) {
        while (at > 0 && std::isalnum(byte(a, at - 1)) != 0) --at;
    }
    // Tokenizers join a space to the word after it.
    return at > 0 && a[at - 1] == ' ' ? at - 1 : at;
}

// Ignores the order of the fields.
bool has_fields_of(const Json& message, const Json& other) {
    for (const auto& [key, value] : other.items()) {
        if (!message.contains(key) || message[key] != value) return false;
    }
    return true;
}

std::ptrdiff_t shared_messages(const Json& a, const Json& b) {
    size_t shared = 0;
    for (size_t at = 0; at < std::min(a.size(), b.size()); ++at) {
        if (at > 0 && is_answer(a[at]) && is_answer(b[at]) && !is_answer(a[at - 1])) shared = at;
        if (a[at].size() != b[at].size() || !has_fields_of(a[at], b[at])) break;
    }
    return static_cast<std::ptrdiff_t>(shared);
}

}  // namespace

SplitPair split_shared_prompt(const Json& chosen, const Json& rejected) {
    if (chosen.is_string()) {
        const auto& a = chosen.get_ref<const std::string&>();
        const auto& b = rejected.get_ref<const std::string&>();
        const size_t at = shared_text(a, b);
        return {a.substr(0, at), {a.substr(at), b.substr(at)}};
    }
    const std::ptrdiff_t at = shared_messages(chosen, rejected);
    return {Json(chosen.begin(), chosen.begin() + at),
            {Json(chosen.begin() + at, chosen.end()), Json(rejected.begin() + at, rejected.end())}};
}

}  // namespace reins
