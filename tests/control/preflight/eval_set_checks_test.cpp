// Preflight checks each eval set under its own key, and counts the prompts that are also trained on.
#include "tests/control/preflight/preflight_report.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;

class EvalSetChecksTest : public QObject {
    Q_OBJECT

    TempFolder folder_;

    // Writes a file, and returns the flag that sets `key` to it.
    std::string file_flag(const std::string& key, const std::string& name, const std::string& content) const {
        return key + "=" + folder_.write(name, content).string();
    }

private slots:
    void a_problem_never_offers_to_change_the_training_settings() {
        const PreflightReport report = preflight_report(
            {file_flag("eval.sets.a.data", "a.txt", "zz\n"), "eval.sets.a.generation.min_new_tokens=99"});
        QVERIFY(!report.ok());
        QVERIFY(report.problem("eval.sets.a.generation.min_new_tokens").assignments.empty());
    }

    void a_set_cannot_size_the_kv_cache() {
        const PreflightReport report = preflight_report(
            {file_flag("eval.sets.a.data", "a.txt", "zz\n"), "eval.sets.a.generation.cache_tokens=999"});
        QCOMPARE(report.problem("eval.sets.a.generation.cache_tokens").level, Problem::Level::Error);
    }

    void eval_prompts_that_are_also_trained_on_are_counted() {
        const PreflightReport report =
            preflight_report({"data={}", file_flag("data.train", "train.txt", "one\ntwo\nthree\n"),
                              file_flag("data.eval", "mixed.txt", "four\nthree\none\n"),
                              file_flag("eval.sets.a", "apart.txt", "five\n"),
                              file_flag("eval.sets.b", "more.txt", "two\nsix\n"),
                              "eval.sets.c=" + (folder_ / "train.txt").string()});
        const std::set<std::string> overlapping = {"data.eval", "eval.sets.b.data", "eval.sets.c.data"};
        QVERIFY2(report.ok() && report.keys() == overlapping, report.text().c_str());
        const std::string message = report.problem("data.eval").message;
        QVERIFY2(message.find("2 of 3") != std::string::npos, message.c_str());
        QVERIFY2(message.find("\"three\"") != std::string::npos, message.c_str());
    }

    void an_offline_runs_set_is_compared_with_its_training_rows() {
        const auto row = [](const char* prompt, const char* completion) {
            return to_line(Json{{"prompt", prompt}, {"completion", completion}});
        };
        const PreflightReport report =
            preflight_report({R"(algorithm={"name": "sft"})", "rewards=[]", "batch={}", "data={}",
                              file_flag("data.train", "a.jsonl", row("x", "a") + row("y", "a")),
                              file_flag("eval.sets.b", "b.jsonl", row("y", "b") + row("z", "b"))});
        QVERIFY2(report.ok(), report.text().c_str());
        QVERIFY(report.problem("eval.sets.b.data").message.find("1 of 2") != std::string::npos);
    }
};

REINS_TEST_SUITE(EvalSetChecksTest)
#include "eval_set_checks_test.moc"
