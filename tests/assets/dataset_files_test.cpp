// Datasets on the hub: addresses, splits and revisions.
#include <fmt/format.h>

#include "assets/hub/dataset_files.h"
#include "tests/assets/hub_fixture.h"
#include "tests/assets/local_hub.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class DatasetFilesTest : public QObject, private HubFixture {
    Q_OBJECT

    static std::string dataset_text(const std::string& address) {
        std::string text;
        for (const Shard& shard : dataset(address).shards) text += read_file(shard.path);
        return text;
    }

private slots:
    void init() { start_hub(); }

    void a_datasets_file_is_pinned_to_its_commit() {
        hub_->files["data/a b.csv"] = "old";
        const DatasetFiles first = dataset("hf://datasets/org/rows/data/a b.csv");
        QCOMPARE(first.pinned, "hf://datasets/org/rows@" + kLocalCommit + "/data/a b.csv");
        QCOMPARE(first.shards.at(0).path,
                 folder_ / "huggingface/hub/datasets--org--rows/snapshots" / kLocalCommit / "data/a b.csv");

        hub_->commit = std::string(40, 'd');
        hub_->files["data/a b.csv"] = "new";
        QCOMPARE(dataset_text("hf://datasets/org/rows/data/a b.csv"), "new"s);
        const size_t requests = hub_->hub_tokens.size();
        QCOMPARE(dataset_text(first.pinned), "old"s);
        QCOMPARE(hub_->hub_tokens.size(), requests);

        hub_->stop();
        QCOMPARE(dataset_text("hf://datasets/org/rows/data/a b.csv"), "new"s);
    }

    void a_split_is_all_of_its_shards_also_with_the_hub_down() {
        hub_->files = {{"data/train-00001-of-00002.txt", "b"},
                       {"data/train-00000-of-00002.txt", "a"},
                       {"data/test-00000-of-00001.txt", "c"}};
        for (const bool is_up : {true, false}) {
            if (!is_up) hub_->stop();
            QCOMPARE(dataset_text("hf://datasets/org/rows"), "ab"s);
            QCOMPARE(dataset_text("hf://datasets/org/rows/data/train-*.txt"), "ab"s);
            QCOMPARE(dataset_text("hf://datasets/org/rows#test"), "c"s);
        }
    }

    void one_split_in_the_cache_is_not_taken_for_another() {
        const fs::path cached = "huggingface/hub/datasets--org--rows";
        folder_.write(cached / "refs/main", kLocalCommit);
        folder_.write(cached / "snapshots" / kLocalCommit / "test.txt", "a");
        qputenv("HF_HUB_OFFLINE", "1");
        VERIFY_REFUSED(dataset("hf://datasets/org/rows"), "not fully in the Hugging Face cache");
        QCOMPARE(dataset_text("hf://datasets/org/rows#test"), "a"s);
    }

    void a_truncated_listing_is_read_page_by_page() {
        hub_->files.clear();
        for (int number = 0; number < 1300; ++number)
            hub_->files[fmt::format("{:04}.txt", number)] = std::to_string(number % 10);
        QCOMPARE(dataset_text("hf://datasets/org/rows/1299.txt"), "9"s);
        QCOMPARE(dataset_text("hf://datasets/org/rows/?201.txt"), "11"s);
    }

    void a_datasets_revision_may_contain_slashes() {
        for (const char* revision : {"v1", "refs/convert/parquet", "a%2Fb"})
            QCOMPARE(dataset_text(fmt::format("hf://datasets/org/rows@{}/README.md", revision)), "hi"s);
        QCOMPARE(hub_->dataset_revisions, (Strings{"v1", "refs/convert/parquet", "a/b"}));
    }

    void a_wrong_dataset_address_is_refused_with_the_fix() {
        hub_->files = {{"train.csv", "a"}, {"README.md", "hi"}};
        VERIFY_REFUSED(dataset("hf://datasets/org/rows/trian.csv"), "Did you mean train.csv?");
        VERIFY_REFUSED(dataset("hf://datasets/org/rows#dev"), "Its splits: train.");
        VERIFY_REFUSED(dataset("hf://datasets/org/none/a.csv"), "The hub has no org/none");
        for (const char* address : {"hf://org/rows/a.csv", "hf://datasets/org/rows/../a.csv",
                                    "hf://datasets/org", "hf://datasets/org/rows@../a.csv"})
            VERIFY_REFUSED(dataset(address), "Write hf://datasets/OWNER/NAME/FILE");
        qputenv("HF_HUB_OFFLINE", "1");
        VERIFY_REFUSED(dataset("hf://datasets/org/rows/train.csv"), "HF_HUB_OFFLINE is set");
    }
};

REINS_TEST_SUITE(DatasetFilesTest)
#include "dataset_files_test.moc"
