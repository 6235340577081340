// Rendering a chat and truncating it to a token limit, against hand-worked cases.

#include "formats/chat/chat.h"
#include "tests/formats/chat_fixture.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class ChatFittingTest : public QObject, private ChatFixture {
    Q_OBJECT

    static constexpr TokenId kStart = 256;
    static constexpr TokenId kEnd = 257;

    std::string fitted(const Json& messages, int64_t limit) const {
        const auto chat = fit_chat(template_, tokenizer_, messages, false, {}, limit);
        return chat ? chat->text : "(nothing)";
    }

private slots:
    void a_chat_has_exactly_one_bos_and_one_eos_token() {
        QCOMPARE(tokenizer_.encode("a"), (Tokens{kStart, 'a'}));
        const RenderedChat chat = render_chat(template_, tokenizer_, chat_of({{"user", "a"}}), true, {});
        QCOMPARE(chat.text, "<s>[u]a</s>=>"s);
        QCOMPARE(chat.tokens, (Tokens{kStart, '[', 'u', ']', 'a', kEnd, '=', '>'}));
        QVERIFY(!chat.truncated);
    }

    void fitting_truncates_earlier_turns_then_the_question_then_the_system_prompt_then_the_answer() {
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

    void fitting_skips_text_that_the_template_drops() {
        const ChatTemplate drops_text =
            parsed("{% for m in messages %}{{ m.content.split('|')[-1] }};{% endfor %}");
        const Json messages = chat_of({{"assistant", repeated("x", 50000) + "|abcd"}, {"user", "efg"}});
        QCOMPARE(fit_chat(drops_text, tokenizer_, messages, true, {}, 7).value().text, "cd;efg;"s);
    }

    void a_role_that_the_template_would_skip_is_refused() {
        const Json messages = chat_of({{"user", "a"}, {"asistant", "b"}});
        const ChatTemplate user_only =
            parsed("{{ messages | selectattr('role', 'eq', 'user') | join('', 'content') }}");
        VERIFY_REFUSED(render_chat(user_only, tokenizer_, messages, true, {}),
                       "message 2, whose role is \"asistant\"");
        QCOMPARE(fitted(messages, 99), "<s>[u]a</s>[a]b</s>"s);
    }
};

REINS_TEST_SUITE(ChatFittingTest)
#include "chat_fitting_test.moc"
