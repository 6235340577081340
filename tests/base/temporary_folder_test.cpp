// Folders that remove themselves.
#include "base/files/temporary_folder.h"

#include <system_error>

#include "tests/suite.h"
#include "tests/temp_folder.h"

class TemporaryFolderTest : public QObject {
    Q_OBJECT

private slots:
    void a_folder_is_private_and_goes_with_its_owner() {
        using namespace reins;
        const test::TempFolder parent;
        {
            TemporaryFolder folder(parent / "a-");
            const fs::path first = folder.path();
            QVERIFY(fs::status(first).permissions() == fs::perms::owner_all);
            write_file_atomically(first / "file", "");
            folder = TemporaryFolder(parent / "a-");
            QVERIFY(!fs::exists(first) && fs::exists(folder.path()));
        }
        QVERIFY(fs::is_empty(parent.path()));
        QVERIFY_THROWS_EXCEPTION(std::system_error, TemporaryFolder(parent / "missing/a-"));
    }
};

REINS_TEST_SUITE(TemporaryFolderTest)
#include "temporary_folder_test.moc"
