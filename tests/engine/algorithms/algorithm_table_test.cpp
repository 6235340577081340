// The table of online algorithms matches the algorithm specs.
#include "engine/algorithms/algorithm.h"
#include "tests/engine/verify_near.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class AlgorithmTableTest : public QObject {
    Q_OBJECT

    // Four responses of one token, with the scores 1, 2, 4 and 8 and no KL.
    static Advantages advantages_with_groups(const std::string& name, const std::vector<int64_t>& groups) {
        const at::Tensor zeros = at::zeros({4, 1}, at::kDouble);
        const Rollout rollout{zeros + 1, zeros, zeros, zeros, numbers({1, 2, 4, 8}), 0, at::tensor(groups)};
        return online_algorithms().at(name).advantages(rollout, {});
    }

private Q_SLOTS:
    void exactly_the_online_specs_have_code() {
        for (const AlgorithmSpec& spec : algorithm_specs())
            QVERIFY2(online_algorithms().contains(spec.name) == spec.is_online(), spec.name.c_str());
        QCOMPARE(online_algorithms().size(), algorithms_where(&AlgorithmSpec::is_online).size());
    }

    void the_advantages_behave_as_the_spec_says() {
        for (const std::string& name : algorithms_where(&AlgorithmSpec::is_online)) {
            const AlgorithmSpec& spec = algorithm_spec(name);
            const Advantages result = advantages_with_groups(name, {0, 0, 1, 1});
            const Advantages regrouped = advantages_with_groups(name, {0, 1, 0, 1});
            QVERIFY2(result.returns.defined() == spec.has_value_function, name.c_str());
            QVERIFY2(at::equal(result.advantages, regrouped.advantages) != spec.compares_groups,
                     name.c_str());
        }
    }
};

REINS_TEST_SUITE(AlgorithmTableTest)
#include "algorithm_table_test.moc"
