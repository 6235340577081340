// The wire format of `reins follow`. The lines are those of the manual.
#include "schema/messages/follow_messages.h"

#include "tests/suite.h"

using namespace reins;

class FollowMessagesTest : public QObject {
    Q_OBJECT

private slots:
    void requests_keep_their_wire_format() {
        for (
            const std::string line : {
                R"({"type":"follow","id":1,"run":"a","streams":["metrics"],"light":true,"from":null})",
                R"({"type":"follow","id":1,"run":"a","streams":["events"],"light":false,"from":{"started":1.5,"events":[4,9,"77"]}})",
                R"({"type":"leave","id":2})",
                R"({"type":"look","id":2})",
                R"({"type":"command","id":2,"command":"pause"})",
                R"({"type":"log","id":2,"rank":0})",
                R"({"type":"log","id":2,"rank":null})",
                R"({"type":"more","bytes":1024})",
            }) {
            QCOMPARE(follow::encode(std::get<follow::Request>(follow::parse_request(line))), line + '\n');
        }
    }

    void messages_keep_their_wire_format() {
        for (
            const std::string line : {
                R"({"type":"rewound","id":1,"config":"{}","place":{"started":1.5,"metrics":[0,0,""]}})",
                R"({"type":"records","id":1,"stream":"metrics","offset":0,"bytes":9,"place":{"started":1.5,"metrics":[4,9,"77"]}})",
                R"({"type":"caught_up","id":1})",
                R"({"type":"config","id":1,"config":"{}"})",
                R"({"type":"log","id":1,"rank":3,"text":"a"})",
                R"({"type":"unreadable","id":1,"text":"a"})",
                R"({"type":"refused","id":null,"text":"a"})",
                R"({"type":"beat"})",
            }) {
            QCOMPARE(follow::encode(follow::parse_message(line).value()), line + '\n');
        }
    }

    void a_bad_request_is_refused_under_its_id() {
        for (
            const char* line : {
                R"({"type":"dance","id":4})",
                R"({"type":"follow","id":4,"run":"a","streams":["logs"]})",
                R"({"type":"follow","id":4,"run":"a","streams":["events"],"from":{"started":1}})",
                R"({"type":"follow","id":4,"run":"a","streams":["events"],"from":{"started":1,"events":[-1,0,""]}})",
            }) {
            const auto refusal = std::get<follow::Message>(follow::parse_request(line));
            QVERIFY(refusal.id == 4 && std::holds_alternative<follow::Refused>(refusal.body));
        }
    }

    void a_message_of_another_version_is_skipped_or_reported() {
        QVERIFY(!follow::parse_message(R"({"type":"dance","id":4})"));
        const follow::Message message =
            follow::parse_message(R"({"type":"status","id":4,"status":{"name":5}})").value();
        QVERIFY(message.id == 4 && std::holds_alternative<follow::Unreadable>(message.body));
    }
};

REINS_TEST_SUITE(FollowMessagesTest)
#include "follow_messages_test.moc"
