// Chat templates, messages and their fitting, against cases worked by hand.
#include <QTemporaryDir>
#include <QTest>

#include "formats/chat/chat.h"
#include "tests/refusal.h"

using namespace reins;
using namespace std::string_literals;

namespace {

constexpr TokenId kStart = 256;
constexpr TokenId kEnd = 257;

// Four tokens around each message, and three more in all with the generation prompt.
constexpr const char* kTemplate =
    "{{ bos_token }}{% for m in messages %}[{{ m.role[0] }}]{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}=>{% endif %}";

// One token for each byte. Like Llama's, the tokenizer puts its start token before plain text.
class ModelFolder {
public:
    explicit ModelFolder(const Json& config = {{"bos_token", "<s>"}, {"eos_token", {{"content", "</s>"}}}}) {
        Json spec = Json::parse(R"({
            "added_tokens": [{"id": 256, "content": "<s>", "special": true},
                             {"id": 257, "content": "</s>", "special": true}],
            "post_processor": {"type": "TemplateProcessing", "special_tokens": {"s": {"ids": [256]}},
                               "single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {"id": "A"}}]},
            "model": {"type": "BPE", "byte_fallback": true, "merges": []}})");
        for (int byte = 0; byte < 256; ++byte)
            spec["model"]["vocab"][QString::asprintf("<0x%02X>", byte).toStdString()] = byte;
        write_file_atomically(path() / "tokenizer.json", spec.dump());
        write_file_atomically(path() / "tokenizer_config.json", config.dump());
    }

    fs::path path() const { return folder_.path().toStdString(); }

private:
    QTemporaryDir folder_;
};

Json chat_of(const std::vector<std::pair<std::string, std::string>>& turns) {
    Json messages = Json::array();
    for (const auto& [role, content] : turns) messages.push_back({{"role", role}, {"content", content}});
    return messages;
}

std::string normalized(const char* messages) {
    return normalized_chat(Json::parse(messages)).dump();
}

std::string repeated(const std::string& unit, int count) {
    return QString::fromStdString(unit).repeated(count).toStdString();
}

}  // namespace

class ChatTest : public QObject {
    Q_OBJECT

    ModelFolder folder_;
    Tokenizer tokenizer_{folder_.path()};
    ChatTemplate template_{kTemplate, folder_.path()};

    ChatTemplate parsed(const std::string& source) const {
        return {"{% set m = messages %}" + source, folder_.path()};
    }
    std::string rendered(const std::string& source, const Json& arguments = Json::object()) const {
        return parsed(source).render(chat_of({{"user", "Hi"}}), true, arguments);
    }
    std::string fitted(const Json& messages, int64_t limit) const {
        const auto chat = fit_chat(template_, tokenizer_, messages, false, {}, limit);
        return chat ? chat->text : "(nothing)";
    }

private slots:
    void a_chat_has_exactly_one_start_and_one_end_token() {
        QCOMPARE(tokenizer_.encode("a"), (Tokens{kStart, 'a'}));
        const RenderedChat chat = render_chat(template_, tokenizer_, chat_of({{"user", "a"}}), true, {});
        QCOMPARE(chat.text, "<s>[u]a</s>=>"s);
        QCOMPARE(chat.tokens, (Tokens{kStart, '[', 'u', ']', 'a', kEnd, '=', '>'}));
        QVERIFY(!chat.truncated);
    }

    void fitting_takes_earlier_turns_then_the_question_then_the_system_prompt_then_the_answer() {
        const Json messages = chat_of({{"system", "abc"},
                                       {"user", "def"},
                                       {"assistant", "ghi"},
                                       {"user", "jkl"},
                                       {"assistant", "mno"}});
        QCOMPARE(fitted(messages, 36), "<s>[s]abc</s>[u]def</s>[a]ghi</s>[u]jkl</s>[a]mno</s>"s);
        QCOMPARE(fitted(messages, 35), "<s>[s]abc</s>[u]ef</s>[a]ghi</s>[u]jkl</s>[a]mno</s>"s);
        QCOMPARE(fitted(messages, 33), "<s>[s]abc</s>[u]f</s>[a]hi</s>[u]jkl</s>[a]mno</s>"s);
        QCOMPARE(fitted(messages, 31), "<s>[s]abc</s>[u]f</s>[a]i</s>[u]kl</s>[a]mno</s>"s);
        QCOMPARE(fitted(messages, 29), "<s>[s]bc</s>[u]f</s>[a]i</s>[u]l</s>[a]mno</s>"s);
        QCOMPARE(fitted(messages, 27), "<s>[s]c</s>[u]f</s>[a]i</s>[u]l</s>[a]no</s>"s);
        QCOMPARE(fitted(messages, 26), "<s>[s]c</s>[u]f</s>[a]i</s>[u]l</s>[a]o</s>"s);
        QCOMPARE(fitted(messages, 25), "(nothing)"s);
    }

    void fitting_keeps_whole_characters_and_something_visible() {
        const Json messages = chat_of({{"user", "語語é \n"}});
        QCOMPARE(fitted(messages, 14), "<s>[u]語é \n</s>"s);
        QCOMPARE(fitted(messages, 11), "<s>[u]é \n</s>"s);
        QCOMPARE(fitted(messages, 8), "(nothing)"s);
    }

    void a_long_chat_fills_its_limit_and_keeps_the_generation_prompt() {
        const Json messages = chat_of({{"user", repeated("0123456789", 5000)}});
        const RenderedChat chat = fit_chat(template_, tokenizer_, messages, true, {}, 107).value();
        QVERIFY(chat.truncated);
        QCOMPARE(chat.text, "<s>[u]" + repeated("0123456789", 10) + "</s>=>");
        QCOMPARE(chat.tokens, tokenizer_.encode_plain(chat.text));
        QCOMPARE(template_.render(chat.messages, true), chat.text);
        QVERIFY(!fit_chat(template_, tokenizer_, messages, true, {}, 50007).value().truncated);
    }

    void fitting_passes_over_text_that_the_template_leaves_out() {
        const ChatTemplate forgetful =
            parsed("{% for m in messages %}{{ m.content.split('|')[-1] }};{% endfor %}");
        const Json messages = chat_of({{"assistant", repeated("x", 50000) + "|abcd"}, {"user", "efg"}});
        QCOMPARE(fit_chat(forgetful, tokenizer_, messages, true, {}, 7).value().text, "cd;efg;"s);
    }

    void a_role_that_the_template_would_skip_is_refused() {
        const Json messages = chat_of({{"user", "a"}, {"asistant", "b"}});
        const ChatTemplate choosy =
            parsed("{{ messages | selectattr('role', 'eq', 'user') | join('', 'content') }}");
        VERIFY_REFUSED(render_chat(choosy, tokenizer_, messages, true, {}),
                       "message 2, whose role is \"asistant\"");
        QCOMPARE(fitted(messages, 99), "<s>[u]a</s>[a]b</s>"s);
    }

    void other_forms_of_messages_become_role_and_content() {
        QCOMPARE(
            normalized(R"([{"from": "human", "value": "a"}, {"weight": 1, "from": "gpt", "value": "b"}])"),
            R"([{"role":"user","content":"a"},{"role":"assistant","content":"b","weight":1}])"s);
        QCOMPARE(normalized(
                     R"([{"role": "user", "content": [{"type": "text", "text": "a"},
                    {"type": "text", "value": "b"}]}])"),
                 R"([{"role":"user","content":"ab"}])"s);
    }

    void faulty_messages_are_refused_by_number() {
        VERIFY_REFUSED(normalized(R"("Hi")"), "not a list");
        VERIFY_REFUSED(normalized("[]"), "is empty");
        VERIFY_REFUSED(normalized(R"([{"role": "user", "content": ""}, "Hi"])"),
                       "Message 2 is of type string");
        VERIFY_REFUSED(normalized(R"([{"content": "a"}])"), "has no \"role\"");
        VERIFY_REFUSED(normalized(R"([{"role": 1, "content": "a"}])"),
                       "\"role\" that is empty or not a string");
        VERIFY_REFUSED(normalized(R"([{"role": "user"}])"), "has no \"content\"");
        VERIFY_REFUSED(normalized(R"([{"role": "user", "content": null}])"), "null content");
        QVERIFY(
            normalized_chat(Json::parse(
                R"([{"role": "assistant", "content": null, "tool_calls": [{"name": "f"}]}])"))[0]
                                                                                              ["content"] ==
            Json(""));
        VERIFY_REFUSED(normalized(R"([{"role": "user", "content": 4}])"), "of type number");
        VERIFY_REFUSED(normalized(R"([{"role": "user", "content": [{"type": "image"}]}])"), "type \"image\"");
        VERIFY_REFUSED(normalized(R"([{"role": "user", "content": [{"type": "text"}]}])"), "holds no text");
        VERIFY_REFUSED(normalized(R"([{"from": "narrator", "value": "a"}])"), "\"narrator\"");
    }

    void a_models_template_comes_from_its_own_file_before_the_config() {
        const auto text_of = [](const ModelFolder& model) {
            return ChatTemplate::of_model(model.path()).value().render(Json::array(), false);
        };
        QVERIFY(!ChatTemplate::of_model(folder_.path()));
        const ModelFolder plain(Json{{"chat_template", "config {{ messages }}"}});
        QCOMPARE(text_of(plain), "config []"s);
        write_file_atomically(plain.path() / "chat_template.jinja", "file {{ messages }}\n");
        QCOMPARE(text_of(plain), "file []"s);

        Json named =
            Json::parse(R"({"chat_template": [{"name": "tool_use", "template": "tools {{ messages }}"}]})");
        VERIFY_REFUSED(text_of(ModelFolder(named)), "a list with a \"default\"");
        named["chat_template"].push_back({{"name", "default"}, {"template", "default {{ messages }}"}});
        QCOMPARE(text_of(ModelFolder(named)), "default []"s);
    }

    void arguments_become_variables() {
        QCOMPARE(rendered("{{ mood }} {{ bos_token }}", {{"mood", false}, {"bos_token", "^"}}), "False ^"s);
        VERIFY_REFUSED(rendered("", {{"messages", 1}}), "messages cannot be an argument");
        VERIFY_REFUSED(rendered("", Json::array({1})), "not a mapping");
        const ChatTemplate moody = parsed("{% if false %}{{ mood.kind }}{% endif %} text {{ 'quoted' }}");
        QVERIFY(moody.reads("mood"));
        QVERIFY(!moody.reads("kind") && !moody.reads("text") && !moody.reads("quoted"));
    }

    void a_template_file_may_come_from_any_editor() {
        QCOMPARE(
            ChatTemplate("\xEF\xBB\xBF{{ messages }}\r\n.\r\n", folder_.path()).render(Json::array(), false),
            "[]\n."s);
        VERIFY_REFUSED(parsed("caf\xE9"), "not UTF-8");
        VERIFY_REFUSED(ChatTemplate("chatml.jinja", folder_.path()), "never reads `messages`");
    }

    void unsupported_parts_are_refused_by_name_before_any_rendering() {
        VERIFY_REFUSED(parsed("\n{% include 'a' %}"), "the tag include at line 2");
        VERIFY_REFUSED(parsed("{# \n\n #}{% if 0 %}{{ 'a' | wordwrap }}{% endif %}"),
                       "the filter wordwrap at line 3");
        VERIFY_REFUSED(parsed("{{ 'a\nb' is escaped }}"), "the test escaped at line 2");
        VERIFY_REFUSED(parsed("{{ m | map('urlize') }}"), "the filter urlize");
        VERIFY_REFUSED(parsed("{{ m | selectattr('a', 'filter') }}"), "the test filter");
        VERIFY_REFUSED(parsed("{{ 'a'.zfill(3) }}"), "the method zfill");
        VERIFY_REFUSED(parsed("{{ cycler(1) }}"), "set data.chat.template to another template");
    }

    void a_fault_in_rendering_names_its_line_or_the_templates_own_words() {
        VERIFY_REFUSED(rendered("\n\n{{ nobody.name }}"),
                       "at line 3: expected a value that has \"name\", found the undefined nobody");
        VERIFY_REFUSED(rendered("{{ raise_exception('No system role') }}"),
                       "refuses the messages: \"No system role\"");
    }

    void a_runaway_template_ends_in_an_error() {
        const auto growing = [&](const std::string& start, const std::string& next) {
            return rendered("{% set n = namespace(a=" + start +
                            ") %}{% for i in range(1000) %}{% set n.a = " + next + " %}{% endfor %}");
        };
        VERIFY_REFUSED(growing("'a'", "n.a + n.a"), "grows beyond");
        VERIFY_REFUSED(growing("[]", "[n.a, n.a]"), "grows beyond");
        VERIFY_REFUSED(growing("[]", "[n.a]"), "levels deep");
        VERIFY_REFUSED(growing("2", "n.a * n.a"), "beyond 64 bits");
        VERIFY_REFUSED(growing("0", "n"), "a namespace inside another value");
        VERIFY_REFUSED(rendered("{{ 'a' * 10 ** 15 }}"), "grows beyond");
        VERIFY_REFUSED(rendered("{% set a = 'a' * 10000 %}{% for i in range(10000) %}{{ a }}{% endfor %}"),
                       "grows beyond");
        VERIFY_REFUSED(
            rendered(
                "{% set r = range(100000) %}{% for i in r %}{% for j in r if 0 %}{% endfor %}{% endfor %}"),
            "takes more than");
        VERIFY_REFUSED(rendered("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}"), "nests too deeply");
        for (const char* opening : {"(", "[", "not ", "-", "1 if 1 else "})
            VERIFY_REFUSED(parsed("{{" + repeated(opening, 10000) + "1 }}"), "nests too deeply");
        VERIFY_REFUSED(parsed(repeated("{% if 1 %}", 10000)), "nests too deeply");
        VERIFY_REFUSED(parsed("{{ 1" + repeated(" + 1", 10000) + " }}"), "too long");
    }
};

QTEST_APPLESS_MAIN(ChatTest)
#include "test_chat.moc"
