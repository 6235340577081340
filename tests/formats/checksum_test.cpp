// File checksums.

#include "formats/checksum.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class ChecksumTest : public QObject {
    Q_OBJECT

    TempFolder folder_;

private slots:
    void checksums_equal_the_known_ones() {
        QCOMPARE(sha256_of_file(folder_.write("a", "abc")),
                 "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"s);
        QCOMPARE(git_sha1_of_file(folder_.write("a", "")), "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"s);
    }
};

REINS_TEST_SUITE(ChecksumTest)
#include "checksum_test.moc"
