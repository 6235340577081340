#include "formats/chat/tool_chat.h"

#include <algorithm>

#include "base/problem.h"
#include "formats/chat/chat.h"
#include "formats/jinja/strings.h"

namespace reins {
namespace {

constexpr const char* kProbeTool = "probe_tool_7391";
constexpr const char* kProbeKey = "probe_key_7391";
constexpr const char* kProbeValue = "probe_value_7391";
constexpr const char* kProbeQuestion = "probe_question_7391";
constexpr const char* kProbeResult = "probe_result_7391";

InputError tool_template_error(const std::string& cause) {
    return {
        "data.chat.template", "The chat template " + cause + ".",
        "Choose a model that calls tools as Qwen2.5, Qwen3, Qwen3.5 or Llama 3.1 does, or set this to such "
        "a model's template."};
}

Json probe_tools() {
    const Json parameters = {{"type", "object"},
                             {"properties", {{kProbeKey, {{"type", "string"}, {"description", "A text."}}}}},
                             {"required", Json::array({kProbeKey})}};
    const Json function = {{"name", kProbeTool}, {"description", "A tool."}, {"parameters", parameters}};
    return Json::array({{{"type", "function"}, {"function", function}}});
}

Json probe_calls(const std::string& name) {
    const Json function = {{"name", name}, {"arguments", {{kProbeKey, kProbeValue}}}};
    return Json::array({{{"type", "function"}, {"function", function}}});
}

Json probe_question() {
    return Json::array({{{"role", "user"}, {"content", kProbeQuestion}}});
}

}  // namespace

ToolChat::ToolChat(ChatTemplate chat_template, Tokenizer tokenizer, Json arguments)
    : template_(std::move(chat_template)),
      tokenizer_(std::move(tokenizer)),
      arguments_(std::move(arguments)) {
    // With tools, a model may use another of its templates.
    arguments_["tools"] = probe_tools();
    const std::string prompt = with_setting_key(
        "data.chat.template", [&] { return template_.render(probe_question(), true, arguments_); });
    if (prompt.find(kProbeTool) == std::string::npos)
        throw tool_template_error("does not show tools to the model");

    const Json results = Json::array({{{"role", "tool"}, {"name", kProbeTool}, {"content", kProbeResult}}});
    const std::string probe = render_after_call(kProbeTool, results);
    if (probe.find(kProbeValue) == std::string::npos) throw tool_template_error("does not write tool calls");
    if (probe.find(kProbeResult) == std::string::npos)
        throw tool_template_error("does not show tools' results");
    if (!adopt_syntax(CallSyntax::TaggedJson, probe) && !adopt_syntax(CallSyntax::TaggedXml, probe) &&
        !adopt_syntax(CallSyntax::BareJson, probe))
        throw tool_template_error("writes tool calls in a form that Reins cannot parse");

    const size_t reasoning =
        prompt.find(kReasoningOpenTag, std::min(prompt.rfind(format_.end), prompt.size()));
    if (reasoning != std::string::npos) prefill_ = prompt.substr(reasoning);
}

std::string ToolChat::render_after_call(const std::string& name, const Json& results) const {
    Json messages = probe_question();
    messages.push_back({{"role", "assistant"}, {"content", ""}, {"tool_calls", probe_calls(name)}});
    messages.insert(messages.end(), results.begin(), results.end());
    return with_setting_key("data.chat.template",
                            [&] { return template_.render(messages, true, arguments_); });
}

bool ToolChat::adopt_syntax(CallSyntax syntax, std::string_view probe) {
    const bool is_bare = syntax == CallSyntax::BareJson;
    const std::string_view closing = is_bare ? "}}" : kCallCloseTag;
    const size_t value = probe.find(kProbeValue);
    const size_t begin = probe.rfind(is_bare ? kBareCallStart : kCallOpenTag, value);
    const size_t end = probe.find(closing, value);
    if (begin == probe.npos || end == probe.npos) return false;
    const std::string_view rest = jinja::strip_left(probe.substr(end + closing.size()));
    const Tokens following = tokenizer_.encode_plain(rest);
    if (following.empty()) return false;
    end_token_ = following.front();
    format_ = {syntax, tokenizer_.decode(std::span(following).first(1), false)};
    const std::string call = std::string(probe.substr(begin, end + closing.size() - begin)) + format_.end;
    if (format_.end.empty()) return false;
    const Json message = parse_turn(format_, call, Json::array()).message;
    if (!message.contains("tool_calls") || message["tool_calls"] != probe_calls(kProbeTool)) return false;
    // With a boundary in ordinary text, a result could end its own turn.
    if (!tokenizer_.is_control_token(end_token_) || !rest.starts_with(format_.end)) {
        throw InputError("data.chat.template",
                         "The chat template does not end a turn that calls a tool with a special token.",
                         "End the assistant's turns with a special token that this model's tokenizer has.");
    }
    return true;
}

// Another special token, such as <|endoftext|>, also ends a turn, and TRL adds nothing after it.
bool ToolChat::has_end_token(std::span<const TokenId> turn) const {
    if (turn.empty()) return false;
    const std::span<const TokenId> last = turn.last(1);
    return last.front() == end_token_ ||
           (tokenizer_.decode(last).empty() && tokenizer_.decode(last, false) != kCallCloseTag);
}

ParsedTurn ToolChat::parse(std::span<const TokenId> turn, bool truncated, const Json& tools) const {
    std::string text = prefill_ + tokenizer_.decode(turn, false);
    // Only its end token closes a bare call, and a stop string ends the turn before that token.
    if (format_.syntax == CallSyntax::BareJson && !truncated && !has_end_token(turn)) text += format_.end;
    ParsedTurn parsed = parse_turn(format_, text, tools);
    if (parsed.message.is_null()) {
        parsed.message = {{"role", "assistant"}, {"content", tokenizer_.decode(turn)}};
    } else if (const std::optional<TokenId> eos = tokenizer_.eos_token()) {
        auto& content = parsed.message["content"].get_ref<std::string&>();
        const std::string eos_text = tokenizer_.decode(Tokens{*eos}, false);
        if (content.ends_with(eos_text)) content.resize(content.size() - eos_text.size());
    }
    return parsed;
}

// Everything after the call's end token is the same whether or not the template rewrites earlier turns, as
// Qwen3's does with their reasoning.
Tokens ToolChat::result_tokens(std::span<const TokenId> turn, const Json& results) const {
    Json escaped = results;
    for (Json& result : escaped) {
        for (const char* key : {"name", "content"})
            result[key] = tokenizer_.escape_control_tokens(result.at(key).get_ref<const std::string&>());
    }
    const std::string text = render_after_call(escaped.at(0).at("name"), escaped);
    const size_t end = text.find(format_.end, text.find(kProbeValue));
    if (end == std::string::npos) throw tool_template_error("does not end every tool call in the same way");
    Tokens tokens = tokenizer_.encode_escaped(std::string_view(text).substr(end));
    if (has_end_token(turn)) tokens.erase(tokens.begin());
    return tokens;
}

}  // namespace reins
