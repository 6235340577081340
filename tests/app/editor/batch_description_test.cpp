// The sentence that describes the batch sizes.

#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "schema/config/config.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class BatchDescriptionTest : public QObject {
    Q_OBJECT

private slots:
    void it_counts_the_algorithms_own_unit() {
        for (const auto& [algorithm, parts] :
             {std::pair<std::string, QStringList>{"sft",
                                                  {"takes 6 examples from", "2 updates", "60 examples"}},
              {"dpo", {"6 pairs", "12 texts", "4 pairs at a time", "3 of a step's pairs"}},
              {"reward_model", {"6 pairs", "60 pairs"}},
              {"grpo",
               {"48 samples", "8 samples are compared", "12 updates", "2 more rounds", "at least 480"}},
              {"reinforce++", {"draws 6 samples", "1 epoch", "draws 60 samples"}}}) {
            const Json document = {{"steps", 10},
                                   {"algorithm", {{"name", algorithm}, {"resample", 2}}},
                                   {"batch", {{"prompts", 6}, {"mini", 4}}},
                                   {"devices", {{"ranks", 2}}}};
            const QString description = describe_batch_sizes(typed_config(resolve_config(document).document));
            for (const QString& part : parts)
                QVERIFY2(description.contains(part), qPrintable(part + ": " + description));
        }
    }

    void it_counts_both_passes_but_updates_only_for_the_trained_ones() {
        Config config{.steps = 10, .batch = {.prompts = 8, .samples_per_prompt = 1, .mini = 4, .epochs = 1}};
        config.generation.second_pass = SecondPassConfig{.trained = {false, true}};
        for (const char* part : {"draws 16 samples", "8 of them", "2 updates", "160 samples"}) {
            QVERIFY2(describe_batch_sizes(config).contains(part), part);
        }
    }

    void it_counts_a_short_last_update_and_gradient_accumulation() {
        const QString description = describe_batch_sizes(
            {.steps = 10,
             .batch = {.prompts = 25, .samples_per_prompt = 2, .mini = 16, .micro = 4, .epochs = 2},
             .devices = {.ranks = 3}});
        for (const char* part :
             {"50 samples", "8 updates", "up to 17", "up to 6", "over 2 micro-batches", "500 samples"}) {
            QVERIFY2(description.contains(part), part);
        }
    }
};

REINS_TEST_SUITE(BatchDescriptionTest)
#include "batch_description_test.moc"
