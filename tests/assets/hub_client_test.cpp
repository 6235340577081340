// Downloads from the hub: the cache, tokens, retries and resuming.
#include <fcntl.h>
#include <sys/file.h>
#include <algorithm>
#include <chrono>

#include "assets/models/model_files.h"
#include "formats/tensors/safetensors.h"
#include "tests/assets/hub_fixture.h"
#include "tests/assets/local_hub.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class HubClientTest : public QObject, private HubFixture {
    Q_OBJECT

private slots:
    void init() { start_hub(); }

    void a_download_is_laid_out_as_python_expects() {
        const ModelFiles files = fetch();
        QCOMPARE(files.folder, cached_ / "snapshots" / kLocalCommit);
        QCOMPARE(files.revision, kLocalCommit);
        QVERIFY(files.has_weights);
        QCOMPARE(read_file(cached_ / "refs/main"), kLocalCommit);
        QCOMPARE(fs::read_symlink(files.folder / kWeightsFile).string(), "../../blobs/" + weights_blob());
        QCOMPARE(read_file(files.folder / kWeightsFile), weights_);
        QVERIFY(!fs::exists(files.folder / "README.md"));
    }

    void environment_variables_choose_the_cache_folder() {
        qputenv("HF_HOME", (folder_ / "home").c_str());
        QCOMPARE(fetch().folder, folder_ / "home/hub/models--org--model/snapshots" / kLocalCommit);
        qputenv("HF_HUB_CACHE", (folder_ / "own").c_str());
        QCOMPARE(fetch().folder, folder_ / "own/models--org--model/snapshots" / kLocalCommit);
    }

    void a_new_commit_reuses_unchanged_files() {
        fetch();
        hub_->commit = std::string(40, 'd');
        hub_->files["config.json"] = "{ }";
        QCOMPARE(read_file(fetch().folder / "config.json"), "{ }"s);
        QCOMPARE(read_file(cached_ / "refs/main"), hub_->commit);
        QCOMPARE(hub_->ranges.size(), size_t{1});
    }

    void the_token_goes_to_the_hub_but_not_past_a_redirect() {
        folder_.write("huggingface/token", "from_file\n");
        fetch();
        QCOMPARE(hub_->hub_tokens, Strings(hub_->hub_tokens.size(), "Bearer from_file"));
        QCOMPARE(hub_->storage_tokens, Strings{""});

        qputenv("HF_TOKEN", "from_variable");
        hub_->listing_status = 401;
        QVERIFY(fetches_the_weights());  // from the cache
        fs::remove_all(cached_);
        const std::string message = refusal_of([] { fetch(); });
        QCOMPARE(hub_->hub_tokens.back(), "Bearer from_variable"s);
        QVERIFY(message.find("HTTP 401") != std::string::npos &&
                message.find("from_variable") == std::string::npos);
    }

    void an_interrupted_download_resumes() {
        hub_->dropped_replies = 5;
        QVERIFY(fetches_the_weights());
        QCOMPARE(hub_->ranges,
                 (Strings{"", "bytes=1000-", "bytes=2000-", "bytes=3000-", "bytes=4000-", "bytes=5000-"}));
    }

    void a_cancelled_download_keeps_its_partial_file() {
        hub_->dropped_replies = 1;
        const auto until_begun = [](const std::string& file, int64_t done, int64_t) {
            return file != kWeightsFile || done == 0;
        };
        QVERIFY_THROWS_EXCEPTION(DownloadCancelled, fetch(Fetch::Everything, until_begun));
        QCOMPARE(read_file(weights_part()), weights_.substr(0, 1000));

        std::pair<int64_t, int64_t> last;
        fetch(Fetch::Everything, [&](const std::string&, int64_t done, int64_t total) {
            last = {done, total};
            return true;
        });
        QCOMPARE(hub_->ranges.back(), "bytes=1000-"s);
        QVERIFY(last.first == std::ssize(weights_) && last.second == last.first);
    }

    void a_server_may_ignore_the_range() {
        folder_.write(weights_part(), weights_.substr(0, 500));
        hub_->ignore_range = true;
        QVERIFY(fetches_the_weights());
        QCOMPARE(hub_->ranges, Strings{"bytes=500-"});
    }

    void a_corrupt_partial_file_is_downloaded_again() {
        folder_.write(weights_part(), "junk");
        QVERIFY(fetches_the_weights());
        QCOMPARE(hub_->ranges, (Strings{"bytes=4-", ""}));
    }

    void a_stall_times_out_and_resumes() {
        qputenv("HF_HUB_DOWNLOAD_TIMEOUT", "1");
        hub_->stall_once = true;
        QVERIFY(fetches_the_weights());
        QCOMPARE(hub_->ranges.back(), "bytes=1000-"s);
    }

    void a_wrong_checksum_never_enters_the_cache() {
        hub_->corrupt = true;
        VERIFY_REFUSED(fetch(), "model.safetensors of org/model arrived twice with a wrong");
        QVERIFY(!fs::exists(cached_ / "blobs" / weights_blob()) && !fs::exists(weights_part()));
    }

    void retries_outlast_a_short_outage_but_end() {
        hub_->outages = 100;
        VERIFY_REFUSED(fetch(), "HTTP 503");
        QCOMPARE(hub_->hub_tokens.size(), size_t{4});
        hub_->outages = 2;
        QVERIFY(fetches_the_weights());
    }

    void a_download_waits_for_the_lock_of_another_program() {
        Descriptor lock = open_file(
            folder_.write("huggingface/hub/.locks/models--org--model/" + weights_blob() + ".lock", ""),
            O_RDWR);
        QCOMPARE(::flock(lock.get(), LOCK_EX), 0);
        int waits = 0;
        const ModelFiles files = fetch(Fetch::Everything, [&](const std::string& file, int64_t, int64_t) {
            if (file == kWeightsFile && ++waits == 3) {
                folder_.write(cached_ / "blobs" / weights_blob(), weights_);
                lock = {};
            }
            return true;
        });
        QVERIFY(files.has_weights);
        QVERIFY(hub_->ranges.empty());
    }

    void a_cached_commit_needs_no_request() {
        fetch();
        hub_->hub_tokens.clear();
        QVERIFY(fetch_model("org/model", kLocalCommit, Fetch::Everything).has_weights);
        QVERIFY(hub_->hub_tokens.empty());
    }

    void offline_mode_uses_only_the_cache() {
        fetch(Fetch::Tokenizer);
        hub_->hub_tokens.clear();
        qputenv("HF_HUB_OFFLINE", "True");
        QCOMPARE(fetch(Fetch::Tokenizer).revision, kLocalCommit);
        VERIFY_REFUSED(fetch(), "HF_HUB_OFFLINE");
        QVERIFY(hub_->hub_tokens.empty());
    }

    void the_cache_serves_when_the_hub_is_down() {
        fetch();
        hub_->stop();
        QVERIFY(fetches_the_weights());
    }

    void a_rate_limit_is_waited_out() {
        hub_->limited_until = std::chrono::steady_clock::now() + std::chrono::seconds(3);
        QVERIFY(fetches_the_weights());
        QCOMPARE(hub_->limited_requests, 1);
    }

    void huggingface_hub_variables_disable_the_token_and_requests() {
        folder_.write("huggingface/token", "from_file");
        qputenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
        fetch();
        QCOMPARE(std::ranges::max(hub_->hub_tokens), ""s);
        hub_->hub_tokens.clear();
        qputenv("TRANSFORMERS_OFFLINE", "1");
        QVERIFY(fetches_the_weights());
        VERIFY_REFUSED(dataset("hf://datasets/org/rows"), "TRANSFORMERS_OFFLINE is set");
        QVERIFY(hub_->hub_tokens.empty());
    }
};

REINS_TEST_SUITE(HubClientTest)
#include "hub_client_test.moc"
