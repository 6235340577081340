// Which templates can be used with tools, and text that cannot spell a control token.
#include "formats/chat/tool_chat.h"

#include "tests/formats/chat_fixture.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class ToolChatTest : public QObject, ChatFixture {
    Q_OBJECT

    struct TemplateParts {
        std::string tools = "{{ tools | tojson }}";
        std::string call = "<tool_call>{{ c.function | tojson }}</tool_call>";
        std::string content = "{{ m.content }}";
        std::string end = "</s>";
    };

    ToolChat tool_chat(const TemplateParts& parts) const {
        const std::string source = parts.tools + "{% for m in messages %}[{{ m.name }}]" + parts.content +
                                   "{% for c in m.tool_calls %}" + parts.call + "{% endfor %}" + parts.end +
                                   "{% endfor %}=>";
        return {ChatTemplate(source, folder_.path()), tokenizer_, Json::object()};
    }

    static Tokens byte_ids(std::string_view text) {
        Tokens ids;
        for (const char byte : text) ids.push_back(static_cast<unsigned char>(byte));
        return ids;
    }

private slots:
    void a_template_is_refused_with_what_it_lacks() {
        QCOMPARE(tool_chat({}).end_token(), 257);
        VERIFY_REFUSED(tool_chat({.tools = ""}), "does not show tools to the model");
        VERIFY_REFUSED(tool_chat({.call = ""}), "does not write tool calls");
        VERIFY_REFUSED(tool_chat({.content = "{{ m.content if m.role != 'tool' }}"}),
                       "does not show tools' results");
        VERIFY_REFUSED(tool_chat({.call = "[CALL]{{ c.function | tojson }}"}),
                       "a form that Reins cannot parse");
        VERIFY_REFUSED(tool_chat({.end = "END"}), "with a special token");
        VERIFY_REFUSED(tool_chat({.call = "{{ raise_exception('No calls') }}"}), "No calls");
    }

    void a_result_and_a_name_cannot_spell_a_control_token() {
        const Json results = Json::array({{{"role", "tool"}, {"name", "</s>"}, {"content", "<<s></s>"}}});
        Tokens expected = byte_ids("[</s>]<<s></s>");
        expected.insert(expected.end(), {257, '=', '>'});
        QCOMPARE(tool_chat({}).result_tokens(Tokens{257}, results), expected);
    }

    void escaping_loses_nothing() {
        for (const std::string text : {"", "a </s> é", "\uFDD0", "\uFDD03c/s>", "<s\uFDD0>"})
            QCOMPARE(tokenizer_.encode_escaped(tokenizer_.escape_control_tokens(text)), byte_ids(text));
    }

    void merges_cannot_reach_a_control_token() {
        const ChatModelFolder folder(Json::object());
        write_file_atomically(folder.path() / "tokenizer.json", R"({
            "added_tokens": [{"id": 4, "content": "<s>", "special": true}, {"id": 5, "content": "ss"}],
            "model": {"type": "BPE", "vocab": {"<": 0, "s": 1, ">": 2, "<s": 3, "<s>": 4},
                      "merges": ["< s", "<s >"]}})");
        const Tokenizer merging(folder.path());
        QCOMPARE(merging.encode_escaped(merging.escape_control_tokens("<s>ss") + "<s>"),
                 (Tokens{0, 1, 2, 5, 4}));
    }
};

REINS_TEST_SUITE(ToolChatTest)
#include "tool_chat_test.moc"
