// Normalizing the messages of a chat.

#include "formats/chat/chat.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace std::string_literals;

class ChatMessagesTest : public QObject {
    Q_OBJECT

    static std::string normalized(const char* messages) {
        return normalized_chat(Json::parse(messages)).dump();
    }

private slots:
    void other_forms_of_messages_become_role_and_content() {
        QCOMPARE(
            normalized(R"([{"from": "human", "value": "a"}, {"weight": 1, "from": "gpt", "value": "b"}])"),
            R"([{"role":"user","content":"a"},{"role":"assistant","content":"b","weight":1}])"s);
        QCOMPARE(normalized(
                     R"([{"role": "user", "content": [{"type": "text", "text": "a"},
                    {"type": "text", "value": "b"}]}])"),
                 R"([{"role":"user","content":"ab"}])"s);
    }

    void invalid_messages_are_refused_by_number() {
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
};

REINS_TEST_SUITE(ChatMessagesTest)
#include "chat_messages_test.moc"
