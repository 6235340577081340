// Binary frames between a channel's JSON lines.
#include <sys/socket.h>

#include <array>

#include "base/sockets/channel.h"
#include "tests/suite.h"

using namespace reins;

class ChannelFramesTest : public QObject {
    Q_OBJECT

    struct Ends {
        Channel channel;
        Descriptor peer;

        Ends() {
            std::array<int, 2> ends{-1, -1};
            ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
            channel = Channel(Descriptor(ends[0]));
            peer = Descriptor(ends[1]);
        }
    };

private slots:
    void frames_and_lines_keep_their_order_when_they_arrive_byte_by_byte() {
        Ends ends;
        const std::string bytes("\n#2\n\0\xff", 6);
        std::vector<Packet> packets;
        for (const char byte : binary_frame(bytes) + "{\"n\":1}\n" + binary_frame("")) {
            write_all(ends.peer, {&byte, 1}, "the socket");
            while (std::optional<Packet> packet = ends.channel.receive_packet())
                packets.push_back(std::move(*packet));
        }
        QCOMPARE(packets.size(), size_t{3});
        QVERIFY(packets[0].frame == bytes);
        QVERIFY(!packets[1].frame && packets[1].message.at("n") == 1);
        QVERIFY(packets[2].frame == std::string());
    }

    void a_frame_closes_a_channel_that_expects_json() {
        Ends ends;
        write_all(ends.peer, binary_frame("x"), "the socket");
        QVERIFY(!ends.channel.receive());
        QVERIFY(ends.channel.is_closed());
    }

    void a_frame_without_a_valid_size_closes_the_channel() {
        for (const char* line : {"#\n", "#-1\n", "#1x\ny"}) {
            Ends ends;
            write_all(ends.peer, line, "the socket");
            QVERIFY(!ends.channel.receive_packet());
            QVERIFY(ends.channel.is_closed());
        }
    }
};

REINS_TEST_SUITE(ChannelFramesTest)
#include "channel_frames_test.moc"
