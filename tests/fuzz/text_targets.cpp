// Tokenizers, both kinds of template, tool calls, the answers of the math reward, and events' notes.
#include <algorithm>

#include "base/json/json_limits.h"
#include "base/problem.h"
#include "base/text/utf8.h"
#include "formats/chat/chat.h"
#include "formats/chat/tool_calls.h"
#include "formats/jinja/template.h"
#include "rewards/code/code_block.h"
#include "rewards/code/code_tests.h"
#include "rewards/math/final_answer.h"
#include "schema/config/text_template.h"
#include "schema/records/event_notes.h"
#include "tests/fuzz/targets.h"

namespace reins::fuzz {
namespace {

bool is_utf8(const std::string& text) {
    return repair_utf8(text) == text;
}

const Json& usual_variables() {
    static const Json variables = Json::parse(R"({
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": " ΟΔΟΣ, 語?\n"},
                     {"role": "assistant", "content": "<think>a</think>b",
                      "tool_calls": [{"function": {"name": "f", "arguments": {"x": [1, 2.5, null]}}}]},
                     {"role": "tool", "content": "4"}, {"role": "user", "content": "Why?"}],
        "tools": [{"type": "function", "function": {"name": "f", "parameters": {}}}],
        "bos_token": "<s>", "eos_token": "</s>", "add_generation_prompt": true})");
    return variables;
}

}  // namespace

// The text to encode, and the model's files.
bool tokenizer(std::string_view input) {
    const Parts parts(input);
    const fs::path folder =
        folder_with(parts, {"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
                            "added_tokens.json", "config.json", "vocab.json", "vocab.txt", "merges.txt"});
    try {
        const Tokenizer read(folder);
        Tokens ids = read.encode(parts.text);
        require(std::ranges::all_of(ids, [&](TokenId id) { return id >= 0 && id < read.size(); }),
                "ids are within the vocabulary");
        for (TokenId id = -1; id < 16; ++id) ids.push_back(id);
        require(is_utf8(read.decode(ids, false)), "decoded text is UTF-8");
        read.decode_continuation(ids);
        if (parts.named.contains("tokenizer_config.json")) ChatTemplate::of_model(folder);
        return true;
    } catch (const InputError&) {
        return false;
    }
}

// The template, and perhaps "messages".
bool chat_template(std::string_view input) {
    // Small, so that a runaway costs little, and whatever escapes a limit stands out.
    constexpr jinja::Limits limits = {
        .max_value_bytes = 1 << 18, .max_memory_bytes = 1 << 22, .seconds = 0.1};
    const Parts parts(input);
    try {
        // ChatTemplate lets only UTF-8 through.
        const jinja::Template parsed(repair_utf8(parts.text));
        Json variables = usual_variables();
        if (parts.named.contains("messages"))
            variables["messages"] = normalized_chat(json_or_discarded(parts.named.at("messages")));
        require(is_utf8(parsed.render(variables, {.tm_mday = 1}, limits)), "rendered text is UTF-8");
        return true;
    } catch (const jinja::TemplateError&) {
        return false;
    } catch (const InputError&) {
        return false;
    }
}

// A policy's turn, and perhaps the schemas of its "tools". Accepted means that some syntax finds a call.
bool tool_calls(std::string_view input) {
    Parts parts(input);
    const Json tools = json_or_discarded(parts.named["tools"]);
    bool has_call = false;
    for (const CallSyntax syntax : {CallSyntax::TaggedJson, CallSyntax::TaggedXml, CallSyntax::BareJson}) {
        const ParsedTurn turn = parse_turn({syntax, "<|end|>"}, repair_utf8(parts.text),
                                           tools.is_array() ? tools : Json::array());
        require(json_or_discarded(turn.message.dump()) == turn.message, "a message can be stored and read");
        if (!turn.message.contains("tool_calls")) continue;
        require(!turn.malformed, "a malformed turn makes no call");
        for (const Json& call : turn.message["tool_calls"]) {
            require(call["function"].at("name").is_string() && !call["function"].at("arguments").is_null(),
                    "a call has a name and arguments");
        }
        has_call = true;
    }
    return has_call;
}

// The template, and "columns".
bool text_template(std::string_view input) {
    Parts parts(input);
    const Json columns = json_or_discarded(parts.named["columns"]);
    try {
        const std::string filled =
            TextTemplate(parts.text).fill(columns.is_object() ? columns : Json::object());
        require(filled == parts.text || parts.text.find('{') != std::string::npos, "plain text stays");
        return true;
    } catch (const InputError&) {
        return false;
    }
}

// A response, and the "answer" of its row. Accepted means that each has a final answer.
bool math_answer(std::string_view input) {
    Parts parts(input);
    const std::optional<MathAnswer> reference = reference_answer(parts.named["answer"]);
    const std::optional<MathAnswer> extracted =
        final_answer(parts.text, !reference || !reference->number.empty());
    if (!extracted) return false;
    require(is_utf8(extracted->text) && is_utf8(extracted->latex), "an answer is UTF-8");
    return reference.has_value();
}

// A response, and the "tests" of its row. Accepted means that there are both code and tests.
bool code_task(std::string_view input) {
    Parts parts(input);
    const std::string code = final_code(repair_utf8(parts.text));
    require(is_utf8(code), "code is UTF-8");
    try {
        read_code_tests({.fields = {{"tests_column", nullptr}}},
                        {.columns = {{"tests", repair_utf8(parts.named["tests"])}, {"entry_point", "f"}}});
    } catch (const InputError&) {
        return false;
    }
    return !code.empty();
}

// The text of an "info" event. Accepted means that it records a changed setting.
bool event_note(std::string_view input) {
    const std::optional<NotedChange> change = parse_change_note(input);
    if (!change) return false;
    const std::optional<NotedChange> again =
        parse_change_note(change_note(change->key, change->was, "1 to 2"));
    require(again && again->key == change->key && again->was == change->was,
            "a note is read as it was written");
    return true;
}

}  // namespace reins::fuzz
