// Which of a model's files are fetched, and from where.
#include <fmt/format.h>

#include "assets/adapters/adapter_files.h"
#include "assets/models/model_files.h"
#include "formats/tensors/safetensors.h"
#include "tests/assets/hub_fixture.h"
#include "tests/assets/local_hub.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class ModelFilesTest : public QObject, private HubFixture {
    Q_OBJECT

private slots:
    void init() { start_hub(); }

    void a_description_leaves_the_weights_on_the_hub() {
        const ModelFiles files = fetch(Fetch::Description);
        QVERIFY(fs::exists(files.folder / "config.json"));
        QVERIFY(!files.has_weights);
        QVERIFY(hub_->ranges.empty());
    }

    void shards_are_fetched_and_read_as_one() {
        hub_->files.erase(kWeightsFile);
        hub_->files[kWeightsIndex] = R"({"weight_map": {"a": "1.safetensors", "b": "sub/2 b.safetensors"}})";
        hub_->files["1.safetensors"] = byte_tensor("a", "first");
        VERIFY_REFUSED(fetch(Fetch::Description), "lacks sub/2 b.safetensors");
        hub_->files["sub/2 b.safetensors"] = byte_tensor("b", "second");
        const TensorFiles shards = TensorFiles::of_model(fetch().folder);
        QCOMPARE(tensor_text(shards.tensors().at("a")) + tensor_text(shards.tensors().at("b")),
                 "firstsecond"s);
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

    void an_adapter_is_fetched_with_its_weights_and_then_needs_no_request() {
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

    void a_full_model_with_an_adapter_beside_it_is_a_full_model() {
        hub_->files[kAdapterConfigFile] = "{}";
        hub_->files[kAdapterWeightsFile] = "x";
        const fs::path folder = fetch(Fetch::Description).folder;
        QVERIFY(!is_adapter(folder));
        // As peft would leave the cache.
        for (const char* name : {kAdapterConfigFile, kAdapterWeightsFile})
            folder_.write(folder / name, hub_->files[name]);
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
            VERIFY_REFUSED(shard_names(folder_.write(
                               "index.json", fmt::format(R"({{"weight_map": {{"a": "{}"}}}})", name))),
                           "its own folder");
        }
    }

    void an_unavailable_model_is_refused_with_the_fix() {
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
        VERIFY_REFUSED(fetch_model(folder_.write("m/vocab.txt", "a"), "", Fetch::Tokenizer), "is a file");
        QVERIFY(!fetch_model(folder_ / "m", "", Fetch::Tokenizer).has_weights);
        VERIFY_REFUSED(fetch_model(folder_ / "m", "", Fetch::Description), "no config.json");
        folder_.write("m/config.json", "{}");
        folder_.write("m/model.safetensors", weights_);
        QVERIFY(fetch_model(folder_ / "m", "", Fetch::Everything).has_weights);
        QVERIFY(hub_->hub_tokens.empty());
    }
};

REINS_TEST_SUITE(ModelFilesTest)
#include "model_files_test.moc"
