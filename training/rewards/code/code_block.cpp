#include "rewards/code/code_block.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

namespace reins {
namespace {

struct OpenBlock {
    size_t indent = 0;
    size_t backticks = 0;
    std::string language;
    std::string code;
};

// The first word after a fence, in lower case.
std::string fence_language(std::string_view rest) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
    std::string word(rest.substr(0, rest.find_first_of(" \t\r\n<")));
    for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return word;
}

size_t leading_count(std::string_view text, std::string_view characters) {
    return std::min(text.find_first_not_of(characters), text.size());
}

bool has_definition(const std::string& code) {
    const std::string lines = "\n" + code;
    return std::ranges::any_of(std::array{"\ndef ", "\nasync def ", "\nclass ", "= lambda"},
                               [&](const char* start) { return lines.find(start) != std::string::npos; });
}

}  // namespace

std::string final_code(std::string_view response, bool is_called) {
    constexpr std::string_view closing = "</think>";
    if (const size_t at = response.rfind(closing); at != std::string_view::npos)
        response.remove_prefix(at + closing.size());
    if (response.find("<think>") != std::string_view::npos) return "";

    std::optional<std::string> python;
    std::optional<std::string> unmarked;
    std::optional<OpenBlock> open;
    const auto replace = [&](std::optional<std::string>& chosen, const std::string& code) {
        if (!is_called || !chosen || !has_definition(*chosen) || has_definition(code)) chosen = code;
    };
    for (std::string_view rest = response; !rest.empty();) {
        const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
        rest.remove_prefix(line.size());
        const size_t indent = leading_count(line, " \t");
        // A block may open after other text, as in <answer>```python.
        const size_t fence = open ? indent : std::min(line.find("```"), line.size());
        const size_t backticks = leading_count(line.substr(fence), "`");
        const std::string_view after = line.substr(fence + backticks);
        if (!open) {
            if (backticks > 0 && after.find('`') == std::string_view::npos)
                open = OpenBlock{fence == indent ? indent : 0, backticks, fence_language(after), ""};
        } else if (backticks < open->backticks || !fence_language(after).empty()) {
            open->code += line.substr(std::min(indent, open->indent));
        } else {
            const std::string& language = open->language;
            if (language == "python" || language == "python3" || language == "py")
                replace(python, open->code);
            if (language.empty()) replace(unmarked, open->code);
            open.reset();
        }
    }
    return python ? *python : unmarked.value_or(std::string(response.substr(0, response.find("```"))));
}

}  // namespace reins
