// The hash that stored runs depend on.
#include "base/fnv_hash.h"

#include "tests/suite.h"

class FnvHashTest : public QObject {
    Q_OBJECT

private slots:
    void hashes_equal_the_published_test_vectors() {
        QCOMPARE(reins::fnv1a("a"), uint64_t{0xAF63DC4C8601EC8C});
        QCOMPARE(reins::fnv1a("bar", reins::fnv1a("foo")), uint64_t{0x85944171F73967E8});
    }
};

REINS_TEST_SUITE(FnvHashTest)
#include "fnv_hash_test.moc"
