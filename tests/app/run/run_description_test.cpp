// The line that says what a run trains.
#include "app/run/run_description.h"

#include <QTest>

#include "tests/suite.h"

using namespace reins;

class RunDescriptionTest : public QObject {
    Q_OBJECT

private slots:
    void a_model_that_a_run_exported_is_named_by_that_run_and_step() {
        QCOMPARE(app::short_model_name("/runs/sft-1/exports/step-000120-77a20ee0"), "sft-1@120");
        QCOMPARE(app::short_model_name("/models/exports/final"), "final");
    }

    void the_data_is_named_by_its_dataset_file_or_folder() {
        const auto described = [](const Json& train) {
            return app::describe_training(
                {{"algorithm", {{"name", "reward_model"}}}, {"data", {{"train", train}}}});
        };
        for (const char* train : {"hf://datasets/openai/gsm8k#main/train", "/d/gsm8k.jsonl.gz",
                                  "/d/gsm8k/train.csv", "/d/gsm8k/part-*.parquet"})
            QCOMPARE(described(train), "Reward model · gsm8k");
        QCOMPARE(described(Json::array({"/a.txt", "/b.txt"})), "Reward model · a and 1 more");
        QCOMPARE(app::describe_training(Json()), "");
    }
};

REINS_TEST_SUITE(RunDescriptionTest)
#include "run_description_test.moc"
