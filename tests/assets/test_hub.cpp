// Finding, downloading and reading model files.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <QTemporaryDir>
#include <QTest>
#include <cmath>
#include <cstring>
#include <future>

#include "assets/adapters/adapter_files.h"
#include "assets/hub/dataset_files.h"
#include "assets/models/model_files.h"
#include "formats/checksum.h"
#include "formats/tensors/safetensors.h"
#include "tests/assets/local_hub.h"
#include "tests/refusal.h"

using namespace reins;
using namespace std::string_literals;

namespace {

using Strings = std::vector<std::string>;

// A safetensors file. The header must be shorter than 256 bytes.
std::string stored(const std::string& header, const std::string& data) {
    return static_cast<char>(header.size()) + std::string(7, '\0') + header + data;
}

std::string tensor_header(const std::string& name, const std::string& dtype, const std::string& shape,
                          const std::string& offsets) {
    return fmt::format(R"({{"{}": {{"dtype": "{}", "shape": {}, "data_offsets": {}}}}})", name, dtype, shape,
                       offsets);
}

std::string byte_tensor(const std::string& name, const std::string& data) {
    return stored(
        tensor_header(name, "U8", fmt::format("[{}]", data.size()), fmt::format("[0, {}]", data.size())),
        data);
}

std::string text_of(const StoredTensor& tensor) {
    return {reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()};
}

ModelFiles fetch(Fetch what = Fetch::Everything, const DownloadProgress& progress = {}) {
    return fetch_model("org/model", "main", what, progress);
}

DatasetFiles dataset(const std::string& address) {
    return find_dataset_files(address, false);
}

std::string dataset_text(const std::string& address) {
    std::string text;
    for (const Shard& shard : dataset(address).shards) text += read_file(shard.path);
    return text;
}

}  // namespace

class HubTest : public QObject {
    Q_OBJECT

    std::unique_ptr<QTemporaryDir> temporary_;
    std::unique_ptr<LocalHub> hub_;
    fs::path root_;
    fs::path cached_;  // the model's folder in the cache
    std::string weights_;

    fs::path put(const fs::path& name, const std::string& content) {
        fs::create_directories((root_ / name).parent_path());
        write_file_atomically(root_ / name, content);
        return root_ / name;
    }
    std::string weights_blob() const { return blob_name(kWeightsFile, weights_); }
    fs::path weights_part() const { return cached_ / "blobs" / (weights_blob() + ".incomplete"); }
    bool fetches_the_weights() { return read_file(fetch().folder / kWeightsFile) == weights_; }
    TensorFiles open_tensors(const std::string& content) {
        return TensorFiles({put("a.safetensors", content)});
    }

private slots:
    void init() {
        temporary_ = std::make_unique<QTemporaryDir>();
        root_ = temporary_->path().toStdString();
        cached_ = root_ / "huggingface/hub/models--org--model";
        std::string numbers;
        for (int number = 0; number < 5000; ++number) numbers += std::to_string(number);
        weights_ = byte_tensor("w", numbers);
        hub_ = std::make_unique<LocalHub>();
        hub_->files = {
            {"config.json", "{}"}, {"tokenizer.json", "[]"}, {"README.md", "hi"}, {kWeightsFile, weights_}};
        for (const char* name :
             {"HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH",
              "HF_HUB_OFFLINE", "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT", "TRANSFORMERS_OFFLINE",
              "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
            qunsetenv(name);
        }
        qputenv("no_proxy", "127.0.0.1");
        qputenv("XDG_CACHE_HOME", root_.c_str());
        qputenv("HF_ENDPOINT", hub_->endpoint().c_str());
    }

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

    void the_cache_follows_the_variables() {
        qputenv("HF_HOME", (root_ / "home").c_str());
        QCOMPARE(fetch().folder, root_ / "home/hub/models--org--model/snapshots" / kLocalCommit);
        qputenv("HF_HUB_CACHE", (root_ / "own").c_str());
        QCOMPARE(fetch().folder, root_ / "own/models--org--model/snapshots" / kLocalCommit);
    }

    void a_description_leaves_the_weights_on_the_hub() {
        const ModelFiles files = fetch(Fetch::Description);
        QVERIFY(fs::exists(files.folder / "config.json"));
        QVERIFY(!files.has_weights);
        QVERIFY(hub_->ranges.empty());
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
        put("huggingface/token", "from_file\n");
        fetch();
        QCOMPARE(hub_->hub_tokens, Strings(hub_->hub_tokens.size(), "Bearer from_file"));
        QCOMPARE(hub_->storage_tokens, Strings{""});

        qputenv("HF_TOKEN", "from_variable");
        hub_->listing_status = 401;
        QVERIFY(fetches_the_weights());  // from the cache
        fs::remove_all(cached_);
        const std::string said = refusal_of([] { fetch(); });
        QCOMPARE(hub_->hub_tokens.back(), "Bearer from_variable"s);
        QVERIFY(said.find("HTTP 401") != std::string::npos &&
                said.find("from_variable") == std::string::npos);
    }

    void a_download_goes_on_where_it_broke_off() {
        hub_->cuts = 5;
        QVERIFY(fetches_the_weights());
        QCOMPARE(hub_->ranges,
                 (Strings{"", "bytes=1000-", "bytes=2000-", "bytes=3000-", "bytes=4000-", "bytes=5000-"}));
    }

    void a_cancelled_download_keeps_its_part() {
        hub_->cuts = 1;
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
        put(weights_part(), weights_.substr(0, 500));
        hub_->ignore_range = true;
        QVERIFY(fetches_the_weights());
        QCOMPARE(hub_->ranges, Strings{"bytes=500-"});
    }

    void a_damaged_part_is_fetched_anew() {
        put(weights_part(), "junk");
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
            put("huggingface/hub/.locks/models--org--model/" + weights_blob() + ".lock", ""), O_RDWR);
        QCOMPARE(::flock(lock.get(), LOCK_EX), 0);
        int waits = 0;
        const ModelFiles files = fetch(Fetch::Everything, [&](const std::string& file, int64_t, int64_t) {
            if (file == kWeightsFile && ++waits == 3) {
                put(cached_ / "blobs" / weights_blob(), weights_);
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

    void shards_are_fetched_and_read_as_one() {
        hub_->files.erase(kWeightsFile);
        hub_->files[kWeightsIndex] = R"({"weight_map": {"a": "1.safetensors", "b": "sub/2 b.safetensors"}})";
        hub_->files["1.safetensors"] = byte_tensor("a", "first");
        VERIFY_REFUSED(fetch(Fetch::Description), "lacks sub/2 b.safetensors");
        hub_->files["sub/2 b.safetensors"] = byte_tensor("b", "second");
        const TensorFiles shards = TensorFiles::of_model(fetch().folder);
        QCOMPARE(text_of(shards.tensors().at("a")) + text_of(shards.tensors().at("b")), "firstsecond"s);
    }

    void bin_weights_are_fetched_only_where_there_are_no_safetensors() {
        hub_->files["pytorch_model.bin.index.json"] = R"({"weight_map": {"a": "1.bin"}})";
        hub_->files["1.bin"] = read_file(REINS_SOURCE_DIR "/tests/formats/weights/zipped.bin");
        QVERIFY(!fs::exists(fetch().folder / "1.bin"));
        hub_->commit = std::string(40, 'd');
        hub_->files.erase(kWeightsFile);
        QVERIFY(!fetch(Fetch::Description).has_weights);
        QVERIFY(TensorFiles::of_model(fetch().folder).tensors().contains("a"));
        qputenv("HF_HUB_OFFLINE", "1");
        QCOMPARE(fetch().revision, hub_->commit);
    }

    void an_adapter_is_fetched_whole_and_then_needs_no_request() {
        hub_->files = {
            {kAdapterConfigFile, "{}"}, {kAdapterWeightsFile, weights_}, {kLegacyAdapterWeightsFile, "x"}};
        const ModelFiles files = fetch(Fetch::Description);
        QVERIFY(files.has_weights && is_adapter(files.folder));
        QCOMPARE(read_file(files.folder / kAdapterWeightsFile), weights_);
        QVERIFY(!fs::exists(files.folder / kLegacyAdapterWeightsFile));
        VERIFY_REFUSED(fetch(Fetch::Tokenizer), "use its base model");
        hub_->hub_tokens.clear();
        QCOMPARE(fetch_model("org/model", kLocalCommit, Fetch::Everything).folder, files.folder);
        qputenv("HF_HUB_OFFLINE", "1");
        QCOMPARE(fetch().folder, files.folder);
        QVERIFY(hub_->hub_tokens.empty());
    }

    void a_whole_model_with_an_adapter_beside_it_is_a_whole_model() {
        hub_->files[kAdapterConfigFile] = "{}";
        hub_->files[kAdapterWeightsFile] = "x";
        const fs::path folder = fetch(Fetch::Description).folder;
        QVERIFY(!is_adapter(folder));
        // As peft would leave the cache.
        for (const char* name : {kAdapterConfigFile, kAdapterWeightsFile})
            put(folder / name, hub_->files[name]);
        QVERIFY(!is_adapter(fetch_model("org/model", kLocalCommit, Fetch::Description).folder));
    }

    void names_from_outside_cannot_leave_the_cache() {
        VERIFY_REFUSED(fetch_model("org/model", "../../x", Fetch::Everything), "is not a valid revision");
        hub_->commit = "../../x";
        VERIFY_REFUSED(fetch(), "not a list of a model's files");
        hub_->commit = kLocalCommit;
        hub_->etag = "../../x";
        VERIFY_REFUSED(fetch(), "no size and checksum");
        for (const std::string name : {"../x", "/x", "a/../../x"}) {
            VERIFY_REFUSED(
                shard_names(put("index.json", fmt::format(R"({{"weight_map": {{"a": "{}"}}}})", name))),
                "its own folder");
        }
    }

    void a_model_that_cannot_be_had_is_refused_with_the_fix() {
        VERIFY_REFUSED(fetch_model("org/other", "main", Fetch::Tokenizer), "Check the spelling");
        hub_->files.erase(kWeightsFile);
        hub_->files["tf_model.h5"] = "x";
        VERIFY_REFUSED(fetch(Fetch::Description), "no model.safetensors or pytorch_model.bin");
        hub_->listing_status = 403;
        VERIFY_REFUSED(fetch(), "set HF_TOKEN");
    }

    void paths_never_reach_the_hub() {
        for (const char* name : {"./gone", "/no/where", "a/b/c", "~/model", "gone/", "builtin:huge", ""}) {
            VERIFY_REFUSED(fetch_model(name, "main", Fetch::Tokenizer), "There is no folder");
        }
        VERIFY_REFUSED(fetch_model(put("m/vocab.txt", "a"), "", Fetch::Tokenizer), "is a file");
        QVERIFY(!fetch_model(root_ / "m", "", Fetch::Tokenizer).has_weights);
        VERIFY_REFUSED(fetch_model(root_ / "m", "", Fetch::Description), "no config.json");
        put("m/config.json", "{}");
        put("m/model.safetensors", weights_);
        QVERIFY(fetch_model(root_ / "m", "", Fetch::Everything).has_weights);
        QVERIFY(hub_->hub_tokens.empty());
    }

    void racing_callers_get_one_whole_tiny_model() {
        std::vector<std::future<TensorFiles>> callers(4);
        for (auto& caller : callers) {
            caller = std::async(std::launch::async, [] {
                return TensorFiles::of_model(
                    fetch_model(std::string(kTinyModel), "", Fetch::Everything).folder);
            });
        }
        for (auto& caller : callers) {
            const TensorFiles files = caller.get();
            QCOMPARE(files.tensors().size(), size_t{2 + 2 * 12 + 2});
            std::vector<float> values(size_t{257} * 64);
            const auto bytes = files.tensors().at("transformer.wte.weight").bytes;
            QCOMPARE(bytes.size(), values.size() * sizeof(float));
            std::memcpy(values.data(), bytes.data(), bytes.size());
            // From NumPy's Mersenne Twister with seed 1.
            QVERIFY(values.front() == -0.012630615F && values.back() == -0.026056519F);
            double squares = 0;
            for (const double value : values) squares += value * value;
            QVERIFY(std::abs(std::sqrt(squares / values.size()) - 0.02) < 0.0005);
        }
    }

    void checksums_equal_the_known_ones() {
        QCOMPARE(sha256_of_file(put("a", "abc")),
                 "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"s);
        QCOMPARE(git_sha1_of_file(put("a", "")), "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"s);
    }

    void written_tensors_come_back_aligned() {
        const std::string data = "12345678";
        const auto bytes = std::as_bytes(std::span(data));
        write_safetensors(root_ / "w", {{"a", {"U8", {3}, bytes.first(3)}},
                                        {"empty", {"F32", {0, 2}, {}}},
                                        {"scalar", {"I64", {}, bytes}}});
        const TensorFiles files({root_ / "w"});
        QCOMPARE(text_of(files.tensors().at("a")), "123"s);
        QCOMPARE(files.tensors().at("empty").shape, (std::vector<int64_t>{0, 2}));
        QCOMPARE(text_of(files.tensors().at("scalar")), data);
        QVERIFY(reinterpret_cast<uintptr_t>(files.tensors().at("scalar").bytes.data()) % 8 == 0);
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument,
                                 write_safetensors(root_ / "w", {{"a", {"F32", {3}, bytes}}}));
    }

    void a_file_cut_anywhere_is_refused() {
        const std::string whole = byte_tensor("w", "abcd");
        for (size_t size = 0; size < whole.size(); ++size)
            VERIFY_REFUSED(open_tensors(whole.substr(0, size)), "a.safetensors");
    }

    void a_header_that_misstates_its_data_is_refused() {
        const auto with = [&](const std::string& dtype, const std::string& shape,
                              const std::string& offsets) {
            return open_tensors(stored(tensor_header("w", dtype, shape, offsets), "abcd"));
        };
        QCOMPARE(text_of(with("F32", "[1]", "[0,4]").tensors().at("w")), "abcd"s);
        VERIFY_REFUSED(with("F32", "[2]", "[0,4]"), "do not match F32 [2]");
        VERIFY_REFUSED(with("F32", "[4611686018427387905]", "[0,4]"),
                       "do not match");  // wraps round to 4 bytes
        VERIFY_REFUSED(with("F32", "[-1]", "[0,4]"), "lacks a valid");
        VERIFY_REFUSED(with("F32", "[1]", "[4,0]"), "is at bytes 4 to 0");
        VERIFY_REFUSED(with("Q4", "[1]", "[0,4]"), "unsupported type Q4");
        VERIFY_REFUSED(with("U8", "[2]", "[1,3]"), "overlap or leave a gap");
        VERIFY_REFUSED(open_tensors(std::string(16, '\xFF')), "header is too long");
        VERIFY_REFUSED(open_tensors("version https://git-lfs"), "git lfs pull");
    }

    void shards_must_hold_each_listed_tensor_once() {
        const fs::path shard = put("m/1.safetensors", byte_tensor("a", "x"));
        VERIFY_REFUSED(TensorFiles(std::vector{shard, shard}), "tensor a is also in an earlier file");
        put("m/model.safetensors.index.json",
            R"({"weight_map": {"a": "1.safetensors", "b": "1.safetensors"}})");
        VERIFY_REFUSED(TensorFiles::of_model(root_ / "m"), "lacks tensor b");
    }

    void a_datasets_file_is_pinned_to_its_commit() {
        hub_->files["data/a b.csv"] = "old";
        const DatasetFiles first = dataset("hf://datasets/org/rows/data/a b.csv");
        QCOMPARE(first.pinned, "hf://datasets/org/rows@" + kLocalCommit + "/data/a b.csv");
        QCOMPARE(first.shards.at(0).path,
                 root_ / "huggingface/hub/datasets--org--rows/snapshots" / kLocalCommit / "data/a b.csv");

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
        put(cached / "refs/main", kLocalCommit);
        put(cached / "snapshots" / kLocalCommit / "test.txt", "a");
        qputenv("HF_HUB_OFFLINE", "1");
        VERIFY_REFUSED(dataset("hf://datasets/org/rows"), "not fully in the Hugging Face cache");
        QCOMPARE(dataset_text("hf://datasets/org/rows#test"), "a"s);
    }

    void a_listing_that_the_hub_cut_short_is_read_page_by_page() {
        hub_->files.clear();
        for (int number = 0; number < 1300; ++number)
            hub_->files[fmt::format("{:04}.txt", number)] = std::to_string(number % 10);
        QCOMPARE(dataset_text("hf://datasets/org/rows/1299.txt"), "9"s);
        QCOMPARE(dataset_text("hf://datasets/org/rows/?201.txt"), "11"s);
    }

    void a_rate_limit_is_waited_out() {
        hub_->limited_until = std::chrono::steady_clock::now() + std::chrono::seconds(3);
        QVERIFY(fetches_the_weights());
        QCOMPARE(hub_->limited_requests, 1);
    }

    void the_variables_of_huggingface_hub_hold_back_the_token_and_requests() {
        put("huggingface/token", "from_file");
        qputenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
        fetch();
        QCOMPARE(std::ranges::max(hub_->hub_tokens), ""s);
        hub_->hub_tokens.clear();
        qputenv("TRANSFORMERS_OFFLINE", "1");
        QVERIFY(fetches_the_weights());
        VERIFY_REFUSED(dataset("hf://datasets/org/rows"), "TRANSFORMERS_OFFLINE is set");
        QVERIFY(hub_->hub_tokens.empty());
    }

    void a_datasets_revision_may_hold_slashes() {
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

QTEST_APPLESS_MAIN(HubTest)
#include "test_hub.moc"
