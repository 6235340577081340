// Blind A/B labeling.
#include <fcntl.h>
#include <QLabel>
#include <QRegularExpression>
#include <map>
#include <set>

#include "app/widgets/formatting.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/inspect/inspect_driver.h"
#include "tests/ui/inspect/trained_run.h"

using namespace reins;
using namespace reins::test;

class BlindWindowTest : public QObject, private TrainedRun {
    Q_OBJECT

private slots:
    void initTestCase() { QCOMPARE(train_real_run(), ""); }

    void reward_model_and_dpo_train_on_blind_choices_as_they_were_saved() {
        const fs::path file = data_folder() / "preferences" / "real.jsonl";
        DrivenWindow window(app::qt(real_));
        QWidget* blind = inspect(window, "Ctrl+B", "Blind A/B");
        QVERIFY(blind);
        const auto pair = [&] {
            return QStringList{text_in(window, "Response A"), text_in(window, "Response B")};
        };
        const auto answer = [&](Qt::Key key, const QString& saved) {
            if (!QTest::qWaitFor([&] { return window.visible("Response A") != nullptr; }, kTimeoutMs))
                return QStringList();
            const QStringList shown = pair();
            QTest::keyClick(blind, key);
            return QTest::qWaitFor([&] { return window.shows_text(saved); }, kTimeoutMs) ? shown
                                                                                         : QStringList();
        };
        const QStringList first = answer(Qt::Key_Left, "1 preference and 0 ties");
        QCOMPARE(rows_in(file).size(), 1);
        const QStringList second = answer(Qt::Key_A, "2 preferences and 0 ties");
        answer(Qt::Key_U, "1 preference and 0 ties");
        QCOMPARE(rows_in(file).size(), 1);
        QCOMPARE(answer(Qt::Key_Right, "2 preferences and 0 ties"), second);
        const QStringList tied = answer(Qt::Key_T, "2 preferences and 1 tie");
        QStringList skipped = answer(Qt::Key_S, "No pair is left");
        QCOMPARE(app::qt(rows_in(file.parent_path() / "real.ties.jsonl").at(0)["first"][0]["content"]),
                 tied.at(0));

        // A new session shows only the skipped pair.
        blind->close();
        AWAIT(window.findChild<QWidget*>("Blind A/B") == nullptr);
        QVERIFY(blind = inspect(window, "Ctrl+B", "Blind A/B"));
        QStringList again = answer(Qt::Key_S, "No pair is left");
        skipped.sort();
        again.sort();
        QCOMPARE(again, skipped);

        std::map<std::string, std::string> prompt_of;
        for (const Json& sample : rows_in(real_ / "samples.jsonl"))
            prompt_of[sample["response"]] = sample["prompt"];
        for (const std::string algorithm : {"dpo", "reward_model"}) {
            QCOMPARE(train(algorithm, {{"steps", 1},
                                       {"algorithm", {{"name", algorithm}}},
                                       {"data", {{"train", file.string()}, {"shuffle", false}}},
                                       {"batch", {{"prompts", 2}}}}),
                     "");
            QStringList trained;
            for (const Json& sample : rows_in(runs_folder() / algorithm / "samples.jsonl")) {
                trained << app::qt(sample["columns"]["preference"]) + ' ' + app::qt(sample["response"]);
                QCOMPARE(sample["columns"]["prompt_messages"].size(), 2);
                if (algorithm == "dpo")
                    QCOMPARE(app::qt(sample["prompt"]), app::qt(prompt_of.at(sample["response"])));
            }
            QCOMPARE(trained, QStringList({"chosen " + first.at(0), "rejected " + first.at(1),
                                           "chosen " + second.at(1), "rejected " + second.at(0)}));
        }
    }

    void the_result_so_far_hides_the_pair_and_includes_earlier_sessions() {
        const WrittenRun run("steps");
        for (int row = 0; row < 3; ++row) {
            add_eval_sample(run, 0, row, "P" + std::to_string(row), "early", 0);
            add_eval_sample(run, 5, row, "P" + std::to_string(row), "late", 0);
        }
        DrivenWindow window(run.path());
        QWidget* blind = inspect(window, "Ctrl+B", "Blind A/B");
        QVERIFY(blind);
        AWAIT(window.visible("Response A"));
        QTest::keyClick(blind, Qt::Key_T);
        AWAIT(window.shows_text("1 tie saved"));
        blind->close();
        AWAIT(window.findChild<QWidget*>("Blind A/B") == nullptr);
        QVERIFY(blind = inspect(window, "Ctrl+B", "Blind A/B"));
        AWAIT(window.visible("Response A"));
        QTest::keyClick(blind, text_in(window, "Response A") == "early" ? Qt::Key_A : Qt::Key_B);
        AWAIT(window.shows_text("1 preference and 1 tie") && window.visible("Response A"));

        const QString prompt = text_in(window, "Compared prompt");
        QTest::keyClick(blind, Qt::Key_R);
        QCOMPARE(window.visible<QLabel>("win rate")->text(), "25%");
        QVERIFY(!window.visible("Response A") && !window.click("a is better") && !window.click("undo"));
        QTest::keyClick(blind, Qt::Key_R);
        QCOMPARE(text_in(window, "Compared prompt"), prompt);
        QVERIFY(!window.visible("win rate") && !window.click("undo"));
    }

    void two_runs_are_compared_blind_into_an_existing_file() {
        constexpr int prompts = 40;
        const WrittenRun ours("mine");
        const WrittenRun theirs("rival");
        for (int row = 0; row < prompts; ++row) {
            const std::string prompt = "Q" + std::to_string(row);
            add_eval_sample(ours, 0, row, prompt, "early", 0);
            add_eval_sample(ours, 777, row, prompt, "red", 555);
            add_eval_sample(theirs, 888, row, prompt, "blue", 666);
        }
        const fs::path file = home_->path("old.jsonl").toStdString();
        write_file_atomically(file, R"({"chosen": "no prompt", "rejected": "apart"})");
        DrivenWindow window(ours.path());
        QWidget* blind = inspect(window, "Ctrl+B", "Blind A/B");
        QVERIFY(blind);
        AWAIT(window.choose("pairs from", "This run against rival"));
        QVERIFY(window.type("preference file", app::qt(file) + '\n'));
        AWAIT(window.shows_text("old.jsonl, line 1: it is not a JSON object with"));

        const std::string old = R"({ "prompt": "Q7",  "chosen": "blue", "rejected": "red" })";
        write_file_atomically(file, old);
        QTest::keyClick(window.visible("preference file"), Qt::Key_Return);
        std::set<QString> left;
        for (int saved = 1; saved < prompts; ++saved) {
            AWAIT(window.shows_text(app::counted(saved, "preference")) && window.visible("Response A"));
            QVERIFY(text_in(window, "Compared prompt") != "Q7");
            for (const QLabel* label : blind->findChildren<QLabel*>())
                QVERIFY(!label->text().contains(QRegularExpression("777|888|555|666|mine|rival")));
            left.insert(text_in(window, "Response A"));
            QTest::keyClick(blind, text_in(window, "Response A") == "red" ? Qt::Key_A : Qt::Key_B);
        }
        AWAIT(window.shows_text("No pair is left"));
        QVERIFY(window.shows_text("mine against rival") && window.shows_text("Won 39, lost 0, tied 0"));
        QCOMPARE(window.visible<QLabel>("win rate interval")->text(), "95% interval: 91% to 100%");
        QCOMPARE(left, std::set<QString>({"blue", "red"}));
        QVERIFY(read_file(file).starts_with(old + '\n'));
        const std::vector<Json> rows = rows_in(file);
        QCOMPARE(rows.size(), prompts);
        for (size_t i = 1; i < rows.size(); ++i) {
            QVERIFY(rows[i]["chosen"] == Json("red") && rows[i]["rejected"] == Json("blue"));
            QVERIFY(rows[i]["chosen_source"]["step"] == 777 && rows[i]["rejected_source"]["step"] == 888);
        }

        // Undo spares a line that another window has added since.
        write_all(open_file(file, O_WRONLY | O_APPEND), old + '\n', file);
        QTest::keyClick(blind, Qt::Key_Z, Qt::ControlModifier);
        AWAIT(window.shows_text(app::counted(prompts - 1, "preference")));
        std::vector<Json> expected = rows;
        expected.back() = rows.front();
        QVERIFY(rows_in(file) == expected);

        fs::remove(file);
        fs::create_directory(file);
        QTest::keyClick(blind, Qt::Key_A);
        AWAIT(window.shows_text("The choice was not saved."));
        QCOMPARE(text_in(window, "Compared prompt"), app::qt(rows.back()["prompt"]));
    }
};

REINS_TEST_SUITE(BlindWindowTest)
#include "blind_window_test.moc"
