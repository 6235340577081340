// What the supervisor concludes from the ranks' signs of life.
#include <QTest>
#include <csignal>

#include "base/hardware/nvml.h"
#include "control/ranks/health.h"
#include "control/ranks/straggler_detector.h"
#include "schema/ranks/collective_mismatch.h"
#include "schema/ranks/heartbeat.h"

using namespace reins;
using enum RankState;

class HealthTest : public QObject {
    Q_OBJECT

    static constexpr double kNow = 1000;

    static RankObservation rank(double still_for = 0, const std::string& collective = "") {
        return {.heartbeat = {.phase = "update", .collective = collective},
                .has_sent_message = true,
                .last_message = kNow,
                .last_progress = kNow - still_for};
    }

    static RankObservation failed(RankFailure::Kind kind, double ago) {
        RankObservation signs = rank();
        signs.ended = kNow - ago;
        signs.failure = {kind, "reward", "It broke."};
        return signs;
    }

    static HealthVerdict judge(const std::vector<RankObservation>& ranks) {
        return diagnose_ranks(ranks, {30, 600}, kNow);
    }

private slots:
    void a_long_wait_for_a_working_rank_is_no_alarm() {
        const HealthVerdict verdict = judge({rank(), rank(900, "#7 all_gather at samples")});
        QVERIFY((verdict.states == std::vector{Ok, Waiting}));
        QVERIFY(!verdict.diagnosis && !verdict.fatal);
    }

    void a_checkpoints_writer_does_not_tick_for_the_training() {
        const int64_t before = heartbeat::read().progress;
        int own_ticks = 0;
        std::thread([&] {
            heartbeat::divert_ticks([&] { ++own_ticks; });
            heartbeat::tick();
        }).join();
        QCOMPARE(own_ticks, 1);
        QCOMPARE(heartbeat::read().progress, before);
    }

    void a_long_pause_is_no_alarm() {
        RankObservation paused = rank(900);
        paused.has_reported = true;
        const HealthVerdict verdict = judge({paused, paused});
        QVERIFY((verdict.states == std::vector{Ok, Ok}));
        QVERIFY(!verdict.diagnosis);
    }

    void heartbeats_without_progress_are_a_stall_and_in_the_end_fatal() {
        QVERIFY(!judge({rank(29)}).diagnosis);
        const HealthVerdict verdict = judge({rank(31, "#7"), rank(31)});
        QVERIFY((verdict.states == std::vector{Waiting, Stalled}));
        QCOMPARE(
            verdict.diagnosis->text,
            "Rank 1 is alive but makes no progress in the update phase. The other ranks are waiting for it.");
        QVERIFY(!verdict.fatal);
        QVERIFY(judge({rank(601, "#7"), rank(601)}).fatal);
    }

    void a_collective_that_never_ends_is_named() {
        const HealthVerdict verdict = judge({rank(40, "#7 all_reduce"), rank(31, "#7 all_reduce")});
        QVERIFY(!verdict.diagnosis->rank);
        QCOMPARE(verdict.diagnosis->text, "Every rank is waiting for the others, in #7 all_reduce.");
    }

    void a_broken_connection_is_not_blamed_when_a_cause_follows() {
        const RankObservation echo = failed(RankFailure::Kind::PeerLost, 1);
        QVERIFY(!judge({echo, rank()}).fatal);

        RankObservation killed = rank();
        killed.ended = kNow;
        killed.exit_status = SIGKILL;
        const HealthVerdict verdict = judge({echo, killed});
        QVERIFY(verdict.fatal);
        QCOMPARE(*verdict.diagnosis->rank, 1);
        QVERIFY(verdict.diagnosis->text.starts_with(
            "Rank 1 was killed by SIGKILL (signal 9) in the update phase."));
    }

    void a_broken_connection_is_not_blamed_while_a_rank_that_fell_silent_may_still_exit() {
        RankObservation dying = rank();
        dying.last_message = kNow - 4;
        QVERIFY(!judge({failed(RankFailure::Kind::PeerLost, 4), dying}).diagnosis);
        dying.last_message = kNow - 20;
        const HealthVerdict waiting = judge({failed(RankFailure::Kind::PeerLost, 20), dying});
        QVERIFY(!waiting.fatal && waiting.diagnosis->rank == 1);
        dying.last_message = kNow - 31;
        const HealthVerdict given_up = judge({failed(RankFailure::Kind::PeerLost, 31), dying});
        QVERIFY(given_up.fatal && given_up.diagnosis->rank == 1);
        QVERIFY(given_up.diagnosis->text.ends_with("The other ranks have lost their connection to it."));
    }

    void a_crash_is_told_while_its_core_is_still_being_written() {
        RankObservation crashed = rank();
        crashed.ended = kNow;
        crashed.crash = {SIGSEGV, "multiply"};
        QVERIFY(judge({rank(), crashed}).diagnosis->text.starts_with("Rank 1 was killed by SIGSEGV"));
        QCOMPARE(judge({rank(), crashed}).diagnosis->stack, "multiply");
    }

    void a_broken_connection_with_no_other_cause_fails_the_run() {
        QCOMPARE(judge({rank(), failed(RankFailure::Kind::PeerLost, 3)}).diagnosis->text,
                 "Rank 1 failed in the reward phase: It broke.");
    }

    void the_first_failure_is_the_cause() {
        const HealthVerdict verdict =
            judge({failed(RankFailure::Kind::Own, 0), failed(RankFailure::Kind::Refused, 0.1)});
        QCOMPARE(*verdict.diagnosis->rank, 1);
        QVERIFY(verdict.refused);
    }

    void ranks_that_stall_together_are_all_named_with_the_reward() {
        RankObservation stuck = rank(31);
        stuck.heartbeat = {.phase = "reward", .reward = "judge"};
        stuck.stack = "poll";
        const HealthVerdict verdict = judge({rank(31, "#7"), stuck, stuck, stuck});
        QCOMPARE(
            verdict.diagnosis->text,
            "Rank 1 is alive but makes no progress in the reward phase, in the reward \"judge\". The same "
            "applies to "
            "ranks 2-3. The other ranks are waiting for it.");
        QCOMPARE(verdict.diagnosis->stack, "poll");
    }

    void a_mismatch_among_many_ranks_is_one_sentence_and_blames_the_odd_one() {
        std::vector<std::string> calls(64, "#9 a");
        calls[17] = "#9 b";
        const CollectiveMismatch mismatch(calls);
        QVERIFY2(std::string(mismatch.what()).find(": ranks 0-16, 18-63 are in #9 a; rank 17 is in #9 b.") !=
                     std::string::npos,
                 mismatch.what());
        QCOMPARE(mismatch.outlier_rank(), 17);
        QCOMPARE(CollectiveMismatch({"#9 a", "#9 b"}).outlier_rank(), -1);
    }

    void a_rank_is_slow_after_four_steps_and_until_two_good_ones() {
        const std::vector<StepWork> even = {{2, 100}, {2, 100}, {2, 100}};
        const std::vector<StepWork> uneven = {{2, 100}, {2, 100}, {3.5, 100}};
        StragglerDetector pace;
        for (const auto* step : {&uneven, &uneven, &uneven, &even, &uneven, &uneven, &uneven}) {
            pace.add_step(*step);
            QVERIFY(!pace.diagnosis());
        }
        for (const auto* step : {&uneven, &even, &uneven, &even}) {
            pace.add_step(*step);
            QVERIFY(
                pace.diagnosis()->text.starts_with("Rank 2 is steadily slower, which costs 1.5 s per step"));
        }
        pace.add_step(even);
        QVERIFY(!pace.diagnosis() && !pace.is_slow(2));
    }

    void one_stall_is_not_part_of_a_slow_ranks_cost() {
        StragglerDetector pace;
        for (const double seconds : {15.0, 3.5, 3.5, 3.5}) pace.add_step({{2, 100}, {seconds, 100}});
        QVERIFY(pace.diagnosis()->text.starts_with("Rank 1 is steadily slower, which costs 1.5 s per step"));
    }

    void a_larger_share_of_the_batch_is_no_slowness() {
        StragglerDetector pace;
        for (int step = 0; step < 9; ++step) pace.add_step({{0.1, 0}, {2, 100}, {2, 100}, {4, 200}});
        QVERIFY(!pace.diagnosis());
        StragglerDetector scoring;
        for (int step = 0; step < 9; ++step) scoring.add_step({{2, 100, 8}, {4, 100, 16}});
        QVERIFY(!scoring.diagnosis());
    }

    void nvml_gives_what_the_gpu_can_tell() {
        const GpuHealth health = GpuMonitor("00000000:3B:00.0", STAND_IN_NVML).read().value();
        QVERIFY(health.use_percent == 97 && health.celsius == 71 && health.memory_total_bytes == 80e9 &&
                !health.watts);
        QVERIFY(!GpuMonitor("00000000:01:00.0", STAND_IN_NVML).read());
        QVERIFY(!GpuMonitor("00000000:3B:00.0", "libno-such-driver.so").read());
    }
};

QTEST_GUILESS_MAIN(HealthTest)
#include "test_health.moc"
