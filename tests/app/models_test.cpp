// The tables, the series and the shared axis.
#include <QAbstractItemModelTester>
#include <QTest>
#include <cmath>

#include "app/curves/metric_history.h"
#include "app/curves/step_axis.h"
#include "app/editor/finished_runs.h"
#include "app/ranks/phase_history.h"
#include "app/window/startup_target.h"
#include "base/problem.h"
#include "schema/config/config_file.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class ModelsTest : public QObject {
    Q_OBJECT

private slots:
    void phases_are_gathered_once_each_and_within_a_bound() {
        PhaseHistory history;
        const auto tell = [&](std::vector<PhaseSpan> spans) {
            history.add({{.heartbeat = {.timeline = std::move(spans)}}});
        };
        tell({{"load", 100, 2}, {"generate", 102, 1}});
        tell({{"generate", 102, 4, 1}, {"update", 106, 4, 2}});
        tell({});
        QCOMPARE(history.spans(0).size(), 3U);
        QCOMPARE(history.end(), 110.0);
        QCOMPARE(history.start_of_last(2), 102.0);
        QCOMPARE(history.wait_fraction(0, 100, 110), 0.3);
        QCOMPARE(history.wait_fraction(0, 107, 109), 0.5);
        for (int i = 0; i < 3000; ++i) tell({{"update", 200.0 + i, 1}});
        QCOMPARE(history.spans(0).size(), kMaxSpansPerRank);
        QCOMPARE(history.end(), 3200.0);
    }

    void each_setting_is_offered_the_finished_runs_that_fit_it() {
        const PrivateHome home;
        WrittenRun("tuned", RunState::Finished, 5).describe("sft");
        WrittenRun("whole", RunState::Finished, 4).describe("reward_model");
        WrittenRun("adapter", RunState::Finished, 3).describe("reward_model", Json::object());
        WrittenRun("bert", RunState::Finished, 2)
            .describe("reward_model", Json::object(), "classifier.weight");
        WrittenRun("stopped", RunState::Stopped).describe("sft");
        const WrittenRun damaged("damaged");
        for (const auto& [key, wanted] : {std::pair{"policy.model", "tuned"},
                                          {"rewards[].model", "whole adapter bert"},
                                          {"rewards[].path", "adapter"},
                                          {"algorithm.critic.model", "tuned whole adapter"}}) {
            std::optional<QStringList> names;
            QObject caller;
            request_finished_runs({}, &caller, *find_setting(key), [&](const std::vector<FinishedRun>& runs) {
                names.emplace();
                for (const FinishedRun& run : runs) *names << run.name();
            });
            QTRY_VERIFY_WITH_TIMEOUT(names.has_value(), kPatienceMs);
            QCOMPARE(names->join(' '), wanted);
        }
    }

    void a_follow_up_lacks_only_what_the_run_cannot_know() {
        for (const char* algorithm : {"sft", "reward_model"}) {
            for (const FollowUp& next : follow_ups({"/runs/a", algorithm, "base", true})) {
                QVERIFY(next.document.dump().find("/runs/a") != std::string::npos);
                for (const Problem& problem : resolve_config(next.document).problems)
                    QVERIFY2(problem.message.starts_with("This setting is missing"), problem.key.c_str());
            }
        }
    }

    void smoothing_starts_at_the_first_value_and_survives_nan() {
        Smoother smoother(0.5);
        QCOMPARE(smoother.next(10), 10.0);
        QVERIFY(std::isnan(smoother.next(INFINITY)));
        QCOMPARE(smoother.next(4), 6.0);
    }

    void a_zoomed_axis_stays_put_until_it_follows_the_run_again() {
        StepAxis axis;
        axis.set_last_step(100);
        axis.zoom(0.5, 40);
        axis.set_last_step(200);
        QCOMPARE(axis.lower(), 20.0);
        QCOMPARE(axis.upper(), 70.0);
        axis.pin(500);
        QCOMPARE(axis.cursor(), 200);
        QCOMPARE(axis.lower(), 150.0);
        axis.follow_run();
        axis.set_last_step(201);
        QCOMPARE(axis.cursor(), 201);
        QCOMPARE(axis.lower(), 0.0);
    }

    void the_run_list_is_newest_first_and_notices_changes() {
        const PrivateHome home;
        WrittenRun older("a", RunState::Running, 1);
        const WrittenRun newer("b", RunState::Finished, 2);
        RunList list;
        const QAbstractItemModelTester tester(&list);
        QTRY_COMPARE_WITH_TIMEOUT(list.rowCount(), 2, kPatienceMs);
        QCOMPARE(list.index(0).data().toString(), "b");
        older.publish(RunState::Stopped);
        QTRY_COMPARE_WITH_TIMEOUT(list.at(1).status.state, RunState::Stopped, kPatienceMs);
    }

    void a_damaged_run_is_listed_as_failed_with_the_reason() {
        const PrivateHome home;
        write_file_atomically(WrittenRun("torn").folder.status(), "{");
        const Status status = list_runs().at(0).status;
        QCOMPARE(status.state, RunState::Failed);
        QVERIFY(status.diagnosis->text.find("status.json") != std::string::npos);
    }

    void with_no_argument_a_live_run_comes_before_a_newer_ended_one() {
        const PrivateHome home;
        QCOMPARE(choose_startup_target({}, false).screen, StartupTarget::Screen::FirstStart);
        WrittenRun live("live", RunState::Running, 1);
        const WrittenRun ended("ended", RunState::Finished, 2);
        QCOMPARE(choose_startup_target({}, false).target, live.path());
        live.publish(RunState::Stopped);
        QCOMPARE(choose_startup_target({}, false).target, ended.path());
    }

    void starting_again_attaches_to_the_live_run_of_that_name() {
        const PrivateHome home;
        WrittenRun run("offline", RunState::Running);
        QCOMPARE(choose_startup_target("offline", true).target, run.path());
        run.publish(RunState::Finished);
        QCOMPARE(choose_startup_target("offline", true).screen, StartupTarget::Screen::Launch);
    }

    void a_bare_name_is_a_preset_first_and_a_run_second() {
        const PrivateHome home;
        const WrittenRun same("offline");
        const WrittenRun other("offline-2");
        QCOMPARE(choose_startup_target("offline", false).screen, StartupTarget::Screen::Form);
        QCOMPARE(choose_startup_target(same.path(), false).screen, StartupTarget::Screen::Run);
        QCOMPARE(choose_startup_target("offline-2", false).target, other.path());
        QVERIFY_THROWS_EXCEPTION(InputError, choose_startup_target("ofline", false));
    }
};

std::unique_ptr<QObject> models_suite() {
    return std::make_unique<ModelsTest>();
}

#include "models_test.moc"
