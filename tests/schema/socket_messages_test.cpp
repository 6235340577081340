// The wire format of a run's socket. The lines are those of the manual.
#include "schema/messages/socket_messages.h"

#include <stdexcept>

#include "tests/suite.h"

using namespace reins;

class SocketMessagesTest : public QObject {
    Q_OBJECT

private slots:
    void messages_keep_their_wire_format() {
        for (const std::string line : {
                 R"({"type":"hello","protocol":1,"run":"/runs/a","pid":7})",
                 R"({"type":"reply","ok":true,"error":null})",
                 R"({"type":"reply","ok":false,"error":"No."})",
                 R"({"type":"record","stream":"events","offset":3,"next":16,"record":{"a":  1.50}})",
                 R"({"type":"record","stream":"metrics","offset":0,"next":9,"record":not json})",
             }) {
            QCOMPARE(protocol::encode(protocol::parse_message(line).value()), line + '\n');
        }
    }

    void a_record_whose_length_disagrees_with_its_offsets_is_not_read() {
        QVERIFY(protocol::parse_message(
            R"({"type":"record","stream":"events","offset":3,"next":6,"record":{}})"));
        QVERIFY(!protocol::parse_message(
            R"({"type":"record","stream":"events","offset":3,"next":7,"record":{}})"));
    }

    void a_subscription_has_all_streams_unless_it_lists_some() {
        const auto parse = [](const char* line) {
            return std::get<protocol::Subscribe>(protocol::parse_request(line));
        };
        const protocol::Subscribe all = parse(R"({"type":"subscribe","from":{"samples":5}})");
        QVERIFY(all.streams.size() == 3 && all.from == protocol::Offsets({0, 5, 0}));
        QVERIFY(parse(R"({"type":"subscribe","streams":["events"]})").streams == std::vector{Stream::Events});
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, parse(R"({"type":"subscribe","streams":["logs"]})"));
    }
};

REINS_TEST_SUITE(SocketMessagesTest)
#include "socket_messages_test.moc"
