// The paged sample table and its line to the real sample service.
#include <QAbstractItemModelTester>
#include <QProcess>
#include <QTest>
#include <cmath>

#include "app/samples/sample_table.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class SampleTableTest : public QObject {
    Q_OBJECT

    struct Served {
        PrivateHome home;
        WrittenRun run{"served", RunState::Running};
        SampleService service{{}, run.path()};
        SampleTable table{service};
        QAbstractItemModelTester tester{&table};

        QString response(int row) const { return table.index(row, SampleTable::Response).data().toString(); }

        QString responses() const {
            QString all;
            for (int row = 0; row < table.rowCount(); ++row) all += response(row);
            return all;
        }

        // Of the process that this test started for this run.
        qint64 service_pid() const {
            for (const QProcess* process : QCoreApplication::instance()->findChildren<QProcess*>()) {
                if (process->arguments().contains(run.path()) && process->processId() > 0)
                    return process->processId();
            }
            return 0;
        }
    };

private slots:
    void unscored_samples_sort_last_in_either_order() {
        Served served;
        served.run.add({.response = "a", .reward = 1});
        served.run.add({.response = "-"});
        served.run.add({.response = "b", .reward = 3});
        served.run.add({.response = "?", .reward = NAN});
        served.run.add({.response = "c", .reward = -2});
        served.table.sort(SampleTable::Reward, Qt::DescendingOrder);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "bac-?", kPatienceMs);
        served.table.sort(SampleTable::Reward, Qt::AscendingOrder);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "cab-?", kPatienceMs);
    }

    void the_filter_also_holds_for_samples_that_arrive_later() {
        Served served;
        served.run.add({.step = 1, .response = "Good"});
        served.run.add({.step = 1, .response = "bad"});
        served.table.set_filter({.text = "good", .is_eval = false});
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "Good", kPatienceMs);
        served.run.add({.step = 2, .split = "eval", .response = "good"});
        served.run.add({.step = 2, .prompt = "good", .response = "!"});
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "!Good", kPatienceMs);
        served.table.set_filter({.step = {1, 1}});
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "Goodbad", kPatienceMs);
    }

    void a_selected_sample_stays_selected_as_others_arrive_and_the_order_changes() {
        Served served;
        served.run.add_sample(1, "a", 4);
        served.run.add_sample(1, "b", 2);
        served.table.sort(SampleTable::Reward, Qt::DescendingOrder);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "ab", kPatienceMs);
        served.table.select(1);
        const QPersistentModelIndex selected = served.table.index(1, SampleTable::Response);
        for (const auto& [response, reward] : {std::pair{"c", 5}, {"d", 3}, {"e", 1}})
            served.run.add_sample(2, response, reward);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "cadbe", kPatienceMs);
        QCOMPARE(selected.data().toString(), "b");
        served.table.sort(SampleTable::Reward, Qt::AscendingOrder);
        QTRY_COMPARE_WITH_TIMEOUT(served.table.selected_row(), 1, kPatienceMs);
        QCOMPARE(served.table.selected()->response, "b");
        served.table.set_filter({.step = {2, 2}});
        QTRY_VERIFY_WITH_TIMEOUT(served.table.selected() == nullptr, kPatienceMs);
    }

    void any_row_is_fetched_and_far_ones_are_let_go() {
        Served served;
        const int count = kMaxCachedRows + 500;
        for (int i = 0; i < count; ++i) served.run.add_sample(i + 1, std::to_string(i), 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.table.rowCount(), count, kPatienceMs);
        for (int row = 50; row < count; row += 100) {
            QVERIFY(QTest::qWaitFor([&] { return served.table.at(row) != nullptr; }, kPatienceMs));
            QCOMPARE(served.response(row), QString::number(count - 1 - row));
        }
        int held = 0;
        for (int row = 0; row < count; ++row) held += served.table.at(row) != nullptr ? 1 : 0;
        QCOMPARE(held, kMaxCachedRows);
    }

    void a_held_table_fetches_rows_of_the_run_as_it_was() {
        Served served;
        for (int i = 0; i < 300; ++i) served.run.add_sample(i + 1, std::to_string(i), 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.table.rowCount(), 300, kPatienceMs);
        served.table.set_frozen(true);
        served.run.add_sample(301, "new", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.service.summary().samples, 301, kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(served.response(299), "0", kPatienceMs);
        served.table.set_frozen(false);
        QTRY_COMPARE_WITH_TIMEOUT(served.response(0), "new", kPatienceMs);
    }

    void samples_that_a_resume_takes_back_leave_the_table() {
        Served served;
        served.run.add_sample(1, "kept", 0);
        const auto kept_bytes = fs::file_size(served.run.folder.stream(Stream::Samples));
        served.run.add_sample(2, "old", 0);
        served.run.add_sample(2, "old", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "oldoldkept", kPatienceMs);
        fs::resize_file(served.run.folder.stream(Stream::Samples), kept_bytes);
        served.run.add_sample(2, "new", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "newkept", kPatienceMs);
    }

    void a_service_that_dies_is_replaced_and_gets_the_open_question() {
        Served served;
        served.run.add_sample(1, "a", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "a", kPatienceMs);
        const auto pid = static_cast<pid_t>(served.service_pid());
        QVERIFY(pid > 0);
        ::kill(pid, SIGKILL);
        QString outcome;
        served.service.query(
            this, {{"ask", "page"}, {"wait", true}},
            [&](const Json& reply) { outcome = reply.at("total").dump().c_str(); },
            [&](const QString& why) { outcome = why; });
        QTRY_COMPARE_WITH_TIMEOUT(outcome, "1", kPatienceMs);
        served.run.add_sample(2, "b", 0);
        QTRY_COMPARE_WITH_TIMEOUT(served.responses(), "ba", kPatienceMs);
    }

    void a_service_that_cannot_start_says_why_and_recovers() {
        const PrivateHome home;
        SampleService service({}, QString::fromStdString(runs_folder() / "late"));
        const SampleTable table(service);
        QTRY_VERIFY_WITH_TIMEOUT(table.failure().contains("late"), kPatienceMs);
        QCOMPARE(service.failure(), table.failure());
        const WrittenRun run("late");
        run.add_sample(1, "a", 0);
        service.retry();
        QTRY_COMPARE_WITH_TIMEOUT(table.rowCount(), 1, kPatienceMs);
        QVERIFY(service.failure().isEmpty() && table.failure().isEmpty());
    }

    void a_range_is_read_as_people_type_it() {
        const auto read = [](const QString& text, bool is_signed) {
            const std::optional<Bounds> bounds = parse_bounds(text, is_signed);
            if (bounds && parse_bounds(bounds_text(*bounds, is_signed), is_signed) != bounds)
                return QString("lossy");
            return bounds ? describe_bounds(*bounds) : QString("refused");
        };
        for (const auto& [text, words] : {std::pair{"", ""},
                                          {"12", "12"},
                                          {"10-20", "10 to 20"},
                                          {"10 to 20", "10 to 20"},
                                          {"10:", "≥ 10"},
                                          {"-20", "≤ 20"},
                                          {">= 3", "≥ 3"},
                                          {"20-10", "refused"},
                                          {"1.5", "refused"},
                                          {"x", "refused"},
                                          {"99999999999999999999", "refused"}})
            QCOMPARE(read(text, false), words);
        for (const auto& [text, words] : {std::pair{"-2", "−2"},
                                          {"-2..-1", "−2 to −1"},
                                          {"1-2", "1 to 2"},
                                          {"<= -0.5", "≤ −0.5"},
                                          {"1e-3..", "≥ 0.001"},
                                          {"..5", "≤ 5"},
                                          {"nan", "refused"}})
            QCOMPARE(read(text, true), words);
    }
};

std::unique_ptr<QObject> sample_table_suite() {
    return std::make_unique<SampleTableTest>();
}

#include "sample_table_test.moc"
