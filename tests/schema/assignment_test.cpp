// `--set KEY=VALUE`.

#include "schema/config/assignment.h"
#include "tests/refusal.h"
#include "tests/schema/minimal_config.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class AssignmentTest : public QObject {
    Q_OBJECT

private slots:
    void a_value_is_json_or_else_a_string_and_replaces_the_old_value() {
        const Json document = minimal_config(
            {"name=my run", "optimizer.lr=1e-3", "policy={\"model\":\"c/d\"}", "rewards[0].weight=2"});
        QVERIFY(document["name"] == Json("my run"));
        QVERIFY(document["optimizer"]["lr"] == Json(0.001));
        QCOMPARE(document["policy"].dump(), R"({"model":"c/d"})");
        QVERIFY(document["rewards"][0]["weight"] == Json(2));
        QVERIFY(minimal_config({"data.eval=e.txt"})["data"]["eval"] ==
                Json((fs::current_path() / "e.txt").string()));
        VERIFY_REFUSED(minimal_config({"rewards.5.weight=1"}), "not a valid index for a list of 1");
        QCOMPARE(minimal_config({"name=123"})["name"].dump(), "\"123\"");
        QCOMPARE(minimal_config({"optimizer.lr=.5"})["optimizer"]["lr"].dump(), "0.5");
        VERIFY_REFUSED(minimal_config({"steps"}), "KEY=VALUE");
    }

    void a_swept_list_that_nests_too_deeply_is_not_a_list() {
        const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
        QVERIFY(parse_swept_list(nested(3)).has_value());
        QVERIFY(!parse_swept_list(nested(100000)).has_value());
    }
};

REINS_TEST_SUITE(AssignmentTest)
#include "assignment_test.moc"
