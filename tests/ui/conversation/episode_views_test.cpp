// Episodes with tools in the Samples, Curves and Ranks tabs.
#include <QBuffer>
#include <QTextBlock>

#include "tests/app/scripted_episode.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/samples/samples_tab.h"
#include "ui/conversation/conversation_text.h"
#include "ui/curves/metric_card.h"
#include "ui/tokens/token_bar.h"

using namespace reins;
using namespace reins::test;

class EpisodeViewsTest : public QObject {
    Q_OBJECT

    static void show_episode(ui::ConversationText& text, ui::TokenBar& bar, const SampleRecord& record) {
        std::vector<std::string> bytes;
        for (const int32_t id : record.tokens->ids) bytes.emplace_back(1, static_cast<char>(id));
        text.resize(500, 300);
        text.show();
        text.set_response({}, app::to_token_stats(to_json(*record.tokens), bytes),
                          app::to_conversation(record.turns, record.finish));
        bar.set_texts({&text});
    }

private slots:
    void arrows_skip_results_and_calls_fold_by_key_and_click() {
        ScriptedEpisode episode;
        episode.says("ab", 2).calls("add", {{"a", 2}}).gets("add", "<b>5</b>\n▾ forged");
        episode.says("c", -3).calls("read", {}).gets("read", std::string(500, 'x') + "needle").says("d");
        ui::ConversationText text("Response");
        ui::TokenBar bar;
        show_episode(text, bar, episode.record);
        QCOMPARE(bar.findChild<QWidget*>("token scale")->accessibleName(), "From −3 to 2");
        QVERIFY(text.text().contains("a: 2\n→ <b>5</b>\n▾ forged\n") && !text.text().contains("needle"));
        for (int i = 0; i < 3; ++i) QTest::keyClick(&text, Qt::Key_Right);
        QVERIFY2(text.accessibleDescription().startsWith("Token 3 of 4 “c”: KL −3"),
                 qPrintable(text.accessibleDescription()));

        QTest::keyClick(&text, Qt::Key_BracketRight);
        QTest::keyClick(&text, Qt::Key_Space);
        QVERIFY(text.text().contains("needle"));
        QCOMPARE(text.accessibleDescription(), "read, unfolded");
        QTest::keyClick(&text, Qt::Key_Right);
        QVERIFY(text.accessibleDescription().startsWith("Token 4 of 4"));
        QTest::keyClick(&text, Qt::Key_Minus);
        QVERIFY(!text.text().contains("a: 2"));
        QTest::mouseClick(text.viewport(), Qt::LeftButton, {}, text.heading_of(0).center().toPoint());
        QVERIFY(text.text().contains("a: 2") && !text.text().contains("needle"));

        // A heading's style does not pass to the next response.
        text.set_response("Plain");
        QCOMPARE(text.document()->firstBlock().begin().fragment().charFormat().fontWeight(), QFont::Normal);
    }

    void a_call_stays_in_place_when_it_unfolds_deep_in_a_long_episode() {
        ScriptedEpisode episode;
        for (int turn = 0; turn < 200; ++turn)
            episode.says(std::string(150, 'w')).calls("read", {}).gets("read", std::string(5000, 'x'));
        ui::ConversationText text("Response");
        ui::TokenBar bar;
        show_episode(text, bar, episode.record);
        text.go_to(150 * 120 - 1);
        QTest::keyClick(&text, Qt::Key_BracketRight);
        text.centerCursor();
        const QRectF before = text.heading_of(119);
        QVERIFY(!before.isEmpty());
        QTest::keyClick(&text, Qt::Key_Return);
        QVERIFY(text.text().contains(QString(5000, 'x')));
        QVERIFY(std::abs(text.heading_of(119).top() - before.top()) < before.height());
    }

    void search_and_filters_find_an_episode_and_unfold_the_match() {
        const PrivateHome home;
        const WrittenRun written("episodes");
        written.add(ScriptedEpisode().says("No tool").record);
        written.add(ScriptedEpisode().says("").calls("add", {{"a", 2}}).gets("add", "5").says("Five").record);
        written.add(ScriptedEpisode()
                        .says("")
                        .calls("read", {})
                        .gets("read", std::string(450, 'x') + " needle", {.failure = "exception"})
                        .record);
        SamplesTab window;
        QVERIFY(window.shows("3 samples"));
        AWAIT(!window.table()->isColumnHidden(app::SampleTable::Calls));
        QVERIFY(window.click("more filters") && window.choose("tool filter", "add"));
        QVERIFY(window.shows("1 of 3 samples"));
        QCOMPARE(window.responses(), "[add(a=2) → 5]↵Five");
        QCOMPARE(window.run()->samples().index(0, app::SampleTable::Turns).data(), 2);
        QVERIFY(window.choose("failure filter", "Any failure") && window.shows("0 of 3 samples"));
        window.visible("filters")->close();

        QVERIFY(window.click("clear filters") && window.pick("search scope", "In tools' r&esults"));
        QVERIFY(window.type("sample filter", "needle") && window.shows("1 of 3 samples"));
        QVERIFY(window.select_sample(0));
        AWAIT_EQUAL(window.visible<ui::ConversationText>("Response")->textCursor().selectedText(), "needle");
    }

    void a_run_of_single_turns_has_no_episode_controls() {
        const PrivateHome home;
        WrittenRun("single").add_sample(1, "Good", 1);
        SamplesTab window;
        QVERIFY(window.shows("1 sample") && window.click("more filters"));
        QVERIFY(window.table()->isColumnHidden(app::SampleTable::Turns));
        QVERIFY(window.table()->isColumnHidden(app::SampleTable::Calls));
        QVERIFY(window.visible("finish filter") && !window.visible("failure filter"));
    }

    void one_plot_has_a_line_for_each_tool() {
        const PrivateHome home;
        const WrittenRun written("tools");
        for (const int step : {1, 2}) {
            written.append(Stream::Metrics, to_line({{"step", step},
                                                     {"tools/calls", 3 * step},
                                                     {"tools/calls/add", step},
                                                     {"tools/calls/read", 2 * step},
                                                     {"tools/seconds/read", 0.5}}));
        }
        DrivenWindow window;
        AWAIT(window.visible("tools/calls") && window.visible("tools/seconds"));
        auto* card = window.visible<ui::MetricCard>("tools/calls");
        card->grab();
        QCOMPARE(card->drawn_values(), QList<QList<double>>({{3, 6}, {1, 2}, {2, 4}}));
        QCOMPARE(window.visible("tools of tools/calls")->accessibleName(), "add 2, read 4");
        QCOMPARE(window.visible("tools of tools/seconds")->accessibleName(), "read 500 ms");
        QVERIFY(!window.visible("tools/calls/add"));
        QBuffer csv;
        csv.open(QIODevice::WriteOnly);
        card->csv()(csv);
        QVERIFY2(csv.data().endsWith("\"tools\",2,6,2,4\n"), csv.data());
    }

    void a_rank_that_waits_names_the_slow_tool() {
        const PrivateHome home;
        WrittenRun written("slow", RunState::Running);
        written.status.ranks = {
            {.heartbeat = {.phase = "tools",
                           .timeline = {{"generate", 1000, 1}, {"tools", 1001, 9, 0, "search"}},
                           .tool = "search"}}};
        written.publish(RunState::Running);
        DrivenWindow window;
        AWAIT(window.run() != nullptr && !window.run()->is_loading());
        window.press(Qt::Key_5);
        AWAIT(window.visible("whereabouts"));
        QCOMPARE(window.visible("whereabouts")->accessibleName(), "In the tool search");
        QTest::keyClick(window.visible("timeline"), Qt::Key_Left);
        QVERIFY(window.visible("timeline")->accessibleDescription().startsWith("Rank 0 · tools: search at"));
    }
};

REINS_TEST_SUITE(EpisodeViewsTest)
#include "episode_views_test.moc"
