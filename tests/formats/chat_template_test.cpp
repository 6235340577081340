// Loading and rendering Jinja chat templates.

#include "tests/formats/chat_fixture.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class ChatTemplateTest : public QObject, private ChatFixture {
    Q_OBJECT

    std::string rendered(const std::string& source, const Json& arguments = Json::object()) const {
        return parsed(source).render(chat_of({{"user", "Hi"}}), true, arguments);
    }

private slots:
    void a_models_template_comes_from_its_own_file_before_the_config() {
        const auto text_of = [](const ChatModelFolder& model) {
            return ChatTemplate::of_model(model.path()).value().render(Json::array(), false);
        };
        QVERIFY(!ChatTemplate::of_model(folder_.path()));
        const ChatModelFolder plain(Json{{"chat_template", "config {{ messages }}"}});
        QCOMPARE(text_of(plain), "config []"s);
        write_file_atomically(plain.path() / "chat_template.jinja", "file {{ messages }}\n");
        QCOMPARE(text_of(plain), "file []"s);

        Json named =
            Json::parse(R"({"chat_template": [{"name": "tool_use", "template": "tools {{ messages }}"}]})");
        VERIFY_REFUSED(text_of(ChatModelFolder(named)), "a list with a \"default\"");
        named["chat_template"].push_back({{"name", "default"}, {"template", "default {{ messages }}"}});
        QCOMPARE(text_of(ChatModelFolder(named)), "default []"s);
    }

    void arguments_become_variables() {
        QCOMPARE(rendered("{{ mood }} {{ bos_token }}", {{"mood", false}, {"bos_token", "^"}}), "False ^"s);
        VERIFY_REFUSED(rendered("", {{"messages", 1}}), "messages cannot be an argument");
        VERIFY_REFUSED(rendered("", Json::array({1})), "not a mapping");
        const ChatTemplate reads_mood =
            parsed("{% if false %}{{ mood.kind }}{% endif %} text {{ 'quoted' }}");
        QVERIFY(reads_mood.reads("mood"));
        QVERIFY(!reads_mood.reads("kind") && !reads_mood.reads("text") && !reads_mood.reads("quoted"));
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

    void a_rendering_error_names_its_line_or_quotes_the_templates_message() {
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

REINS_TEST_SUITE(ChatTemplateTest)
#include "chat_template_test.moc"
