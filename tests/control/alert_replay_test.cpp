// Replaying alerts from a run's files.
#include <fcntl.h>
#include <QTemporaryDir>

#include "control/alerts/recorded_run.h"
#include "tests/control/metric_series.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class AlertReplayTest : public QObject {
    Q_OBJECT

    struct StoredRun {
        QTemporaryDir folder;
        RunFolder run{folder.path().toStdString()};

        StoredRun() { write_file_atomically(run.config(), "{}"); }
        void append(Stream stream, const Json& record) const {
            write_all(open_file(run.stream(stream), O_WRONLY | O_APPEND | O_CREAT), to_line(record),
                      run.root());
        }
        void add_steps(int first, int last, const MetricSeries& series) const {
            for (int step = first; step <= last; ++step) append(Stream::Metrics, at_step(step, series));
        }
    };

private slots:
    void a_restored_monitor_raises_only_alerts_that_are_not_recorded() {
        const MetricSeries high = jump("kl/sequence", 1, 99);
        const StoredRun stored;
        stored.add_steps(1, 15, high);
        QCOMPARE(summary_of(restore_monitor(stored.run, {}).add_step(at_step(16, high))),
                 "kl_runaway@16 algorithm.kl.coef");
        stored.append(Stream::Events, alert_event({.name = "kl_runaway", .step = 13}));
        QCOMPARE(summary_of(restore_monitor(stored.run, {}).add_step(at_step(16, high))), "");
    }

    void steps_with_other_generation_settings_are_not_compared() {
        const StoredRun stored;
        stored.add_steps(1, 20, jump("response/length", 16, 64));
        QCOMPARE(AlertReplay(stored.run, {}).catch_up().size(), 1U);
        stored.append(Stream::Events,
                      make_event(10, "info", "generation.max_new_tokens changed from 16 to 64."));
        QCOMPARE(AlertReplay(stored.run, {}).catch_up().size(), 0U);
    }

    void rewards_are_not_compared_across_a_change_of_weights() {
        const StoredRun stored;
        write_file_atomically(stored.run.config(),
                              R"({"rewards": [{"name": "a", "weight": 1}, {"name": "b", "weight": 0}]})");
        stored.add_steps(1, 30, [](int step) {
            return Json{{"reward/mean", step}, {"reward/b", step <= 10 ? 1 : 0}, {"kl/sequence", 1}};
        });
        QCOMPARE(summary_of(AlertReplay(stored.run, {}).catch_up()), "reward_hacking@14 rewards");
        stored.append(Stream::Events,
                      make_event(11, "change", "", {{"reward", "a"}, {"was", 0.1}, {"value", 1}}));
        QCOMPARE(summary_of(AlertReplay(stored.run, {}).catch_up()), "");
    }

    void a_step_is_judged_by_the_weights_that_it_had() {
        const StoredRun stored;
        write_file_atomically(stored.run.config(),
                              R"({"rewards": [{"name": "a", "weight": 100}, {"name": "b", "weight": 1}]})");
        stored.add_steps(1, 30, jump("spread/a", 1, 1, {{"spread/b", 1}}));
        const auto onset = [&] { return AlertReplay(stored.run, {}).catch_up().at(0).since; };
        const auto change_at = [&](int step) {
            stored.append(Stream::Events,
                          make_event(step, "change", "", {{"reward", "a"}, {"was", 1}, {"value", 100}}));
        };
        QCOMPARE(onset(), 1);
        change_at(20);
        QCOMPARE(onset(), 20);
        change_at(11);  // as after a restart from step 10
        QCOMPARE(onset(), 11);
    }

    void a_replay_reads_samples_for_missing_metrics_and_follows_a_rollback() {
        const StoredRun stored;
        for (int step = 1; step <= 20; ++step) {
            stored.append(Stream::Samples,
                          Json::parse(sample_line({.step = step,
                                                   .split = "train",
                                                   .response = step > 10 ? std::string(30, '!') : "fine"})));
        }
        const MetricSeries calm = jump("kl/sequence", 1, 1);
        stored.add_steps(1, 12, calm);
        AlertReplay replay(stored.run, {});
        QCOMPARE(summary_of(replay.catch_up()), "");
        stored.add_steps(13, 15, calm);
        QCOMPARE(summary_of(replay.catch_up()), "repetition@13 algorithm.kl.coef");
        write_file_atomically(stored.run.stream(Stream::Metrics), "");
        stored.add_steps(1, 20, jump("kl/sequence", 1, 99));
        QCOMPARE(summary_of(replay.catch_up()), "kl_runaway@13 algorithm.kl.coef");
    }
};

REINS_TEST_SUITE(AlertReplayTest)
#include "alert_replay_test.moc"
