// Imports a launcher's file on its own, and refuses a file that cannot be imported, with the reason.
#include <vector>

#include "tests/cli/import/foreign_jobs.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class ImportFilesTest : public QObject {
    Q_OBJECT

    static std::string zero_stage(int stage) {
        return "compute_environment: LOCAL_MACHINE\n"
               "distributed_type: DEEPSPEED\n"
               "downcast_bf16: no\n"
               "mixed_precision: 'no'\n"
               "num_machines: 1\n"
               "num_processes: 4\n"
               "deepspeed_config:\n"
               "  gradient_accumulation_steps: 1\n"
               "  offload_optimizer_device: none\n"
               "  zero3_init_flag: true\n"
               "  zero_stage: " +
               std::to_string(stage);
    }

private slots:
    void a_launchers_file_sets_the_ranks_and_the_sharding() {
        struct Case {
            std::string file, sharding, noted_key;
        };
        const std::vector<Case> cases = {
            {zero_stage(0), "none", ""},
            {zero_stage(1), "optimizer", ""},
            {zero_stage(2), "optimizer", "accelerate.deepspeed_config.zero_stage: "},
            {"{num_processes: 4, deepspeed_config: {deepspeed_config_file: configs/ds.json}}", "full",
             "deepspeed.zero_optimization.offload_param.device: "},
            {"{num_processes: 4, distributed_type: FSDP, fsdp_config: {fsdp_reshard_after_forward: true}}",
             "full", ""},
            {"{num_processes: 4, distributed_type: FSDP, fsdp_config: {fsdp_sharding_strategy: 2}}",
             "optimizer", ""},
        };
        const TempFolder folder;
        folder.write("configs/ds.json",
                     R"({"zero_optimization": {"stage": 3, "offload_param": {"device": "cpu"}}})");
        for (const auto& [file, sharding, noted_key] : cases) {
            const ImportedJob job = import_job("configs/launch.yaml", file, folder);
            QCOMPARE(job.at("/devices").dump(), (Json{{"ranks", 4}, {"sharding", sharding}}).dump());
            QVERIFY2(job.mentions(noted_key), job.notes.c_str());
        }
    }

    void an_unusable_configuration_is_refused_with_the_reason() {
        VERIFY_REFUSED(import_job("a.json", R"({"learning_rate": 1e-05})"), "--set algorithm.name");
        VERIFY_REFUSED(import_job("a.json", R"({"total_episodes": 1000, "cliprange": 0.2})"), "TRL 0.12");
        VERIFY_REFUSED(import_job("a.json", R"({"batch_size": "many"})"),
                       "batch_size: \"many\" is not allowed");
        VERIFY_REFUSED(import_job("a.json", R"({"ppo_epochs": 4, "lam": 2})"), "algorithm.lambda (from lam)");
        VERIFY_REFUSED(import_job("a.json", R"({"policy": {"model": "gpt2"}})"),
                       "Reins configuration already");
        VERIFY_REFUSED(import_job("a.yml", ""), "holds no settings");
    }
};

REINS_TEST_SUITE(ImportFilesTest)
#include "import_files_test.moc"
