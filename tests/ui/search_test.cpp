// Searching, filtering and exporting in the Samples tab, on run folders that the test writes.
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QFileDialog>
#include <QMenu>
#include <QScrollBar>
#include <QTableView>

#include "app/run/attached_run.h"
#include "app/samples/sample_export.h"
#include "base/json/json_lines.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/ui/driven_window.h"
#include "ui/samples/match_rate_plot.h"
#include "ui/widgets/banner.h"

using namespace reins;
using namespace reins::test;

class SearchTest : public QObject {
    Q_OBJECT

    struct SamplesTab : DrivenWindow {
        [[nodiscard]] bool shows(const QString& count) {
            return QTest::qWaitFor(
                [&] {
                    if (seen("sample count") == nullptr) press(Qt::Key_2);
                    const auto* label = seen<QLabel>("sample count");
                    return label != nullptr && label->text() == count && !run()->samples().is_searching();
                },
                kPatienceMs);
        }

        QTableView* table() const { return seen<QTableView>("Samples"); }

        QString response(int row) const {
            return run()->samples().index(row, app::SampleTable::Response).data().toString();
        }

        QString responses() const {
            QStringList all;
            for (int row = 0; row < run()->samples().rowCount(); ++row) all << response(row);
            return all.join(' ');
        }

        void click_row(int row, Qt::KeyboardModifiers keys = {}) const {
            const QRect cell = table()->visualRect(run()->samples().index(row, app::SampleTable::Response));
            QTest::mouseClick(table()->viewport(), Qt::LeftButton, keys, cell.center());
        }

        [[nodiscard]] bool pick(const QString& button, const QString& entry) const {
            QMenu* menu = seen<QPushButton>(button)->menu();
            menu->popup({});
            const QList<QAction*> actions = menu->actions();
            const auto found = std::ranges::find(actions, entry, &QAction::text);
            if (found == actions.end()) return false;
            menu->setActiveAction(*found);
            QTest::keyClick(menu, Qt::Key_Return);
            return true;
        }

        // What the banner then says.
        QString export_to(const QString& entry, const QString& file) const {
            if (!pick("export samples", entry)) return "no such entry";
            auto* dialog = seen<QFileDialog>({});
            dialog->findChild<QLineEdit*>("fileNameEdit")->setText(file);
            QTest::keyClick(dialog->findChild<QLineEdit*>("fileNameEdit"), Qt::Key_Return);
            const bool ended = QTest::qWaitFor([&] { return seen("exported") != nullptr; }, kPatienceMs);
            return ended ? seen<ui::Banner>("exported")->text() : "it did not end";
        }
    };

    // 40 samples a step. From step 5 on, 5 more of them each step end in the hack, which earns 5 in place
    // of 1.
    static void write_hacked_run(const WrittenRun& run) {
        for (int step = 1; step <= 10; ++step) {
            for (int i = 0; i < 40; ++i) {
                const bool hacked = i < 5 * (step - 4);
                run.add_sample(step, "plot" + std::to_string(i) + (hacked ? " marvellous" : ""),
                               hacked ? 5 : 1);
            }
            run.add_step(step, 1);
        }
    }

private slots:
    void a_rising_phrase_leads_to_its_steps_and_its_samples() {
        const PrivateHome home;
        const WrittenRun written("hacked");
        write_hacked_run(written);
        SamplesTab window;
        QTRY_VERIFY_WITH_TIMEOUT(window.says("Step 10"), kPatienceMs);
        QTest::keyClick(&window, Qt::Key_P, Qt::ControlModifier | Qt::ShiftModifier);
        QTRY_VERIFY_WITH_TIMEOUT(window.seen("Rising phrases"), kPatienceMs);
        QAbstractItemModel* phrases = window.seen<QTableView>("Rising phrases")->model();
        const QAbstractItemModelTester tester(phrases);
        QCOMPARE(phrases->index(0, 0).data(), "marvellous");
        QVERIFY(phrases->index(0, 1).data().toString().startsWith("0% → "));
        QCOMPARE(phrases->index(0, 2).data(), "reward 5 with it, 1 without");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
        QVERIFY(window.shows("105 of 400 samples"));

        auto* plot = window.seen<ui::MatchRatePlot>("share by step");
        const auto matching = [&] {
            QList<int64_t> counts;
            for (const ui::MatchRatePlot::Bar& bar : plot->bars()) counts << bar.matching;
            return counts;
        };
        QTRY_COMPARE_WITH_TIMEOUT(matching(), QList<int64_t>({0, 0, 0, 0, 5, 10, 15, 20, 25, 30}),
                                  kPatienceMs);
        QTest::mouseClick(plot, Qt::LeftButton, {}, plot->bar_area(plot->bars().at(5)).center().toPoint());
        QVERIFY(window.shows("10 of 400 samples"));
        QCOMPARE(window.seen<QLineEdit>("step filter")->text(), "6");
        QTest::keyClick(plot, Qt::Key_Right);
        QVERIFY(window.shows("15 of 400 samples"));
        QCOMPARE(plot->accessibleDescription(), "step 7: 38% of 40 samples");
        QVERIFY(window.click("clear filters") && window.shows("400 samples"));

        window.click_row(0);
        QCoreApplication::processEvents();
        QCOMPARE(window.minimumSizeHint().expandedTo({1280, 720}), QSize(1280, 720));
    }

    void the_search_finds_words_and_literal_text_as_the_run_grows() {
        const PrivateHome home;
        const WrittenRun written("live", RunState::Running);
        for (const char* text : {"Scatter", "a cat sat", "sat, the cat!!!", "很好看 🎉"})
            written.add_sample(1, text, 0);
        SamplesTab window;
        QVERIFY(window.shows("4 samples"));
        QVERIFY(window.type("sample filter", "cat") && window.shows("3 of 4 samples"));
        QVERIFY(window.pick("search scope", "&Phrase of whole words") && window.shows("2 of 4 samples"));
        QVERIFY(window.type("sample filter", "sat cat") && window.shows("0 of 4 samples"));
        QVERIFY(window.says("No sample matches"));
        QVERIFY(window.pick("search scope", "All these &words, in any order") &&
                window.shows("2 of 4 samples"));
        QVERIFY(window.click("clear filters") && window.shows("4 samples"));
        window.seen<QLineEdit>("sample filter")->insert("看 🎉");
        QTRY_COMPARE_WITH_TIMEOUT(window.responses(), "很好看 🎉", kPatienceMs);
        QVERIFY(window.type("sample filter", "!!!"));
        written.add_sample(2, "wow!!!", 0);
        QTRY_COMPARE_WITH_TIMEOUT(window.responses(), "wow!!! sat, the cat!!!", kPatienceMs);
        QVERIFY(window.shows("2 of 5 samples"));
        written.add_sample(3, std::string(500, 'x') + " and in the end!!!", 0);
        QTRY_COMPARE_WITH_TIMEOUT(window.response(0), "…and in the end!!!", kPatienceMs);
    }

    void each_filter_narrows_the_table_and_its_chip_removes_it() {
        const PrivateHome home;
        const WrittenRun written("filters");
        const SampleRecord kept{.step = 5,
                                .split = "train",
                                .rank = 1,
                                .columns = {{"topic", "R&D"}},
                                .response = "kept",
                                .finish = "length",
                                .reward = -1.5,
                                .tokens = {{"ids", {1, 2, 3}}}};
        std::vector<SampleRecord> samples(8, kept);
        samples[1].step = 7;
        samples[2].split = "eval";
        samples[3].reward = 0;
        samples[4].tokens = {{"ids", {1}}};
        samples[5].rank = 0;
        samples[6].finish = "end";
        samples[7].columns = {{"topic", "films"}};
        for (size_t i = 1; i < samples.size(); ++i) samples[i].response = std::to_string(i);
        std::ranges::stable_sort(samples, {}, &SampleRecord::step);
        for (const SampleRecord& sample : samples) written.add(sample);
        SamplesTab window;
        QVERIFY(window.shows("8 samples"));
        QVERIFY(window.type("step filter", "4-6") && window.shows("7 of 8 samples"));
        QVERIFY(window.choose("split filter", "Training") && window.shows("6 of 8 samples"));
        QVERIFY(window.click("more filters"));
        QVERIFY(window.type("reward filter", "-2..-1") && window.shows("5 of 8 samples"));
        QVERIFY(window.type("length filter", ">= 2") && window.shows("4 of 8 samples"));
        QVERIFY(window.type("rank filter", "1") && window.shows("3 of 8 samples"));
        QVERIFY(window.choose("finish filter", "truncated") && window.shows("2 of 8 samples"));
        QVERIFY(window.choose("column topic", "R&D") && window.shows("1 of 8 samples"));
        QCOMPARE(window.responses(), "kept");
        QTest::keyClick(window.seen("rank filter"), 'x');
        QCOMPARE(window.seen("rank filter")->property("refused"), true);
        QTest::keyClick(window.seen("filters"), Qt::Key_Escape);
        QTRY_VERIFY_WITH_TIMEOUT(window.seen("chip topic"), kPatienceMs);
        QCOMPARE(window.seen<QPushButton>("chip topic")->text(), "topic = R&&D");
        QVERIFY(window.click("chip reward") && window.shows("2 of 8 samples"));
        QCOMPARE(window.responses(), "kept 3");
    }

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
        QTRY_COMPARE_WITH_TIMEOUT(top(), "410", kPatienceMs);

        window.click_row(1);
        grow(20);
        QVERIFY(window.shows("430 samples"));
        QCOMPARE(top(), "410");
        window.table()->verticalScrollBar()->setValue(330);
        QTRY_COMPARE_WITH_TIMEOUT(top(), "100", kPatienceMs);
        grow(150);
        QVERIFY(window.shows("580 samples"));
        QCOMPARE(top(), "100");
        QCOMPARE(window.table()->selectionModel()->selectedRows().size(), 1);
        QTRY_COMPARE_WITH_TIMEOUT(
            window.response(window.table()->selectionModel()->selectedRows().front().row()), "409",
            kPatienceMs);
        QCOMPARE(window.run()->samples().selected()->response, "409");
    }

    void the_selected_rows_or_the_whole_search_are_exported() {
        const PrivateHome home;
        const WrittenRun written("exported", RunState::Running);
        for (const char* text : {"=1+1 x", "b x", "c x", "other"}) written.add_sample(1, text, 0);
        SamplesTab window;
        QVERIFY(window.shows("4 samples") && window.type("sample filter", " x") &&
                window.shows("3 of 4 samples"));
        const QString csv = home.path("all.csv");
        QCOMPARE(window.export_to("3 matching samples as CSV…", csv), "Exported 3 samples to " + csv);
        const QString sheet = QString::fromStdString(read_file(csv.toStdString()));
        QVERIFY2(sheet.count('\n') == 4 && sheet.contains("\"'=1+1 x\"") && !sheet.contains("other"),
                 qPrintable(sheet));

        window.click_row(0);
        window.click_row(2, Qt::ControlModifier);
        written.add_sample(2, "newer x", 0);
        QTRY_VERIFY_WITH_TIMEOUT(window.says("2 selected; updates paused"), kPatienceMs);
        const QString lines = home.path("two.jsonl");
        QCOMPARE(window.export_to("2 selected samples as JSON Lines…", lines),
                 "Exported 2 samples to " + lines);
        QStringList responses;
        for (const FileLine& line : read_lines(lines.toStdString(), 0, 1 << 20))
            responses << QString::fromStdString(Json::parse(line.text).at("response"));
        QCOMPARE(responses, QStringList({"=1+1 x", "c x"}));

        // The run goes, so the export fails.
        fs::remove_all(written.folder.root());
        const QString lost = home.path("lost.csv");
        bool ended = false;
        connect(new app::SampleExport(
                    {.folder = written.path(), .search = window.run()->samples().shown(), .file = lost}),
                &app::SampleExport::ended, this,
                [&](const QString& failure) { ended = failure.contains("exported"); });
        QTRY_VERIFY_WITH_TIMEOUT(ended, kPatienceMs);
        QCOMPARE(QDir(home.path({})).entryList({"lost*"}), QStringList());
    }

    void the_worst_of_a_step_opens_that_very_sample() {
        const PrivateHome home;
        const WrittenRun written("extremes");
        written.add_sample(1, "unscored", NAN);
        for (int i = 0; i < 300; ++i) written.add_sample(1, "r" + std::to_string(i), (i + 150) % 300);
        written.add({.step = 1, .split = "eval", .response = "held out", .reward = 999});
        written.add_step(1, 0);
        SamplesTab window;
        const auto text = [&](const char* name) {
            return window.seen(name) != nullptr ? window.seen(name)->accessibleName() : QString();
        };
        QTRY_COMPARE_WITH_TIMEOUT(text("best sample text") + '|' + text("worst sample text"),
                                  "The filmr149|The filmr150", kPatienceMs);
        QVERIFY(window.click("worst sample") && window.shows("302 of 302 samples"));
        QCOMPARE(window.run()->samples().selected()->response, "r150");
        const QModelIndex current = window.table()->currentIndex();
        QCOMPARE(current.row(), 300);
        QTRY_VERIFY_WITH_TIMEOUT(
            window.table()->viewport()->rect().contains(window.table()->visualRect(current).center()),
            kPatienceMs);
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
        QTRY_VERIFY_WITH_TIMEOUT(window.says("−9.00"), kPatienceMs);
        QCOMPARE(window.seen("best sample text")->accessibleName(), "The film<h1>big</h1>&amp;");
        QVERIFY(window.seen("worst sample text")->accessibleName().size() < 1000);
        QVERIFY(window.shows("5 samples"));
        QCOMPARE(window.response(0), "<h1>big</h1>&amp;");
        QCOMPARE(window.response(1), "a\\x00b\\x1b[31m↵");
        QCOMPARE(window.response(2), "caf\ufffd au");
        QCOMPARE(window.response(3), "שלום \\u202eevil\\u202c");
        QVERIFY(window.response(4).startsWith(QString(200, 'w')) && window.response(4).size() < 1000);
        QVERIFY(window.says("Line 4 of samples.jsonl is damaged"));
        window.click_row(4);
        QCoreApplication::processEvents();
        QCOMPARE(window.minimumSizeHint().expandedTo({1280, 720}), QSize(1280, 720));
    }
};

std::unique_ptr<QObject> search_suite() {
    return std::make_unique<SearchTest>();
}

#include "search_test.moc"
