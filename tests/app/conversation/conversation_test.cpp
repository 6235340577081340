// An episode's turns, as the window reads, lays out and saves them.
#include <QTemporaryDir>
#include <QTest>

#include "app/conversation/conversation_layout.h"
#include "app/inspect/preference_file.h"
#include "tests/app/scripted_episode.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class ConversationTest : public QObject {
    Q_OBJECT

    static QString text_of(const SampleRecord& record, const std::vector<bool>& unfolded) {
        return app::lay_out_conversation(*app::to_conversation(record.turns, record.finish), {}, unfolded)
            .pieces.join("");
    }

private slots:
    void a_call_shows_its_time_and_folds_to_one_line() {
        ScriptedEpisode episode;
        episode.says("Hm").calls("add", {{"a", 2}, {"b", "x\ny"}});
        episode.gets("add", "bad b", {.seconds = 0.012, .failure = "exception", .truncated = true});
        episode.says("Again").calls("add", Json::object()).record.finish = "max_turns";
        QCOMPARE(text_of(episode.record, {true, true}),
                 "Turn 1  2 tokens\nHm\n \n▾ add  12 ms  ✕ exception  truncated\na: 2\nb:\nx\ny\n→ bad b\n \n"
                 "Turn 2  5 tokens\nAgain\n \n▾ add  no result\n \nEnded at the limit on turns.");
        QVERIFY(text_of(episode.record, {false, true}).contains("truncated   a=2, b=x↵y → bad b\n \nTurn 2"));
    }

    void an_episode_whose_results_did_not_fit_is_not_called_truncated() {
        ScriptedEpisode episode;
        episode.says("").calls("read", {}).record.finish = "length";
        QVERIFY(text_of(episode.record, {true}).contains("Truncated at the limit on tokens"));
        episode.record.turns.back().overflowed = true;
        QVERIFY(
            text_of(episode.record, {true}).endsWith("the last results did not fit the limit on tokens."));
    }

    void a_huge_result_adds_a_bounded_amount_of_text() {
        ScriptedEpisode episode;
        episode.says("").calls("read", {}).gets("read", std::string(5'000'000, 'x'));
        QVERIFY(text_of(episode.record, {false}).size() < 200);
        QVERIFY(text_of(episode.record, {true}).contains("x… and 4,900,000 more characters"));
    }

    void only_the_policys_tokens_have_stats() {
        ScriptedEpisode episode;
        episode.says("ab", 2).calls("f", {}).gets("f", "R").says("c", 3);
        const app::SharedConversation conversation = app::to_conversation(episode.record.turns, "end");
        const Json tokens = to_json(*episode.record.tokens);
        const app::TokenStats kept = conversation->policy_tokens(
            app::to_token_stats(tokens, std::vector<std::string>{"a", "b", "R", "c"}));
        QCOMPARE(kept.texts, QStringList({"a", "b", "c"}));
        QCOMPARE(kept.of(app::TokenMetric::Kl), std::vector<double>({2, 2, 3}));
        QCOMPARE(conversation->policy_tokens({.texts = {"a"}}).size(), 0);
    }

    void a_preferred_episode_is_saved_as_its_messages_and_recognized_again() {
        const auto row = [](int argument) {
            ScriptedEpisode episode;
            episode.says("").calls("add", {{"a", argument}}).gets("add", "5").says("5");
            episode.record.columns[kChatColumn] = Json::array({{{"role", "user"}, {"content", "Add"}}});
            return Json::parse(sample_line(episode.record));
        };
        const app::Comparison pair = app::to_comparison(row(1), "run", row(2), "run");
        QVERIFY(pair.identity() != app::to_comparison(row(1), "run", row(3), "run").identity());
        const QTemporaryDir folder;
        const fs::path file = folder.filePath("choices.jsonl").toStdString();
        const Json saved = Json::parse(app::save_verdict(file, pair, app::Verdict::Right).line);
        QVERIFY(saved["chosen"] == row(2)["turns"] && saved["rejected"] == row(1)["turns"]);
        QVERIFY(app::read_judged(file).identities.contains(pair.identity()));
    }
};

REINS_TEST_SUITE(ConversationTest)
#include "conversation_test.moc"
