// --sweep expands its lists into one configuration for each combination, or reports all of their problems.
#include "control/queue/sweep.h"

#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;

class SweepTest : public QObject {
    Q_OBJECT

    static std::vector<SweptRun> expand(const std::vector<std::string>& sweeps) {
        return expand_sweeps({{"name", "s"}, {"steps", 1}}, sweeps, {"steps=1"});
    }

private slots:
    void the_last_list_changes_fastest_and_each_name_has_its_values() {
        const std::vector<SweptRun> runs =
            expand({"devices.sharding=[none, full]", R"(generation.stop_strings=[["a"],["a","b"]])"});
        std::string names;
        for (const SweptRun& run : runs) names += run.config.at("name").get<std::string>() + " ";
        QCOMPARE(names, std::string("s-sharding=none-stop_strings=[a] s-sharding=none-stop_strings=[a,b] "
                                    "s-sharding=full-stop_strings=[a] s-sharding=full-stop_strings=[a,b] "));
        QVERIFY(runs.back().config.at("devices").at("sharding") == Json("full"));
        QVERIFY(runs.back().config.at("generation").at("stop_strings") == Json::array({"a", "b"}));
    }

    void a_files_lists_come_first_and_a_flag_replaces_one_of_them() {
        const Json file = Json::parse(R"({"name": "s", "seed": [1, 2], "optimizer": {"lr": [0.1, 0.2, 0.3]},
            "policy": {"model": ["/models/small", "/models/large"]}, "data": {"train": ["/a", "/b"]}})");
        const std::vector<SweptRun> runs = expand_sweeps(file, {"optimizer.lr=[0.5]"}, {});
        QCOMPARE(runs.size(), size_t{4});
        QCOMPARE(runs[1].config.at("name").get<std::string>(), std::string("s-seed=1-model=large-lr=0.5"));
        QCOMPARE(runs[1].sweep, std::string("s: seed × model × lr"));
        QVERIFY(runs[1].config.at("data") == file.at("data"));
    }

    void a_list_setting_needs_a_list_of_lists() {
        for (const char* text : {"is a list itself", "[[A],[A,B]]"})
            VERIFY_REFUSED(expand({"devices.ids=[0,1]"}), text);
    }

    void all_malformed_lists_are_reported_at_once() {
        for (const char* text : {"KEY=[V1,V2]", "no values", "1 twice"})
            VERIFY_REFUSED(expand({"seed=3", "optimizer.lr=[]", "eval.every=[1,1]"}), text);
    }

    void a_setting_cannot_be_both_set_and_swept() {
        VERIFY_REFUSED(expand({"steps=[1,2]"}), "another --set or --sweep");
    }

    void a_sweep_has_at_most_100_runs() {
        const std::string ten = "eval.every=[0,1,2,3,4,5,6,7,8,9]";
        QCOMPARE(expand({"seed=[0,1,2,3,4,5,6,7,8,9]", ten}).size(), size_t{100});
        for (const char* text : {"11 × 10 = 110 runs", "may have 100"})
            VERIFY_REFUSED(expand({"seed=[0,1,2,3,4,5,6,7,8,9,10]", ten}), text);
    }
};

REINS_TEST_SUITE(SweepTest)
#include "sweep_test.moc"
