// Finished runs that a new run can build on.
#include <optional>

#include "app/editor/finished_runs.h"
#include "base/problem.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class FinishedRunsTest : public QObject {
    Q_OBJECT

private slots:
    void each_setting_is_offered_the_finished_runs_that_fit_it() {
        const PrivateHome home;
        WrittenRun("tuned", RunState::Finished, 5).describe("sft");
        WrittenRun("whole", RunState::Finished, 4).describe("reward_model");
        WrittenRun("adapter", RunState::Finished, 3).describe("reward_model", Json::object());
        WrittenRun("bert", RunState::Finished, 2)
            .describe("reward_model", Json::object(), "classifier.weight");
        WrittenRun("stopped", RunState::Stopped).describe("sft");
        const WrittenRun damaged("damaged");
        for (const auto& [key, expected] : {std::pair{"policy.model", "tuned"},
                                            {"rewards[].model", "whole adapter bert"},
                                            {"rewards[].path", "adapter"},
                                            {"algorithm.critic.model", "tuned whole adapter"}}) {
            std::optional<QStringList> names;
            QObject caller;
            request_finished_runs({}, &caller, *find_setting(key), [&](const std::vector<FinishedRun>& runs) {
                names.emplace();
                for (const FinishedRun& run : runs) *names << QString::fromStdString(run.name());
            });
            QTRY_VERIFY_WITH_TIMEOUT(names.has_value(), kTimeoutMs);
            QCOMPARE(names->join(' '), expected);
        }
    }

    void a_follow_up_lacks_only_what_the_run_cannot_know() {
        for (const char* algorithm : {"sft", "reward_model"}) {
            for (const FollowUp& next : follow_ups({"/runs/a", algorithm, "base", true}, Json::object())) {
                QVERIFY(next.document.dump().find("/runs/a") != std::string::npos);
                for (const Problem& problem : resolve_config(next.document).problems)
                    QVERIFY2(problem.message.starts_with("This setting is missing"), problem.key.c_str());
            }
        }
    }
};

REINS_TEST_SUITE(FinishedRunsTest)
#include "finished_runs_test.moc"
