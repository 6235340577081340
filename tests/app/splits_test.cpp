// Samples' columns and passes, and the curves that are split by them.
#include <QTest>

#include "app/record_parsing.h"
#include "app/sample_splits.h"
#include "app/sample_table.h"
#include "app/wording.h"
#include "tests/app/private_home.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class SplitsTest : public QObject {
    Q_OBJECT

    // By way of their lines in the file.
    static std::vector<Sample> read(const std::vector<SampleRecord>& records) {
        RecordBatch batch;
        for (const SampleRecord& record : records)
            add_record(batch, Stream::Samples, parse_without_tokens(to_line(to_json(record))));
        return batch.samples;
    }

    static SampleRecord drawn(int step, const char* control, std::optional<double> reward) {
        return {.step = step, .split = "train", .columns = {{"control", control}}, .reward = reward};
    }

    static QString refusal(const SampleSplits& splits, const QString& name) {
        const auto found = std::ranges::find(splits.columns(), name, &SplitColumn::name);
        return found != splits.columns().end() ? found->refusal : "not listed";
    }

private slots:
    void each_value_gets_the_mean_of_its_scored_samples_however_they_arrive() {
        SampleSplits splits;
        splits.reset({{"control", {"up", "down"}}});
        splits.add(read({drawn(1, "down", -1), drawn(1, "up", 1), drawn(1, "up", 2)}));
        SampleRecord held_out = drawn(1, "up", 50);
        held_out.split = "eval";
        splits.add(read({drawn(1, "up", 6), drawn(1, "up", std::nullopt), held_out, drawn(2, "down", -4)}));
        QCOMPARE(splits.values(), QStringList({"up", "down"}));
        QCOMPARE(splits.series("up", "reward/mean").values, QList<double>({3}));
        QCOMPARE(splits.series("up", "eval/reward/mean").values, QList<double>({50}));
        QCOMPARE(splits.series("down", "reward/mean").steps, QList<double>({1, 2}));
        QCOMPARE(splits.series("down", "reward/mean").values, QList<double>({-1, -4}));
        QVERIFY(!splits.splits("loss/total"));
    }

    void named_rewards_their_fields_kl_and_length_are_split_too() {
        SampleRecord record = drawn(1, "up", 1);
        record.columns["math/parsed"] = true;
        record.rewards = {{"math", 0.5}, {"judge", std::nullopt}};
        record.kl = 7;
        record.tokens = {{"prompt_ids", {1, 2, 3, 4, 5}}, {"ids", {6, 7, 8}}, {"logprob", {0, 0, 0}}};
        SampleSplits splits;
        splits.add(read({record, drawn(1, "down", 0), SampleRecord{.step = 1}}));
        QCOMPARE(splits.column(), "");
        splits.choose("control");
        for (const auto& [metric, mean] : {std::pair{"reward/math", 0.5},
                                           {"reward/math/parsed", 1},
                                           {"kl/sequence", 7},
                                           {"response/length", 3}}) {
            QCOMPARE(splits.series("up", metric).values, QList<double>({mean}));
        }
        QVERIFY(!splits.splits("reward/judge"));
        QCOMPARE(splits.samples_without_value(), 1);
    }

    void a_sample_from_the_socket_has_its_length() {
        const Json record = to_json(SampleRecord{.tokens = {{"ids", {6, 7}}}});
        const Json message = parse_without_tokens(to_line({{"type", "record"}, {"record", record}}));
        RecordBatch batch;
        QVERIFY(add_record(batch, Stream::Samples, message.at("record")));
        QCOMPARE(batch.samples.at(0).length, 2);
    }

    void a_column_that_cannot_split_says_why_and_stops_splitting() {
        SampleSplits splits;
        splits.choose("level");
        const auto add = [&](int level) {
            splits.add(
                read({{.columns = {{"level", level}, {"source", "x"}, {"tags", Json::array({level})}}}}));
        };
        for (int level = 12; level > 0; --level) add(level);
        QCOMPARE(splits.values().join(' '), "1 2 3 4 5 6 7 8 9 10 11 12");
        QCOMPARE(refusal(splits, "source"), "only one value");
        QCOMPARE(refusal(splits, "tags"), "holds lists or objects");
        add(13);
        QCOMPARE(refusal(splits, "level"), "more than 12 values");
        QVERIFY(splits.column().isEmpty() && splits.values().isEmpty());
    }

    void two_passes_find_each_other_and_split_by_pass() {
        const std::vector<Sample> samples =
            read({{.id = "train-2-2",
                   .step = 2,
                   .columns = {{"second_prompt", "c"}, {"second_response", "d"}},
                   .kl = 1},
                  {.id = "train-2-2-2",
                   .step = 2,
                   .pass = 1,
                   .columns = {{"first_prompt", "a"}, {"first_response", "b"}},
                   .reward = -3,
                   .kl = 2}});
        SampleSplits splits;
        splits.add(samples);
        splits.choose("pass");
        QCOMPARE(splits.series("second", "kl/sequence").values, QList<double>({2}));
        QCOMPARE(refusal(splits, "first_response"), "not listed");
        SampleTable table;
        table.append(samples);
        QCOMPARE(table.other_pass(samples[0])->id, "train-2-2-2");
        QCOMPARE(table.other_pass(samples[1])->id, "train-2-2");
        QCOMPARE(table.extremes(2).best->id, "train-2-2-2");
        QCOMPARE(table.extremes(2).worst->id, "train-2-2-2");
    }

    void a_chat_is_listed_by_its_last_user_message() {
        const Json columns = Json::parse(R"({"prompt_messages": [
            {"role": "user", "content": "Hello"}, {"role": "assistant", "content": null},
            {"role": "user", "content": [{"type": "text", "text": "2 + 2?"}]}]})");
        SampleTable table;
        table.append(read({{.columns = columns, .prompt = "<|im_start|>user"},
                           {.columns = {{kChatColumn, Json::array({1, "odd"})}}, .prompt = "plain"}}));
        QTRY_COMPARE_WITH_TIMEOUT(table.rowCount(), 2, kPatienceMs);
        QCOMPARE(table.index(0, SampleTable::Prompt).data(), "2 + 2?");
        QCOMPARE(table.index(1, SampleTable::Prompt).data(), "plain");
    }

    void a_traceback_in_brief_keeps_the_cause_and_drops_the_frames() {
        QCOMPARE(in_brief("The reward failed.\nTraceback (most recent call last):\n  File \"r.py\"\n    f()\n"
                          "KeyError: 'x'\n"),
                 "The reward failed.\nKeyError: 'x'");
        QCOMPARE(in_brief("Rank 1 was killed."), "Rank 1 was killed.");
    }
};

std::unique_ptr<QObject> splits_suite() {
    return std::make_unique<SplitsTest>();
}

#include "splits_test.moc"
