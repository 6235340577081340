// The sentences that stored runs have in their events.
#include "schema/records/event_notes.h"

#include <QTest>

#include "tests/suite.h"

using namespace reins;

class EventNotesTest : public QObject {
    Q_OBJECT

private slots:
    void a_fork_keeps_the_stored_wording() {
        const std::string stored = "Forked from step 4 of /runs/parent.";
        QVERIFY(fork_note(4, "/runs/parent") == stored);
        QVERIFY(is_fork_note(stored) && !parse_change_note(stored));
    }

    void a_change_keeps_the_stored_wording_and_its_old_value() {
        const std::string stored = R"(data.chat.system changed from "Try to help" to "Say no to all".)";
        QVERIFY(change_note("data.chat.system", "Try to help", R"("Say no to all")") == stored);
        const NotedChange change = parse_change_note(stored).value();
        QVERIFY(change.key == "data.chat.system" && change.was == Json("Try to help"));
        for (const char* other : {"", "seed", "seed changed from 1", "The data changed from 1 to 2."})
            QVERIFY(!parse_change_note(other) && !is_fork_note(other));
    }
};

REINS_TEST_SUITE(EventNotesTest)
#include "event_notes_test.moc"
