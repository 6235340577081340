// Finding the members of a zip archive.
#include "formats/tensors/zip_archive.h"

#include "formats/tensors/byte_reader.h"
#include "tests/formats/tensor_files.h"
#include "tests/suite.h"

class ZipArchiveTest : public QObject {
    Q_OBJECT

private slots:
    // The expected values are from Python's zipfile.
    void members_are_views_of_the_archive() {
        const std::string archive = reins::test::saved_by_torch("zipped.bin");
        const auto members = reins::zip_members(archive);
        QCOMPARE(members.size(), size_t{7});
        const std::string_view storage = members.at("zipped/data/0");
        QVERIFY(storage.data() == archive.data() + 768);
        QCOMPARE(storage.size(), size_t{24});
    }

    void a_member_whose_header_is_zeroed_is_refused() {
        std::string archive = reins::test::saved_by_torch("zipped.bin");
        archive.replace(archive.find(reins::kZipMemberSignature, 1), 30, 30, '\0');
        QVERIFY_THROWS_EXCEPTION(reins::WeightsError, reins::zip_members(archive));
    }
};

REINS_TEST_SUITE(ZipArchiveTest)
#include "zip_archive_test.moc"
