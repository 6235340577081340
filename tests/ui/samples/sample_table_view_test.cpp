// The table of the Samples tab.
#include <cmath>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/samples/samples_tab.h"

using namespace reins;
using namespace reins::test;

class SampleTableViewTest : public QObject {
    Q_OBJECT

private slots:
    void the_rows_in_view_and_the_selection_stay_put_as_the_run_grows() {
        const PrivateHome home;
        const WrittenRun written("growing", RunState::Running);
        int steps = 0;
        const auto grow = [&](int count) {
            for (int i = 0; i < count; ++i, ++steps)
                written.add_sample(steps + 1, std::to_string(steps + 1), 0);
        };
        grow(400);
        SamplesTab window;
        QVERIFY(window.shows("400 samples"));
        const auto top = [&] { return window.response(window.table()->rowAt(1)); };
        grow(10);
        QTRY_COMPARE_WITH_TIMEOUT(top(), "410", kTimeoutMs);

        window.click_row(1);
        grow(20);
        QVERIFY(window.shows("430 samples"));
        QCOMPARE(top(), "410");
        window.table()->verticalScrollBar()->setValue(330);
        QTRY_COMPARE_WITH_TIMEOUT(top(), "100", kTimeoutMs);
        grow(150);
        QVERIFY(window.shows("580 samples"));
        QCOMPARE(top(), "100");
        QCOMPARE(window.table()->selectionModel()->selectedRows().size(), 1);
        QTRY_COMPARE_WITH_TIMEOUT(
            window.response(window.table()->selectionModel()->selectedRows().front().row()), "409",
            kTimeoutMs);
        QCOMPARE(window.run()->samples().selected()->response, "409");
    }

    void the_worst_sample_of_a_step_opens_in_the_table() {
        const PrivateHome home;
        const WrittenRun written("extremes");
        written.add_sample(1, "unscored", NAN);
        for (int i = 0; i < 300; ++i) written.add_sample(1, "r" + std::to_string(i), (i + 150) % 300);
        written.add({.step = 1, .split = "eval", .response = "eval", .reward = 999});
        written.add_step(1, 0);
        SamplesTab window;
        const auto text = [&](const char* name) {
            return window.visible(name) != nullptr ? window.visible(name)->accessibleName() : QString();
        };
        QTRY_COMPARE_WITH_TIMEOUT(text("best sample text") + '|' + text("worst sample text"),
                                  "The filmr149|The filmr150", kTimeoutMs);
        QVERIFY(window.click("worst sample") && window.shows("302 of 302 samples"));
        QCOMPARE(window.run()->samples().selected()->response, "r150");
        const QModelIndex current = window.table()->currentIndex();
        QCOMPARE(current.row(), 300);
        QTRY_VERIFY_WITH_TIMEOUT(
            window.table()->viewport()->rect().contains(window.table()->visualRect(current).center()),
            kTimeoutMs);
    }

    void awkward_texts_show_as_text_in_the_table_and_the_cards() {
        const PrivateHome home;
        const WrittenRun written("awkward");
        written.add_sample(1, "<h1>big</h1>&amp;", 9);
        written.add_sample(1, std::string("a\0b\x1b[31m\n", 9), 1);
        written.append(Stream::Samples,
                       "{\"id\":\"broken\",\"step\":1,\"split\":\"train\",\"response\":\"caf\xe9 au\"}\n");
        written.append(Stream::Samples, "not a record\n");
        written.add_sample(1, "שלום \u202eevil\u202c", 1);
        written.add_sample(1, std::string(100000, 'w'), -9);
        written.add_step(1, 0);
        SamplesTab window;
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("−9.00"), kTimeoutMs);
        QCOMPARE(window.visible("best sample text")->accessibleName(), "The film<h1>big</h1>&amp;");
        QVERIFY(window.visible("worst sample text")->accessibleName().size() < 1000);
        QVERIFY(window.shows("5 samples"));
        QCOMPARE(window.response(0), "<h1>big</h1>&amp;");
        QCOMPARE(window.response(1), "a\\x00b\\x1b[31m↵");
        QCOMPARE(window.response(2), "caf\ufffd au");
        QCOMPARE(window.response(3), "שלום \\u202eevil\\u202c");
        QVERIFY(window.response(4).startsWith(QString(200, 'w')) && window.response(4).size() < 1000);
        QVERIFY(window.shows_text("Line 4 of samples.jsonl is damaged"));
        window.click_row(4);
        QCoreApplication::processEvents();
        QCOMPARE(window.minimumSizeHint().expandedTo({1280, 720}), QSize(1280, 720));
    }
};

REINS_TEST_SUITE(SampleTableViewTest)
#include "sample_table_view_test.moc"
