// The supervisor's diagnosis from the ranks' heartbeats and exits.
#include <csignal>

#include "control/ranks/health.h"
#include "tests/suite.h"

using namespace reins;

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
        RankObservation observation = rank();
        observation.ended = kNow - ago;
        observation.failure = {kind, "reward", "It broke."};
        return observation;
    }

    static HealthVerdict judge(const std::vector<RankObservation>& ranks) {
        return diagnose_ranks(ranks, {30, 600}, kNow);
    }

private slots:
    void a_long_wait_for_a_working_rank_is_no_alarm() {
        const HealthVerdict verdict = judge({rank(), rank(900, "#7 all_gather at samples")});
        QVERIFY((verdict.states == std::vector{RankState::Ok, RankState::Waiting}));
        QVERIFY(!verdict.diagnosis && !verdict.fatal);
    }

    void a_long_pause_is_no_alarm() {
        RankObservation paused = rank(900);
        paused.has_reported = true;
        const HealthVerdict verdict = judge({paused, paused});
        QVERIFY((verdict.states == std::vector{RankState::Ok, RankState::Ok}));
        QVERIFY(!verdict.diagnosis);
    }

    void heartbeats_without_progress_are_a_stall_and_in_the_end_fatal() {
        QVERIFY(!judge({rank(29)}).diagnosis);
        const HealthVerdict verdict = judge({rank(31, "#7"), rank(31)});
        QVERIFY((verdict.states == std::vector{RankState::Waiting, RankState::Stalled}));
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
        const RankObservation peer_lost = failed(RankFailure::Kind::PeerLost, 1);
        QVERIFY(!judge({peer_lost, rank()}).fatal);

        RankObservation killed = rank();
        killed.ended = kNow;
        killed.exit_status = SIGKILL;
        const HealthVerdict verdict = judge({peer_lost, killed});
        QVERIFY(verdict.fatal);
        QCOMPARE(*verdict.diagnosis->rank, 1);
        QVERIFY(verdict.diagnosis->text.starts_with(
            "Rank 1 was killed by SIGKILL (signal 9) in the update phase."));
    }

    void a_broken_connection_is_not_blamed_while_a_silent_rank_may_still_exit() {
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

    void a_crash_is_reported_while_its_core_dump_is_still_being_written() {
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
        QVERIFY(verdict.diagnosis->is_input_error);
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
};

REINS_TEST_SUITE(HealthTest)
#include "health_test.moc"
