// The table of model families, and the specs that they read from config.json.
#include "assets/models/families/families.h"

#include <string>
#include <vector>

#include "tests/suite.h"

using namespace reins;

class ModelFamiliesTest : public QObject {
    Q_OBJECT

    static std::string guessed_type(const std::string& name) {
        const ModelFamily* family = guess_model_family(name);
        return family != nullptr ? family->type : "";
    }

    static int64_t parameter_count(const std::vector<ModuleShape>& modules) {
        int64_t count = 0;
        for (const ModuleShape& module : modules)
            count += module.out * (module.in == 0 ? 1 : module.in) + (module.has_bias ? module.out : 0);
        return count;
    }

private slots:
    void a_name_belongs_to_the_family_that_it_mentions_last() {
        QVERIFY(guessed_type("distilbert/distilgpt2") == "gpt2");
        QVERIFY(guessed_type("distilbert/distilbert-base-uncased") == "distilbert");
        QVERIFY(guessed_type("FacebookAI/roberta-base") == "roberta");
        QVERIFY(guessed_type("microsoft/DialoGPT-small") == "gpt2");
        QVERIFY(guessed_type("/home/albert/Llama-3.2-1B") == "llama");
        QVERIFY(guessed_type("google/gemma-2b").empty());
    }

    // The counts are transformers' num_parameters() for the default config of each class.
    void default_configs_have_the_parameter_counts_of_transformers() {
        const auto backbone = [](const ModelFamily& family) {
            return parameter_count(family.read(Json::object()).backbone_modules());
        };
        QCOMPARE(backbone(families::gpt2()), int64_t{124'439'808});
        QCOMPARE(backbone(families::distilbert()), int64_t{66'362'880});
        // BertModel includes the pooler.
        const ModelSpec bert = families::bert().read(Json::object());
        QCOMPARE(
            parameter_count(bert.backbone_modules()) + parameter_count({bert.classifier_modules(1).front()}),
            int64_t{109'482'240});
    }
};

REINS_TEST_SUITE(ModelFamiliesTest)
#include "model_families_test.moc"
