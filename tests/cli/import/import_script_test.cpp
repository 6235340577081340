// Whatever a Python script passes to its trainer is imported, named in a note, or refused.
#include <fmt/format.h>

#include <utility>

#include "tests/cli/import/foreign_jobs.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class ImportScriptTest : public QObject {
    Q_OBJECT

    static ImportedJob script(const std::string& source) { return import_job("a.py", source); }

    // `before` and `after` are lines around the creation of the trainer.
    static ImportedJob grpo(const std::string& before, const std::string& arguments = "",
                            const std::string& after = "") {
        return script(
            fmt::format("from peft import LoHaConfig, PeftModel\n"
                        "from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification\n"
                        "from trl import GRPOConfig, GRPOTrainer, clone_chat_template\n"
                        "model = AutoModelForCausalLM.from_pretrained('org/m')\n"
                        "judge = AutoModelForSequenceClassification.from_pretrained('org/r')\n"
                        "{}\n"
                        "trainer = GRPOTrainer(model, judge, GRPOConfig(), {})\n"
                        "{}\n"
                        "trainer.train()\n",
                        before, arguments, after));
    }

private slots:
    void the_policy_and_the_reference_are_those_passed_to_the_trainer() {
        const ImportedJob job = script(
            "from transformers import AutoModelForCausalLM\n"
            "from trl import DPOConfig, DPOTrainer\n"
            "frozen = AutoModelForCausalLM.from_pretrained('org/first')\n"
            "trained = AutoModelForCausalLM.from_pretrained('org/second')\n"
            "DPOTrainer(trained, ref_model=frozen, args=DPOConfig()).train()\n");
        QVERIFY(job.at("/policy/model") == Json("org/second"));
        QVERIFY(job.at("/policy/reference") == Json("org/first"));
    }

    void a_trainer_argument_that_is_not_imported_is_named() {
        for (const char* argument : {"tools", "environment_factory", "callbacks", "invented"}) {
            const ImportedJob job = script(fmt::format(
                "import mine\nfrom trl import *\nGRPOTrainer('o/m', 'o/r', GRPOConfig(), {}=mine.it).train()",
                argument));
            QVERIFY2(job.mentions(argument), argument);
        }
    }

    void the_trainers_quantization_is_imported() {
        const ImportedJob job = script(
            "from peft import LoraConfig\n"
            "from transformers import BitsAndBytesConfig\n"
            "from trl import SFTConfig, SFTTrainer\n"
            "nf4 = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type='nf4')\n"
            "SFTTrainer('org/m', SFTConfig(), peft_config=LoraConfig(), quantization_config=nf4).train()\n");
        QVERIFY(job.at("/policy/quantization") == Json("nf4"));
    }

    void an_unsupported_trainer_is_never_mistaken_for_another() {
        for (const auto& names : {std::pair{"KTO", "KTO"}, {"ORPO", "DPO"}, {"OnlineDPO", "OnlineDPO"}}) {
            const std::string source =
                fmt::format("from trl import *\n{}Trainer('org/m', args={}Config(beta=0.1)).train()",
                            names.first, names.second);
            VERIFY_REFUSED(script(source), names.first);
        }
    }

    void a_change_to_a_model_is_named() {
        for (const auto& [line, name] :
             {std::pair{"judge = PeftModel.from_pretrained(judge, 'org/a')", "adapter"},
              {"model = PeftModel.from_pretrained(model, 'org/sft').merge_and_unload()", "org/sft"},
              {"model = PeftModel.from_pretrained(model, 'org/a', revision='v3')", "revision"},
              {"model.config.rope_theta = 5", "rope_theta"},
              {"model.model.embed_tokens.requires_grad_(False)", "requires_grad_"},
              {"for p in model.parameters(): p.requires_grad = False", "requires_grad"},
              {"import mine; mine.freeze(model)", "freeze"},
              {"clone_chat_template(model, None, 'org/c')", "clone_chat_template"}})
            QVERIFY2(grpo(line).mentions(name), line);
    }

    void a_setting_that_is_changed_on_the_trainer_is_imported() {
        QVERIFY(grpo("", "", "trainer.args.learning_rate = 0.25").at("/optimizer/lr") == Json(0.25));
    }

    void the_last_dataset_assigned_to_the_trainer_is_imported() {
        const std::string first = "from datasets import load_dataset; rows = load_dataset('org/first'); ";
        const std::string last = "load_dataset('org/last', split='train')";
        const std::string argument = "train_dataset=rows['train']";
        const ImportedJob in_the_dict = grpo(first + "rows['train'] = " + last, argument);
        const ImportedJob on_the_trainer = grpo(first, argument, "trainer.train_dataset = " + last);
        for (const ImportedJob& job : {in_the_dict, on_the_trainer})
            QVERIFY(job.at("/data/train").get<std::string>().find("org/last") != std::string::npos);
    }

    void a_scripts_eval_file_is_imported() {
        const TempFolder folder;
        const fs::path train = folder.write("a.jsonl", R"({"prompt": "a"})");
        const fs::path eval = folder.write("b.jsonl", R"({"prompt": "a"})");
        const ImportedJob job = import_job("train.py",
                                           "load_dataset('json', data_files={'train': 'a.jsonl', 'test': "
                                           "'b.jsonl'})\nGRPOConfig(max_steps=2)",
                                           folder);
        QCOMPARE(job.at("/data/train").get<std::string>(), train.string());
        QCOMPARE(job.at("/data/eval").get<std::string>(), eval.string());
    }

    void another_kind_of_adapter_or_an_experimental_trainer_is_refused() {
        VERIFY_REFUSED(grpo("", "peft_config=LoHaConfig(r=4)"), "LoHa");
        VERIFY_REFUSED(grpo("from trl.experimental.gspo_token import GRPOTrainer"), "gspo_token");
    }

    void an_unusable_script_is_refused_with_the_reason() {
        VERIFY_REFUSED(script("x = (\n"), "not valid Python at line 1");
        VERIFY_REFUSED(script("print('hello')"), "creates no PPOConfig");
        VERIFY_REFUSED(script("c = DPOConfig()\nc.me = c"), "too deeply nested");
    }
};

REINS_TEST_SUITE(ImportScriptTest)
#include "import_script_test.moc"
