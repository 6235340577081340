// Keyed random numbers.
#include <cmath>
#include <map>

#include "base/random.h"
#include "tests/suite.h"

using namespace reins;

class RandomTest : public QObject {
    Q_OBJECT

private slots:
    void every_permutation_of_three_is_equally_likely() {
        std::map<std::vector<int64_t>, int> counts;
        for (uint64_t key = 0; key < 6000; ++key)
            ++counts[Random(RandomPurpose::DataOrder, {0, key}).permutation(3)];
        QCOMPARE(counts.size(), 6U);
        // The standard deviation of each count is 29.
        for (const auto& entry : counts) QVERIFY(std::abs(entry.second - 1000) < 145);
    }
};

REINS_TEST_SUITE(RandomTest)
#include "random_test.moc"
