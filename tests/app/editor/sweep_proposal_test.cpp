// The rows of the sweep dialog.
#include "app/editor/sweep_proposal.h"

#include <QTest>

#include "app/editor/config_draft.h"
#include "tests/suite.h"

using namespace reins;

class SweepProposalTest : public QObject {
    Q_OBJECT

private slots:
    void it_starts_with_three_rates_around_the_drafts_and_three_seeds() {
        app::ConfigDraft draft;
        draft.apply({{"optimizer.lr", 1e-5}, {"seed", 7}});
        const app::SweepProposal proposal = app::propose_sweep(draft, app::initial_sweep_rows(draft));
        QCOMPARE(proposal.runs, 9);
        QVERIFY(proposal.changes ==
                Json::parse(R"({"optimizer.lr": [3e-6, 1e-5, 3e-5], "seed": [7, 8, 9]})"));
    }

    void a_cleared_row_ends_its_sweep_and_one_value_is_no_sweep() {
        app::ConfigDraft draft;
        draft.apply({{"steps", {3, 4}}, {"seed", {1, 2}}});
        draft.apply(app::propose_sweep(draft, {{"steps", " "}, {"seed", "5"}}).changes);
        QVERIFY(draft.sweep().empty() && draft.value("steps") == Json(3) && draft.value("seed") == Json(5));
    }

    void an_error_names_the_setting() {
        const app::ConfigDraft draft;
        QVERIFY(
            app::propose_sweep(draft, {{"seed", "1, x"}}).error.startsWith("Seed: The sweep has an invalid"));
        QVERIFY(app::propose_sweep(draft, {{"seed", "1"}, {"seed", "2"}}).error.contains("two rows"));
    }
};

REINS_TEST_SUITE(SweepProposalTest)
#include "sweep_proposal_test.moc"
