// Searching and filtering in the Samples tab.
#include <QAbstractItemModel>
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QLineEdit>
#include <QPushButton>
#include <QTableView>
#include <algorithm>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/samples/samples_tab.h"
#include "ui/samples/match_rate_plot.h"

using namespace reins;
using namespace reins::test;

class SampleSearchTest : public QObject {
    Q_OBJECT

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
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("Step 10"), kTimeoutMs);
        QTest::keyClick(&window, Qt::Key_P, Qt::ControlModifier | Qt::ShiftModifier);
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("Rising phrases"), kTimeoutMs);
        QAbstractItemModel* phrases = window.visible<QTableView>("Rising phrases")->model();
        const QAbstractItemModelTester tester(phrases);
        QCOMPARE(phrases->index(0, 0).data(), "marvellous");
        QVERIFY(phrases->index(0, 1).data().toString().startsWith("0% → "));
        QCOMPARE(phrases->index(0, 2).data(), "reward 5 with it, 1 without");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
        QVERIFY(window.shows("105 of 400 samples"));

        auto* plot = window.visible<ui::MatchRatePlot>("share by step");
        const auto matching = [&] {
            QList<int64_t> counts;
            for (const ui::MatchRatePlot::Bar& bar : plot->bars()) counts << bar.matching;
            return counts;
        };
        QTRY_COMPARE_WITH_TIMEOUT(matching(), QList<int64_t>({0, 0, 0, 0, 5, 10, 15, 20, 25, 30}),
                                  kTimeoutMs);
        QTest::mouseClick(plot, Qt::LeftButton, {}, plot->bar_area(plot->bars().at(5)).center().toPoint());
        QVERIFY(window.shows("10 of 400 samples"));
        QCOMPARE(window.visible<QLineEdit>("step filter")->text(), "6");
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
        QVERIFY(window.shows_text("No sample matches"));
        QVERIFY(window.pick("search scope", "All these &words, in any order") &&
                window.shows("2 of 4 samples"));
        QVERIFY(window.click("clear filters") && window.shows("4 samples"));
        window.visible<QLineEdit>("sample filter")->insert("看 🎉");
        QTRY_COMPARE_WITH_TIMEOUT(window.responses(), "很好看 🎉", kTimeoutMs);
        QVERIFY(window.type("sample filter", "!!!"));
        written.add_sample(2, "wow!!!", 0);
        QTRY_COMPARE_WITH_TIMEOUT(window.responses(), "wow!!! sat, the cat!!!", kTimeoutMs);
        QVERIFY(window.shows("2 of 5 samples"));
        written.add_sample(3, std::string(500, 'x') + " and in the end!!!", 0);
        QTRY_COMPARE_WITH_TIMEOUT(window.response(0), "…and in the end!!!", kTimeoutMs);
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
                                .tokens = TokenLists{.ids = {1, 2, 3}}};
        std::vector<SampleRecord> samples(8, kept);
        samples[1].step = 7;
        samples[2].split = "eval";
        samples[3].reward = 0;
        samples[4].tokens = TokenLists{.ids = {1}};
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
        QTest::keyClick(window.visible("rank filter"), 'x');
        QCOMPARE(window.visible("rank filter")->property("refused"), true);
        QTest::keyClick(window.visible("filters"), Qt::Key_Escape);
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("chip topic"), kTimeoutMs);
        QCOMPARE(window.visible<QPushButton>("chip topic")->text(), "topic = R&&D");
        QVERIFY(window.click("chip reward") && window.shows("2 of 8 samples"));
        QCOMPARE(window.responses(), "kept 3");
    }
};

REINS_TEST_SUITE(SampleSearchTest)
#include "sample_search_test.moc"
