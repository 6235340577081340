// What the supervisor concludes from the ranks' signs of life.
#include <QTest>
#include <csignal>

#include "supervisor/health.h"

using namespace reins;
using enum RankState;

class HealthTest : public QObject {
    Q_OBJECT

    static constexpr double kNow = 1000;

    static RankSigns rank(double still_for = 0, const std::string& collective = "") {
        return {.beat = {.phase = "update", .collective = collective},
                .has_spoken = true,
                .heard = kNow,
                .progressed = kNow - still_for};
    }

    static RankSigns failed(RankFailure::Kind kind, double ago) {
        RankSigns signs = rank();
        signs.ended = kNow - ago;
        signs.failure = {kind, "reward", "It broke."};
        return signs;
    }

    static Verdict judge(const std::vector<RankSigns>& ranks) { return judge_ranks(ranks, {30, 600}, kNow); }

private slots:
    void a_long_wait_for_a_working_rank_is_no_alarm() {
        const Verdict verdict = judge({rank(), rank(900, "#7 all_gather at samples")});
        QVERIFY((verdict.states == std::vector{Ok, Waiting}));
        QVERIFY(!verdict.diagnosis && !verdict.fatal);
    }

    void a_long_pause_is_no_alarm() {
        RankSigns paused = rank(900);
        paused.has_reported = true;
        const Verdict verdict = judge({paused, paused});
        QVERIFY((verdict.states == std::vector{Ok, Ok}));
        QVERIFY(!verdict.diagnosis);
    }

    void heartbeats_without_progress_are_a_stall_and_in_the_end_fatal() {
        QVERIFY(!judge({rank(29)}).diagnosis);
        const Verdict verdict = judge({rank(31, "#7"), rank(31)});
        QVERIFY((verdict.states == std::vector{Waiting, Stalled}));
        QCOMPARE(verdict.diagnosis->text,
                 "Rank 1 lives but makes no progress in the update phase. The other ranks wait for it.");
        QVERIFY(!verdict.fatal);
        QVERIFY(judge({rank(601, "#7"), rank(601)}).fatal);
    }

    void a_collective_that_never_ends_is_named() {
        const Verdict verdict = judge({rank(40, "#7 all_reduce"), rank(31, "#7 all_reduce")});
        QVERIFY(!verdict.diagnosis->rank);
        QCOMPARE(verdict.diagnosis->text, "Every rank waits for the others, in #7 all_reduce.");
    }

    void a_broken_connection_is_not_blamed_when_a_cause_follows() {
        const RankSigns echo = failed(RankFailure::Kind::PeerLost, 1);
        QVERIFY(!judge({echo, rank()}).fatal);

        RankSigns killed = rank();
        killed.ended = kNow;
        killed.exit_status = SIGKILL;
        const Verdict verdict = judge({echo, killed});
        QVERIFY(verdict.fatal);
        QCOMPARE(*verdict.diagnosis->rank, 1);
        QVERIFY(verdict.diagnosis->text.starts_with(
            "Rank 1 was killed by SIGKILL (signal 9) in the update phase."));
    }

    void a_broken_connection_with_no_other_cause_fails_the_run() {
        QCOMPARE(judge({rank(), failed(RankFailure::Kind::PeerLost, 3)}).diagnosis->text,
                 "Rank 1 failed in the reward phase: It broke.");
    }

    void the_first_failure_is_the_cause() {
        const Verdict verdict =
            judge({failed(RankFailure::Kind::Own, 0), failed(RankFailure::Kind::Refused, 0.1)});
        QCOMPARE(*verdict.diagnosis->rank, 1);
        QVERIFY(verdict.refused);
    }
};

QTEST_GUILESS_MAIN(HealthTest)
#include "test_health.moc"
