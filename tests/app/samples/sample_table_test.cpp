// The paged table of samples.
#include <QPersistentModelIndex>
#include <cmath>

#include "app/run/attached_run.h"
#include "app/samples/sample_table.h"
#include "tests/app/private_home.h"
#include "tests/app/samples/served_samples.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class SampleTableTest : public QObject {
    Q_OBJECT

private slots:
    void unscored_samples_sort_last_in_either_order() {
        ServedSamples served;
        served.run.add({.response = "a", .reward = 1});
        served.run.add({.response = "-"});
        served.run.add({.response = "b", .reward = 3});
        served.run.add({.response = "?", .reward = NAN});
        served.run.add({.response = "c", .reward = -2});
        served.table.sort(SampleTable::Reward, Qt::DescendingOrder);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "bac-?", kTimeoutMs);
        served.table.sort(SampleTable::Reward, Qt::AscendingOrder);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "cab-?", kTimeoutMs);
    }

    void the_filter_also_applies_to_samples_that_arrive_later() {
        ServedSamples served;
        served.run.add({.step = 1, .response = "Good"});
        served.run.add({.step = 1, .response = "bad"});
        served.table.set_filter({.text = "good", .is_eval = false});
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "Good", kTimeoutMs);
        served.run.add({.step = 2, .split = "eval", .response = "good"});
        served.run.add({.step = 2, .prompt = "good", .response = "!"});
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "!Good", kTimeoutMs);
        served.table.set_filter({.step = {1, 1}});
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "Goodbad", kTimeoutMs);
    }

    void a_selected_sample_stays_selected_as_others_arrive_and_the_order_changes() {
        ServedSamples served;
        served.run.add_sample(1, "a", 4);
        served.run.add_sample(1, "b", 2);
        served.table.sort(SampleTable::Reward, Qt::DescendingOrder);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "ab", kTimeoutMs);
        served.table.select(1);
        const QPersistentModelIndex selected = served.table.index(1, SampleTable::Response);
        for (const auto& [response, reward] : {std::pair{"c", 5}, {"d", 3}, {"e", 1}})
            served.run.add_sample(2, response, reward);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "cadbe", kTimeoutMs);
        QCOMPARE(selected.data().toString(), "b");
        served.table.sort(SampleTable::Reward, Qt::AscendingOrder);
        QTRY_COMPARE_WITH_TIMEOUT(served.table.selected_row(), 1, kTimeoutMs);
        QCOMPARE(served.table.selected()->response, "b");
        served.table.set_filter({.step = {2, 2}});
        QTRY_VERIFY_WITH_TIMEOUT(served.table.selected() == nullptr, kTimeoutMs);
    }

    void any_row_is_fetched_and_distant_rows_are_evicted() {
        ServedSamples served;
        const int count = kMaxCachedRows + 500;
        for (int i = 0; i < count; ++i) served.run.add_sample(i + 1, std::to_string(i), 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.table.rowCount(), count, kTimeoutMs);
        for (int row = 50; row < count; row += 100) {
            QVERIFY(QTest::qWaitFor([&] { return served.table.at(row) != nullptr; }, kTimeoutMs));
            QCOMPARE(served.response(row), QString::number(count - 1 - row));
        }
        int cached = 0;
        for (int row = 0; row < count; ++row) cached += served.table.at(row) != nullptr ? 1 : 0;
        QCOMPARE(cached, kMaxCachedRows);
    }

    void a_frozen_table_fetches_rows_of_the_run_as_it_was() {
        ServedSamples served;
        for (int i = 0; i < 300; ++i) served.run.add_sample(i + 1, std::to_string(i), 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.table.rowCount(), 300, kTimeoutMs);
        served.table.set_frozen(true);
        served.run.add_sample(301, "new", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.service.summary().samples, 301, kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(served.response(299), "0", kTimeoutMs);
        served.table.set_frozen(false);
        QTRY_COMPARE_WITH_TIMEOUT(served.response(0), "new", kTimeoutMs);
    }

    void samples_that_a_resume_rolls_back_leave_the_table() {
        ServedSamples served;
        served.run.add_sample(1, "kept", 0);
        const auto kept_bytes = fs::file_size(served.run.folder.stream(Stream::Samples));
        served.run.add_sample(2, "old", 0);
        served.run.add_sample(2, "old", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "oldoldkept", kTimeoutMs);
        fs::resize_file(served.run.folder.stream(Stream::Samples), kept_bytes);
        served.run.add_sample(2, "new", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "newkept", kTimeoutMs);
    }

    void a_chat_is_listed_by_its_last_user_message() {
        const PrivateHome home;
        const WrittenRun written("chats");
        const Json columns = Json::parse(R"({"prompt_messages": [
            {"role": "user", "content": "Hello"}, {"role": "assistant", "content": null},
            {"role": "user", "content": [{"type": "text", "text": "2 + 2?"}]}]})");
        written.add({.columns = columns, .prompt = "<|im_start|>user"});
        written.add({.columns = {{kChatColumn, Json::array({1, "odd"})}}, .prompt = "plain"});
        AttachedRun run(written.path());
        QTRY_COMPARE_WITH_TIMEOUT(run.samples().rowCount(), 2, kTimeoutMs);
        QCOMPARE(run.samples().index(0, SampleTable::Prompt).data(), "2 + 2?");
        QCOMPARE(run.samples().index(1, SampleTable::Prompt).data(), "plain");
    }
};

REINS_TEST_SUITE(SampleTableTest)
#include "sample_table_test.moc"
