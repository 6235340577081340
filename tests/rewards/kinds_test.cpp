// The table of reward code matches the reward specs.
#include "rewards/kinds.h"

#include "tests/suite.h"

using namespace reins;

class RewardKindsTest : public QObject {
    Q_OBJECT

private slots:
    void every_type_that_needs_no_model_has_code() {
        for (const RewardSpec& spec : reward_specs())
            QVERIFY2(reward_kinds().contains(spec.name) != spec.needs_model(), spec.name.c_str());
    }

    void all_code_has_a_spec() {
        for (const auto& entry : reward_kinds())
            QVERIFY2(reward_spec(entry.first).name == entry.first, entry.first.c_str());
    }
};

REINS_TEST_SUITE(RewardKindsTest)
#include "kinds_test.moc"
