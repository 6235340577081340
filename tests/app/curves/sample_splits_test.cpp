// Curves split by a column of the samples.
#include <QSignalSpy>
#include <algorithm>
#include <optional>

#include "app/run/attached_run.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class SampleSplitsTest : public QObject {
    Q_OBJECT

    static SampleRecord drawn(int step, const char* control, std::optional<double> reward) {
        return {.step = step, .split = "train", .columns = {{"control", control}}, .reward = reward};
    }

    static QString refusal(const SampleSplits& splits, const QString& name) {
        const auto found = std::ranges::find(splits.columns(), name, &SplitColumn::name);
        return found != splits.columns().end() ? found->unusable_reason : "not listed";
    }

private slots:
    void each_value_gets_the_mean_of_its_scored_samples_however_they_arrive() {
        const PrivateHome home;
        const WrittenRun written("drawn", RunState::Running);
        write_file_atomically(written.folder.config(), R"({"data": {"draw": {"control": ["up", "down"]}}})");
        for (const SampleRecord& record : {drawn(1, "down", -1), drawn(1, "up", 1), drawn(1, "up", 2)})
            written.add(record);
        AttachedRun run(written.path());
        const SampleSplits& splits = run.splits();
        QTRY_COMPARE_WITH_TIMEOUT(splits.series("up", "reward/mean").values, QList<double>({1.5}),
                                  kTimeoutMs);
        const QSignalSpy redrawn(&splits, &SampleSplits::changed);
        SampleRecord eval_sample = drawn(1, "up", 50);
        eval_sample.split = "eval";
        for (const SampleRecord& record :
             {drawn(1, "up", 6), drawn(1, "up", std::nullopt), eval_sample, drawn(2, "down", -4)})
            written.add(record);
        QTRY_COMPARE_WITH_TIMEOUT(splits.series("down", "reward/mean").steps, QList<double>({1, 2}),
                                  kTimeoutMs);
        QCOMPARE(splits.values(), QStringList({"up", "down"}));
        QCOMPARE(splits.series("up", "reward/mean").values, QList<double>({3}));
        QCOMPARE(splits.series("up", "eval/reward/mean").values, QList<double>({50}));
        QCOMPARE(splits.series("down", "reward/mean").values, QList<double>({-1, -4}));
        QVERIFY(!splits.splits("loss/total"));
        QCOMPARE(redrawn.size(), 0);
    }

    void named_rewards_their_fields_kl_and_length_are_split_too() {
        const PrivateHome home;
        const WrittenRun written("fields");
        SampleRecord record = drawn(1, "up", 1);
        record.columns["math/parsed"] = true;
        record.rewards = {{"math", 0.5}, {"judge", std::nullopt}};
        record.kl = 7;
        record.tokens = TokenLists{.ids = {6, 7, 8}, .logprob = {0, 0, 0}, .prompt_ids = {1, 2, 3, 4, 5}};
        for (const SampleRecord& each : {record, drawn(1, "down", 0), SampleRecord{.step = 1}})
            written.add(each);
        AttachedRun run(written.path());
        SampleSplits& splits = run.splits();
        QTRY_COMPARE_WITH_TIMEOUT(refusal(splits, "control"), "", kTimeoutMs);
        QCOMPARE(splits.column(), "");
        splits.choose("control");
        QTRY_COMPARE_WITH_TIMEOUT(splits.column(), "control", kTimeoutMs);
        for (const auto& [metric, mean] : {std::pair{"reward/math", 0.5},
                                           {"reward/math/parsed", 1},
                                           {"kl/sequence", 7},
                                           {"response/length", 3}}) {
            QCOMPARE(splits.series("up", metric).values, QList<double>({mean}));
        }
        QVERIFY(!splits.splits("reward/judge"));
        QCOMPARE(splits.samples_without_value(), 1);
    }

    void a_column_that_cannot_split_says_why_and_stops_splitting() {
        const PrivateHome home;
        const WrittenRun written("levels", RunState::Running);
        const auto add = [&](int level) {
            written.add({.columns = {{"level", level}, {"source", "x"}, {"tags", Json::array({level})}}});
        };
        for (int level = 12; level > 0; --level) add(level);
        AttachedRun run(written.path());
        SampleSplits& splits = run.splits();
        splits.choose("level");
        QTRY_COMPARE_WITH_TIMEOUT(splits.values().join(' '), "1 2 3 4 5 6 7 8 9 10 11 12", kTimeoutMs);
        QCOMPARE(refusal(splits, "source"), "only one value");
        QCOMPARE(refusal(splits, "tags"), "holds lists or objects");
        add(13);
        QTRY_COMPARE_WITH_TIMEOUT(refusal(splits, "level"), "more than 12 values", kTimeoutMs);
        QVERIFY(splits.column().isEmpty() && splits.values().isEmpty());
    }

    void two_passes_split_by_pass() {
        const PrivateHome home;
        const WrittenRun written("passes");
        written.add({.id = "train-2-2",
                     .step = 2,
                     .columns = {{"second_prompt", "c"}, {"second_response", "d"}},
                     .kl = 1});
        written.add({.id = "train-2-2-2",
                     .step = 2,
                     .pass = 1,
                     .columns = {{"first_prompt", "a"}, {"first_response", "b"}},
                     .reward = -3,
                     .kl = 2});
        AttachedRun run(written.path());
        run.splits().choose("pass");
        QTRY_COMPARE_WITH_TIMEOUT(run.splits().series("second", "kl/sequence").values, QList<double>({2}),
                                  kTimeoutMs);
        QCOMPARE(refusal(run.splits(), "first_response"), "not listed");
    }
};

REINS_TEST_SUITE(SampleSplitsTest)
#include "sample_splits_test.moc"
