// The built-in rollout engine, on the tiny model.
#include <c10/core/GradMode.h>
#include <algorithm>
#include <set>

#include "assets/models/tiny_model.h"
#include "engine/models/responses.h"
#include "engine/rollout/local_engine.h"
#include "tests/engine/tested_backend.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class LocalEngineTest : public QObject {
    Q_OBJECT

    using Requests = std::vector<GenerationRequest>;

private Q_SLOTS:
    void multi_step_decoding_continuous_batching_and_preemption_change_no_token() {
        const fs::path folder = tiny_model_folder();
        const ModelInfo info = read_model_info(folder, ModelRole::Policy);
        const Model reference = load_model(folder, info, {.chosen_backend = &libtorch_backend()});
        const Model model =
            load_model(folder, info, {.device = tested_device(), .chosen_backend = &tested_backend()});
        GenerationConfig config;
        config.top_p = 0.9;
        config.min_new_tokens = 90;
        config.stop_strings = {"a", "b", "c", "d", "e", "f", "g", "h"};
        Requests requests;
        for (int i = 0; i < 8; ++i)
            requests.push_back(
                {Tokens(1 + i / 3 * 9, 70 + i / 3), i == 4 ? 5 : 108 - i, static_cast<uint64_t>(i)});
        const auto generate_with = [&](const Model& policy, const LocalEngineOptions& options) {
            const auto engine = make_local_engine(Tokenizer(folder), options);
            engine->set_weights(policy, nullptr);
            return generate(*engine, requests, config);
        };
        const auto alone = generate_with(reference, {.max_rows = 1});
        // Three sequences are admitted to 16 pages for their first 64 tokens, and then outgrow them.
        const auto together = generate_with(model, {.cache_tokens = 256, .max_rows = 5, .steps_per_sync = 8});
        std::set<FinishReason> finishes;
        for (size_t i = 0; i < requests.size(); ++i) {
            QVERIFY(together[i].tokens == alone[i].tokens && together[i].finish == alone[i].finish);
            const c10::NoGradGuard no_gradient;
            const PromptResponse sample{requests[i].prompt, alone[i].tokens};
            const ResponseScores full = score_responses(reference, nullptr, {&sample, 1}, 1.0);
            QVERIFY(relative_error(at::tensor(together[i].logprobs), full.logprobs.to(at::kDouble)) < 1e-5);
            QVERIFY(relative_error(at::tensor(together[i].entropy), full.entropy.to(at::kDouble)) < 1e-5);
            finishes.insert(alone[i].finish);
        }
        QVERIFY(std::ranges::any_of(together, &Generation::was_preempted));
        QVERIFY2(finishes.size() > 1, "The case must end some rows early.");
    }
};

REINS_TEST_SUITE(LocalEngineTest)
#include "local_engine_test.moc"
