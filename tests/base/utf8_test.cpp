// Character boundaries, and the repair of invalid UTF-8.
#include "base/text/utf8.h"

#include <array>

#include "tests/suite.h"

using namespace reins;

class Utf8Test : public QObject {
    Q_OBJECT

private slots:
    void an_offset_inside_a_character_moves_to_its_start_or_its_end() {
        const std::string_view text = "a€😀";  // of 1, 3 and 4 bytes
        const std::array<size_t, 9> floors{0, 1, 1, 1, 4, 4, 4, 4, 8};
        const std::array<size_t, 9> ceilings{0, 1, 4, 4, 4, 8, 8, 8, 8};
        for (size_t at = 0; at <= text.size(); ++at) {
            QCOMPARE(floor_character_boundary(text, at), floors.at(at));
            QCOMPARE(ceil_character_boundary(text, at), ceilings.at(at));
        }
    }

    // The expected texts are those of Python's bytes.decode(errors="replace").
    void invalid_bytes_are_replaced_as_python_replaces_them() {
        QCOMPARE(repair_utf8("plain"), std::string("plain"));
        QCOMPARE(repair_utf8("a€😀"), std::string("a€😀"));
        QCOMPARE(repair_utf8("a\xE2\x82"), std::string("a\uFFFD"));
        QCOMPARE(repair_utf8("\xC0\xAFz"), std::string("\uFFFD\uFFFDz"));
        QCOMPARE(repair_utf8("\xED\xA0\x80"), std::string("\uFFFD\uFFFD\uFFFD"));
        QCOMPARE(repair_utf8("\xF0\x9F\x98z"), std::string("\uFFFDz"));
    }
};

REINS_TEST_SUITE(Utf8Test)
#include "utf8_test.moc"
