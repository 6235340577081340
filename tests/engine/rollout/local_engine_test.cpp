// The built-in rollout engine, on the tiny model.
#include <c10/core/GradMode.h>
#include <algorithm>
#include <map>
#include <numeric>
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

    static constexpr int kEpisodes = 6;
    static constexpr int kTurns = 3;

    struct Episodes {
        std::vector<Trajectory> samples;
        int64_t computed_tokens = 0;
        bool was_preempted = false;
    };

    // The second layer has a sliding window. Forward passes are so short that appended tokens span several.
    static Model windowed_model(at::Device device, const Backend& backend) {
        ModelInfo info = read_model_info(tiny_model_folder(), ModelRole::Policy);
        info.blocks[1].attention.sliding_window = 21;
        return load_model(tiny_model_folder(), info,
                          {.device = device, .chosen_backend = &backend, .planned_micro_batch_tokens = 24});
    }

    // Two groups of three. One episode starts every `delay` bursts, and each waits that long for its results.
    static Episodes run_episodes(const Model& model, const LocalEngineOptions& options, int delay) {
        GenerationConfig config;
        config.min_new_tokens = 4;
        config.stop_strings = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o"};
        std::vector<SequenceBounds> bounds;
        bounds.reserve(kEpisodes);
        for (int i = 0; i < kEpisodes; ++i) bounds.push_back({20 + i / 3 * 13, 130, i % 3 > 0, true});
        const auto engine = make_local_engine(Tokenizer(tiny_model_folder()), options);
        engine->set_weights(model, nullptr);
        const auto session = engine->start(bounds, config);
        Episodes result;
        std::vector<int> turns(kEpisodes);
        std::multimap<int, int64_t> due;
        const auto limit = [&](int64_t i) {
            return static_cast<int>(3 + (5 * i + int64_t{7} * turns[i]) % 12);
        };
        const auto seed = [&](int64_t i) { return static_cast<uint64_t>(10 * i + turns[i]); };
        for (int i = 0; i < kEpisodes; ++i) due.emplace(i * delay, i);
        for (int burst = 0; session->is_busy() || !due.empty(); ++burst) {
            for (; !due.empty() && due.begin()->first <= burst; due.erase(due.begin())) {
                const int64_t i = due.begin()->second;
                if (turns[i] == 0) {
                    result.samples.push_back({Tokens(bounds[i].prompt_tokens, 70)});
                    session->submit({result.samples[i].prompt, limit(i), seed(i), true});
                    continue;
                }
                Trajectory& sample = result.samples[i];
                Tokens appended(i * turns[i] * 17 % 40);
                std::iota(appended.begin(), appended.end(), static_cast<TokenId>(i));
                sample.response.insert(sample.response.end(), appended.begin(), appended.end());
                sample.loss_mask.resize(sample.response.size(), false);
                session->resume(i, {appended, limit(i), seed(i)});
            }
            for (const auto& [i, turn] : session->run_burst()) {
                Trajectory& sample = result.samples[i];
                sample.response.insert(sample.response.end(), turn.tokens.begin(), turn.tokens.end());
                sample.loss_mask.resize(sample.response.size(), true);
                std::ranges::copy(turn.logprobs, std::back_inserter(sample.sampler_logprobs));
                result.was_preempted = result.was_preempted || turn.was_preempted;
                if (++turns[i] < kTurns)
                    due.emplace(burst + delay, i);
                else
                    session->release(i);
            }
        }
        result.computed_tokens = session->computed_tokens();
        return result;
    }

private Q_SLOTS:
    void continued_turns_match_a_forward_pass_and_are_computed_once_data() {
        QTest::addColumn<int>("cache_tokens");
        QTest::addColumn<int>("max_rows");
        QTest::addColumn<int>("steps");
        QTest::addColumn<int>("delay");
        QTest::newRow("together") << 0 << 8 << 8 << 0;
        QTest::newRow("staggered") << 0 << 8 << 1 << 3;
        QTest::newRow("more parked than rows") << 0 << 2 << 8 << 2;
        QTest::newRow("each after the previous has ended") << 0 << 1 << 8 << 0;
        QTest::newRow("full pool") << 176 << 8 << 8 << 2;
    }
    void continued_turns_match_a_forward_pass_and_are_computed_once() {
        QFETCH(const int, cache_tokens);
        QFETCH(const int, max_rows);
        QFETCH(const int, steps);
        QFETCH(const int, delay);
        const Model reference = windowed_model(at::kCPU, libtorch_backend());
        const Episodes alone = run_episodes(reference, {.max_rows = 1}, 0);
        const Episodes episodes = run_episodes(
            windowed_model(tested_device(), tested_backend()),
            {.cache_tokens = cache_tokens, .max_rows = max_rows, .steps_per_sync = steps}, delay);
        const c10::NoGradGuard no_gradient;
        int64_t distinct_inputs = 19 + 32;  // the two prompts, whose last tokens are each sequence's own
        for (int i = 0; i < kEpisodes; ++i) {
            const Trajectory& sample = episodes.samples[i];
            QVERIFY(sample.response == alone.samples[i].response);
            const at::Tensor full = score_responses(reference, nullptr, TargetTokens(sample), 1.0).logprobs;
            QVERIFY(relative_error(at::tensor(sample.sampler_logprobs), full.to(at::kDouble)) < 1e-6);
            distinct_inputs += std::ssize(sample.response);
        }
        QCOMPARE(episodes.was_preempted, cache_tokens > 0);
        QVERIFY(cache_tokens > 0 ? episodes.computed_tokens > distinct_inputs
                                 : episodes.computed_tokens == distinct_inputs);
    }

    void min_new_tokens_and_stop_strings_count_from_the_start_of_each_turn() {
        const Model model = windowed_model(tested_device(), tested_backend());
        GenerationConfig config;
        config.min_new_tokens = 3;
        // Every byte ends a turn, since one that is not valid alone decodes as U+FFFD.
        for (int byte = 0; byte < 128; ++byte) config.stop_strings.emplace_back(1, static_cast<char>(byte));
        config.stop_strings.emplace_back("\uFFFD");
        const auto engine = make_local_engine(Tokenizer(tiny_model_folder()));
        engine->set_weights(model, nullptr);
        const auto session = engine->start(std::vector<SequenceBounds>{{2, 64, false, true}}, config);
        session->submit({{70, 71}, 20, 0, true});
        for (uint64_t turn = 1; turn <= 3; ++turn) {
            std::vector<RolloutSession::Finished> finished;
            while (session->is_busy()) finished = session->run_burst();
            QCOMPARE(finished.at(0).generation.tokens.size(), 4);
            QCOMPARE(finished.at(0).generation.finish, FinishReason::Stop);
            session->resume(0, {{72, 73}, 20, turn});
        }
    }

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
            const TargetTokens targets(single_turn(requests[i].prompt, alone[i].tokens));
            const ResponseScores full = score_responses(reference, nullptr, targets, 1.0);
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
