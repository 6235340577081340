#include "formats/chat/tool_calls.h"

#include <optional>

#include "base/json/json_limits.h"
#include "formats/chat/tool_arguments.h"
#include "formats/jinja/strings.h"

namespace reins {
namespace {

std::string_view without_margins(std::string_view text) {
    return jinja::strip_left(jinja::strip_right(text));
}

bool consume_literal(std::string_view& text, std::string_view literal) {
    if (!text.starts_with(literal)) return false;
    text.remove_prefix(literal.size());
    return true;
}

// Like consume_literal(), and also consumes the white space that follows.
bool consume_spaced(std::string_view& text, std::string_view literal) {
    if (!consume_literal(text, literal)) return false;
    text = jinja::strip_left(text);
    return true;
}

// Consumes a name that is not empty, and the first of `ends` after it. The other `ends` make it invalid.
std::optional<std::string_view> consume_name(std::string_view& text, std::string_view ends) {
    const size_t size = text.find_first_of(ends);
    if (size == 0 || size == std::string_view::npos || text[size] != ends.front()) return std::nullopt;
    const std::string_view name = text.substr(0, size);
    text.remove_prefix(size + 1);
    return name;
}

// Consumes everything up to `closing`, or to the end without one, and the white space that follows.
std::string_view consume_region(std::string_view& text, std::string_view closing) {
    const std::string_view body = text.substr(0, text.find(closing));
    text.remove_prefix(body.size());
    consume_spaced(text, closing);
    return body;
}

// If a call opens here, consumes its opening and returns the tool's name, which is empty for TaggedJson.
std::optional<std::string_view> consume_call_opening(CallSyntax syntax, std::string_view& text) {
    std::string_view rest = text;
    std::optional<std::string_view> name;
    switch (syntax) {
        case CallSyntax::TaggedJson:
            consume_literal(rest, "\n");
            if (consume_literal(rest, kCallOpenTag)) name = "";
            break;
        case CallSyntax::TaggedXml:
            if (consume_spaced(rest, kCallOpenTag) && consume_literal(rest, "<function="))
                name = consume_name(rest, ">\n");
            break;
        case CallSyntax::BareJson:
            if (consume_spaced(rest, kBareCallStart) && consume_literal(rest, "\""))
                name = consume_name(rest, "\"");
            if (!consume_spaced(rest, ",") || !consume_spaced(rest, R"("parameters":)")) name.reset();
            break;
    }
    if (name) text = rest;
    return name;
}

Json tagged_parameters(std::string_view body) {
    constexpr std::string_view opening = "<parameter=";
    constexpr std::string_view closing = "</parameter>";
    Json arguments = Json::object();
    for (size_t at = 0; (at = body.find(opening)) != std::string_view::npos;) {
        body.remove_prefix(at + opening.size());
        const std::optional<std::string_view> key = consume_name(body, ">\n");
        if (!key) continue;
        if (body.find(closing) == std::string_view::npos) break;
        arguments[std::string(*key)] = without_margins(consume_region(body, closing));
    }
    return arguments;
}

// Consumes the rest of a call, and returns {"name", "arguments"}, or null if it is invalid.
Json consume_call(const TurnFormat& format, std::string_view name, std::string_view& text) {
    if (format.syntax == CallSyntax::TaggedXml)
        return {{"name", name}, {"arguments", tagged_parameters(consume_region(text, kCallCloseTag))}};
    const bool is_bare = format.syntax == CallSyntax::BareJson;
    Json function =
        parse_argument_json(consume_region(text, is_bare ? "}" + format.end : std::string(kCallCloseTag)));
    if (function.is_discarded()) return nullptr;
    if (is_bare) function = {{"name", name}, {"arguments", std::move(function)}};
    if (!function.is_object() || !function.value("name", Json()).is_string()) return nullptr;
    if (function["arguments"].is_null()) function["arguments"] = Json::object();
    return function;
}

}  // namespace

// As in transformers, a later stretch of content or reasoning replaces an earlier one.
ParsedTurn parse_turn(const TurnFormat& format, std::string_view text, const Json& tools) {
    const bool is_bare = format.syntax == CallSyntax::BareJson;
    std::string_view content;
    std::string_view reasoning;
    Json calls = Json::array();
    for (const char* start = text.data(); !text.empty();) {
        const std::string_view before(start, text.data());
        if (const std::optional<std::string_view> name = consume_call_opening(format.syntax, text)) {
            Json function = consume_call(format, *name, text);
            if (function.is_null()) return {.message = nullptr, .malformed = true};
            cast_arguments(function, tools);
            calls.push_back({{"type", "function"}, {"function", std::move(function)}});
        } else if (!is_bare && consume_literal(text, kReasoningOpenTag)) {
            reasoning = without_margins(consume_region(text, "</think>"));
        } else if (!consume_spaced(text, format.end)) {
            text.remove_prefix(1);
            if (text.empty()) content = {start, text.data()};
            continue;
        }
        if (!before.empty()) content = before;
        start = text.data();
    }
    if (format.syntax != CallSyntax::TaggedJson) content = without_margins(content);
    ParsedTurn turn{.message = {{"role", "assistant"}, {"content", content}}};
    turn.malformed = calls.empty() && content.find(is_bare ? kBareCallStart : kCallOpenTag) != content.npos;
    if (!reasoning.empty()) turn.message["reasoning_content"] = reasoning;
    if (!calls.empty()) turn.message["tool_calls"] = std::move(calls);
    return turn;
}

}  // namespace reins
