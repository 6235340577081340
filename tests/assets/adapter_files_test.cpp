// LoRA adapters as PEFT stores them.
#include <map>

#include "assets/adapters/adapter_files.h"
#include "assets/models/planned_model.h"
#include "formats/tensors/safetensors.h"
#include "tests/formats/tensor_files.h"
#include "tests/refusal.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;

class AdapterFilesTest : public QObject {
    Q_OBJECT

    using Shapes = std::map<std::string, std::vector<int64_t>>;

    TempFolder folder_;

    static AdapterConfig lora_with(const std::string& options) {
        Json json = {{"peft_type", "LORA"}};
        json.update(Json::parse("{" + options + "}"));
        return parse_adapter_config(json);
    }

    // Each tensor is filled with the length of its name.
    TensorFiles open_adapter(const Shapes& shapes) {
        StreamedTensors tensors;
        for (const auto& [name, shape] : shapes) {
            const Floats values(shape[0] * shape[1], name.size());
            tensors["base_model.model." + name] = {
                "F32", shape, [values](const ByteSink& sink) { sink(std::as_bytes(std::span(values))); }};
        }
        stream_safetensors(folder_ / kAdapterWeightsFile, tensors);
        return TensorFiles::of_adapter(folder_.path());
    }

private slots:
    void init() { folder_ = {}; }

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

    void legacy_tensor_names_are_normalized() {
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

    void the_trained_copy_of_pythias_head_wins() {
        const std::string trained = "embed_out.modules_to_save.default.weight";
        const TensorFiles files = open_adapter({{trained, {1, 1}}, {"embed_out.weight", {1, 1}}});
        QCOMPARE(floats_of(files.tensors().at("base_model.model.lm_head.weight")), Floats(1, trained.size()));
    }

    void tensors_that_are_not_lora_pairs_are_refused() {
        VERIFY_REFUSED(open_adapter({{"wte.lora_embedding_A", {2, 3}}}), "LoRA on wte");
        VERIFY_REFUSED(open_adapter({{"lm_head.lora_A.weight", {2, 3}}}), "modules_to_save");
        VERIFY_REFUSED(open_adapter({{"q.lora_magnitude_vector", {1, 3}}}), "lora_magnitude_vector");
        VERIFY_REFUSED(open_adapter({{"q.lora_A.weight", {2, 3}}}), "of the same rank for q");
        VERIFY_REFUSED(open_adapter({{"q.lora_A.weight", {2, 3}}, {"q.lora_B.weight", {2, 3}}}),
                       "of the same rank");
        VERIFY_REFUSED(open_adapter({}), "contains no tensors");
        fs::remove(folder_ / kAdapterWeightsFile);
        write_file_atomically(folder_ / kLegacyAdapterWeightsFile, saved_by_torch("zipped.bin"));
        VERIFY_REFUSED(TensorFiles::of_adapter(folder_.path()), "the tensor a, whose name does not begin");
    }

    void a_pinned_adapter_notices_other_weights_or_another_alpha() {
        const auto configure = [&](const std::string& options) {
            write_file_atomically(folder_ / kAdapterConfigFile, to_pretty(lora_with(options).json));
        };
        configure("");
        VERIFY_REFUSED(fetch_model(folder_.path(), "", Fetch::Description),
                       "has no adapter_model.safetensors");
        open_adapter({{"q.lora_A.weight", {2, 3}}, {"q.lora_B.weight", {5, 2}}});
        const PlannedModel pinned =
            pin_model(folder_.path(), "main", fetch_model(folder_.path(), "", Fetch::Description));
        configure(R"("base_model_name_or_path": "/moved")");
        QVERIFY(fetch_pinned(pinned, Fetch::Everything).has_weights);
        configure(R"("lora_alpha": 9)");
        VERIFY_REFUSED(fetch_pinned(pinned, Fetch::Everything), "have changed");
        configure("");
        open_adapter({{"qq.lora_A.weight", {2, 3}}, {"qq.lora_B.weight", {5, 2}}});
        VERIFY_REFUSED(fetch_pinned(pinned, Fetch::Everything), "have changed");
    }
};

REINS_TEST_SUITE(AdapterFilesTest)
#include "adapter_files_test.moc"
