// The error for ranks that are in different collectives.

#include "schema/ranks/collective_mismatch.h"
#include "tests/suite.h"

using namespace reins;

class CollectiveMismatchTest : public QObject {
    Q_OBJECT

private slots:
    void a_mismatch_among_many_ranks_is_one_sentence_and_names_the_outlier() {
        std::vector<std::string> calls(64, "#9 a");
        calls[17] = "#9 b";
        const CollectiveMismatch mismatch(calls);
        QVERIFY2(std::string(mismatch.what()).find(": ranks 0-16, 18-63 are in #9 a; rank 17 is in #9 b.") !=
                     std::string::npos,
                 mismatch.what());
        QCOMPARE(mismatch.outlier_rank(), 17);
        QCOMPARE(CollectiveMismatch({"#9 a", "#9 b"}).outlier_rank(), -1);
    }
};

REINS_TEST_SUITE(CollectiveMismatchTest)
#include "collective_mismatch_test.moc"
