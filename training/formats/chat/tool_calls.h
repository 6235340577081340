// Parses an assistant's turn into its reasoning, content and tool calls, by the rules of TRL.
#pragma once

#include <string>
#include <string_view>

#include "base/json/json.h"

namespace reins {

enum class CallSyntax {
    TaggedJson,  // Qwen2.5 and Qwen3: <tool_call>{"name": N, "arguments": {...}}</tool_call>
    TaggedXml,   // Qwen3.5: <tool_call><function=N><parameter=K>V</parameter></function></tool_call>
    BareJson,    // Llama 3: {"name": N, "parameters": {...}}
};

inline constexpr std::string_view kCallOpenTag = "<tool_call>";
inline constexpr std::string_view kCallCloseTag = "</tool_call>";
inline constexpr std::string_view kBareCallStart = R"({"name":)";
inline constexpr std::string_view kReasoningOpenTag = "<think>";

struct TurnFormat {
    CallSyntax syntax = CallSyntax::TaggedJson;
    std::string end;  // the text of the token that ends a turn; not empty
};

struct ParsedTurn {
    // {"role", "content"}, with "reasoning_content" and "tool_calls" if it has them. Null if a call is
    // invalid.
    Json message;
    bool malformed = false;  // it begins a call, and no call can be made
};

// `text` is UTF-8 with its special tokens. `tools` are the schemas that give the arguments their types.
ParsedTurn parse_turn(const TurnFormat& format, std::string_view text, const Json& tools);

}  // namespace reins
