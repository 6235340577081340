// Splitting samples into micro-batches.
#include <array>

#include "engine/models/packing.h"
#include "tests/suite.h"

using namespace reins;

class PackingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void an_automatic_micro_batch_is_bounded_in_tokens_but_never_empty() {
        std::vector<int64_t> counts;
        for (const Segment& micro_batch : split_micro_batches({5000, 2048, 2048, 1, 1}, std::nullopt, 4096))
            counts.push_back(micro_batch.length);
        QVERIFY((counts == std::vector<int64_t>{1, 2, 2}));
    }

    void a_shared_prompt_counts_once_and_its_group_stays_together() {
        // Two groups of three: a prompt of 40 and responses of 10 make 70 tokens.
        const auto counts = [](int64_t max_tokens) {
            std::vector<int64_t> sizes;
            for (const Segment& micro_batch :
                 split_micro_batches(std::vector<int64_t>(6, 50), std::nullopt, max_tokens,
                                     std::array<int64_t, 6>{0, 40, 40, 0, 40, 40}))
                sizes.push_back(micro_batch.length);
            return sizes;
        };
        QVERIFY((counts(140) == std::vector<int64_t>{6}));
        QVERIFY((counts(139) == std::vector<int64_t>{3, 3}));
        QVERIFY((counts(60) == std::vector<int64_t>{2, 1, 2, 1}));
    }
};

REINS_TEST_SUITE(PackingTest)
#include "packing_test.moc"
