// NF4, older .bin files, and adapters as PEFT stores them.
#include <QTemporaryDir>
#include <QTest>
#include <cstring>
#include <random>

#include "assets/adapters/adapter_files.h"
#include "assets/models/planned_model.h"
#include "formats/tensors/nf4.h"
#include "formats/tensors/safetensors.h"
#include "tests/refusal.h"

using namespace reins;
using namespace std::string_literals;

namespace {

using Floats = std::vector<float>;
using Shapes = std::map<std::string, std::vector<int64_t>>;

Floats floats_of(const StoredTensor& tensor) {
    Floats values(tensor.bytes.size() / sizeof(float));
    std::memcpy(values.data(), tensor.bytes.data(), tensor.bytes.size());
    return values;
}

std::string saved_by_torch(const std::string& name) {
    return read_file(fs::path(REINS_SOURCE_DIR) / "tests/formats/weights" / name);
}

AdapterConfig lora_with(const std::string& options) {
    Json json = {{"peft_type", "LORA"}};
    json.update(Json::parse("{" + options + "}"));
    return parse_adapter_config(json);
}

}  // namespace

class WeightsTest : public QObject {
    Q_OBJECT

    std::unique_ptr<QTemporaryDir> temporary_;
    fs::path root_;

    TensorFiles open_bin(const std::string& content) {
        write_file_atomically(root_ / "pytorch_model.bin", content);
        return TensorFiles::of_model(root_);
    }

    // Each tensor is filled with the length of its name.
    TensorFiles open_adapter(const Shapes& shapes) {
        StreamedTensors tensors;
        for (const auto& [name, shape] : shapes) {
            const Floats values(shape[0] * shape[1], name.size());
            tensors["base_model.model." + name] = {
                "F32", shape, [values](const ByteSink& sink) { sink(std::as_bytes(std::span(values))); }};
        }
        stream_safetensors(root_ / kAdapterWeightsFile, tensors);
        return TensorFiles::of_adapter(root_);
    }

private slots:
    void init() {
        temporary_ = std::make_unique<QTemporaryDir>();
        root_ = temporary_->path().toStdString();
    }

    // The codes are those of bitsandbytes' quantize_4bit.
    void nf4_packs_the_first_value_high_and_pads_with_zero() {
        Floats values(64, 0);
        values.insert(values.end(), {-2, 2, 1, 0.2F, -0.9F});
        std::vector<uint8_t> codes(35);
        Floats scales(2);
        quantize_nf4(values, codes, scales);
        std::vector<uint8_t> expected(32, 0x77);
        expected.insert(expected.end(), {0x0F, 0xC8, 0x37});
        QCOMPARE(codes, expected);
        QCOMPARE(scales, (Floats{0, 2}));

        Floats back(values.size(), 9);
        dequantize_nf4(codes, scales, back);
        QCOMPARE(Floats(back.begin() + 63, back.end()),
                 (Floats{0, -2, 2, 0.88141966F, 0.1591606F, -0.789835F}));
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, dequantize_nf4(codes, Floats(1), back));
    }

    void both_bin_formats_give_their_tensors() {
        for (const char* name : {"zipped.bin", "legacy.bin"}) {
            const TensorFiles files = open_bin(saved_by_torch(name));
            QCOMPARE(floats_of(files.tensors().at("a")), (Floats{0, 1, 2, 3, 4, 5}));
            QCOMPARE(floats_of(files.tensors().at("b")), (Floats{1, 4, 2, 5}));
        }
    }

    void a_bin_file_from_python_2_is_read() {
        // Short byte strings, long integers, a list of pairs, and a view of elements 1 and 2 of a storage.
        const std::string tensors =
            "\x80\x02"
            "ccollections\nOrderedDict\n](](U\x01wctorch._utils\n_rebuild_tensor\n("
            "(U\x07storagectorch\nByteStorage\nU\x01kU\x03"
            "cpu\x8a\x01\x04U\x01vK\x01K\x02\x87tQ"
            "\x8a\x00\x8a\x01\x02\x85\x8a\x01\x01\x85tRee\x85R."s;
        const TensorFiles files = open_bin(
            "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\x02M\xe9\x03.\x80\x02}."s +
            tensors + "\x80\x02]U\x01ka.\x04\0\0\0\0\0\0\0wxyz"s);
        const auto bytes = files.tensors().at("w").bytes;
        QCOMPARE(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()), "xy"s);
    }

    void a_bin_file_cut_anywhere_is_refused() {
        for (const char* name : {"zipped.bin", "legacy.bin"}) {
            const std::string whole = saved_by_torch(name);
            for (size_t size = 0; size < whole.size(); ++size)
                VERIFY_REFUSED(open_bin(whole.substr(0, size)), "pytorch_model.bin");
        }
        VERIFY_REFUSED(open_bin("version https://git-lfs"), "git lfs pull");
        VERIFY_REFUSED(open_bin("<!DOCTYPE html>"), "does not start like a torch.save file");
    }

    void a_damaged_bin_file_is_refused_or_gives_whole_tensors() {
        std::mt19937 random(1);
        int refused = 0;
        for (int trial = 0; trial < 4000; ++trial) {
            std::string content = saved_by_torch(trial % 2 == 0 ? "zipped.bin" : "legacy.bin");
            for (int hits = 1 + trial % 3; hits > 0; --hits) {
                const size_t place = random() % content.size();
                content[place] = static_cast<char>(trial % 5 == 0 ? content[place] + 1 : random());
            }
            try {
                // Encoding reads every byte, and throws if a tensor's size and shape disagree.
                std::string copy;
                encode_safetensors(streamed(open_bin(content).tensors()),
                                   [&](std::span<const std::byte> bytes) {
                                       copy.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
                                   });
            } catch (const InputError&) {
                ++refused;
            }
        }
        QVERIFY(refused > 1000 && refused < 4000);
    }

    void the_scale_follows_alpha_its_patterns_and_rslora() {
        QCOMPARE(lora_with("").scale("h.0.c_fc", 4), 2.0);
        QCOMPARE(lora_with(R"("lora_alpha": 6, "use_rslora": true)").scale("h.0.c_fc", 4), 3.0);
        const AdapterConfig config =
            lora_with(R"("lora_alpha": 6, "alpha_pattern": {"^h.1.c_fc": 1, "c_fc": 2, "proj": 3})");
        QCOMPARE(config.scale("h.1.c_fc", 4), 0.25);
        QCOMPARE(config.scale("h.11.c_fc", 4), 0.5);
        QCOMPARE(config.scale("h.1.c_proj", 4), 1.5);
    }

    void a_new_config_reads_back() {
        const AdapterConfig config =
            parse_adapter_config(new_adapter_config("org/base", 4, 0.5, {"q"}, {}, false));
        QVERIFY(config.base_model == "org/base" && !config.is_classifier);
        QCOMPARE(config.scale("q", 4), 0.125);
        QVERIFY(lora_with(R"("task_type": "SEQ_CLS", "base_model_name_or_path": null)").is_classifier);
    }

    void what_is_not_plain_lora_is_refused_by_name() {
        lora_with(R"("use_dora": false, "loftq_config": {}, "bias": "none", "init_lora_weights": "eva")");
        lora_with(R"("eva_config": {"rho": 2}, "target_parameters": null, "qalora_group_size": 16)");
        for (const std::string option :
             {R"("peft_type": "IA3")", R"("task_type": "SEQ_2_SEQ_LM")", R"("use_dora": true)",
              R"("bias": "all")", R"("lora_bias": true)", R"("layer_replication": [[0, 1]])",
              R"("trainable_token_indices": [0])", R"("target_parameters": ["w"])",
              R"("alora_invocation_tokens": [1])", R"("use_qalora": true)",
              R"("init_lora_weights": "pissa_niter_4")", R"("init_lora_weights": "olora")",
              R"("loftq_config": {"loftq_bits": 4})", R"("kasa_config": {"beta": 1})", R"("lora_alpha": "8")",
              R"("alpha_pattern": {"+": 1})", R"("alpha_pattern": {"q": null})", R"("use_rslora": "yes")"}) {
            VERIFY_REFUSED(lora_with(option), option.substr(1, option.find('"', 1) - 1));
        }
    }

    void older_spellings_of_tensor_names_become_todays() {
        const std::string trained = "score.modules_to_save.default.weight";
        const TensorFiles files = open_adapter({{"q.lora_A.default.weight", {2, 3}},
                                                {"q.lora_B.weight", {5, 2}},
                                                {"norm.modules_to_save.weight", {1, 1}},
                                                {"score.original_module.weight", {1, 1}},
                                                {"score.weight", {1, 1}},
                                                {trained, {1, 1}}});
        Shapes found;
        for (const auto& [name, tensor] : files.tensors())
            found[name.substr(kAdapterPrefix.size())] = tensor.shape;
        QCOMPARE(found, (Shapes{{"norm.weight", {1, 1}},
                                {"q.lora_A.weight", {2, 3}},
                                {"q.lora_B.weight", {5, 2}},
                                {"score.weight", {1, 1}}}));
        QCOMPARE(floats_of(files.tensors().at("base_model.model.score.weight")), Floats(1, trained.size()));
    }

    void tensors_that_are_no_lora_pairs_are_refused() {
        VERIFY_REFUSED(open_adapter({{"wte.lora_embedding_A", {2, 3}}}), "LoRA on wte");
        VERIFY_REFUSED(open_adapter({{"lm_head.lora_A.weight", {2, 3}}}), "modules_to_save");
        VERIFY_REFUSED(open_adapter({{"q.lora_magnitude_vector", {1, 3}}}), "lora_magnitude_vector");
        VERIFY_REFUSED(open_adapter({{"q.lora_A.weight", {2, 3}}}), "of the same rank for q");
        VERIFY_REFUSED(open_adapter({{"q.lora_A.weight", {2, 3}}, {"q.lora_B.weight", {2, 3}}}),
                       "of the same rank");
        VERIFY_REFUSED(open_adapter({}), "contains no tensors");
        fs::remove(root_ / kAdapterWeightsFile);
        write_file_atomically(root_ / kLegacyAdapterWeightsFile, saved_by_torch("zipped.bin"));
        VERIFY_REFUSED(TensorFiles::of_adapter(root_), "the tensor a, whose name does not begin");
    }

    void a_pinned_adapter_notices_other_weights_or_another_alpha() {
        const auto configure = [&](const std::string& options) {
            write_file_atomically(root_ / kAdapterConfigFile, to_pretty(lora_with(options).json));
        };
        configure("");
        VERIFY_REFUSED(fetch_model(root_, "", Fetch::Description), "has no adapter_model.safetensors");
        open_adapter({{"q.lora_A.weight", {2, 3}}, {"q.lora_B.weight", {5, 2}}});
        const PlannedModel pinned = pin_model(root_, "main", fetch_model(root_, "", Fetch::Description));
        configure(R"("base_model_name_or_path": "/moved")");
        QVERIFY(fetch_pinned(pinned, Fetch::Everything).has_weights);
        configure(R"("lora_alpha": 9)");
        VERIFY_REFUSED(fetch_pinned(pinned, Fetch::Everything), "have changed");
        configure("");
        open_adapter({{"qq.lora_A.weight", {2, 3}}, {"qq.lora_B.weight", {5, 2}}});
        VERIFY_REFUSED(fetch_pinned(pinned, Fetch::Everything), "have changed");
    }
};

QTEST_APPLESS_MAIN(WeightsTest)
#include "test_weights.moc"
