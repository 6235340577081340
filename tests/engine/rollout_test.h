// The scheduler, and the built-in engine on the tiny model.
#pragma once

#include <c10/core/GradMode.h>

#include <QTest>

#include "assets/models/tiny_model.h"
#include "base/random.h"
#include "engine/models/responses.h"
#include "engine/rollout/local_engine.h"
#include "engine/rollout/scheduler.h"
#include "tests/engine/tested_backend.h"

class RolloutTest : public QObject {
    Q_OBJECT

    using Requests = std::vector<reins::GenerationRequest>;

private Q_SLOTS:
    void a_groups_prompt_is_stored_once() {
        // 33 tokens leave 32 for the prompt's two pages, and 40 new ones take three.
        const Requests requests(8, {reins::Tokens(33), 40});
        QCOMPARE(reins::pool_needs(requests, 8).longest, 5);
        QCOMPARE(reins::pool_needs(requests, 8).full_batch, 2 + 8 * 3);
        reins::Scheduler scheduler(requests, 26, 8);
        const auto admitted = scheduler.schedule(40);
        QCOMPARE(admitted.size(), 8);
        QCOMPARE(std::ranges::count_if(admitted, &reins::Scheduler::Admission::caches_prompt), 1);
        QCOMPARE(scheduler.slot_of(7, 31), scheduler.slot_of(0, 31));
        QVERIFY(scheduler.slot_of(7, 32) != scheduler.slot_of(0, 32));
    }

    // A pool of integers stands for the cache: each slot holds who wrote it, and for which position.
    void in_any_pool_every_sequence_ends_and_reads_only_its_own_tokens() {
        int64_t preemptions = 0;
        for (uint64_t seed = 0; seed < 40; ++seed) {
            reins::Random random(reins::RandomPurpose::Token, {seed});
            Requests requests;
            for (int group = 0; group < 6; ++group) {
                const reins::Tokens prompt(random.between(1, 70), group);
                for (int64_t i = random.between(1, 4); i > 0; --i)
                    requests.push_back({prompt, static_cast<int>(random.between(1, 300))});
            }
            const int64_t rows = random.between(1, 12);
            const int64_t steps = random.between(1, 9);
            const reins::PoolNeeds needs = reins::pool_needs(requests, rows);
            const int64_t pages = random.between(needs.longest, needs.full_batch);
            reins::Scheduler scheduler(requests, pages, rows);
            std::vector<std::pair<int64_t, int64_t>> pool((pages + 1) * reins::kPageTokens);
            std::vector<int64_t> generated(requests.size());
            const auto owner = [&](int64_t i, int64_t position) {
                return std::pair(position < scheduler.prompt_length(i) ? -1 - requests[i].prompt[0] : i,
                                 position);
            };
            const auto write = [&](int64_t i, int64_t position) {
                pool.at(scheduler.slot_of(i, position)) = owner(i, position);
            };
            while (!scheduler.is_done()) {
                for (const auto [i, caches_prompt] : scheduler.schedule(steps)) {
                    preemptions += generated[i] > 0 ? 1 : 0;
                    const int64_t prompt = scheduler.prompt_length(i);
                    for (int64_t at = caches_prompt ? 0 : prompt; at < prompt + generated[i]; ++at)
                        write(i, at);
                }
                const std::vector<int64_t> running = scheduler.running();
                QVERIFY(!running.empty() && std::ssize(running) <= rows);
                for (const int64_t i : running) {
                    for (int64_t step = 0; step < steps && generated[i] < requests[i].max_new_tokens;
                         ++step) {
                        write(i, scheduler.prompt_length(i) + generated[i]++);
                        scheduler.add_token(i);
                    }
                }
                for (const int64_t i : running) {
                    for (int64_t at = 0; at < scheduler.prompt_length(i) + generated[i]; ++at) {
                        const int64_t slot = scheduler.slot_of(i, at);
                        QVERIFY(slot >= reins::kPageTokens && pool[slot] == owner(i, at));
                    }
                    if (generated[i] == requests[i].max_new_tokens) scheduler.free_sequence(i);
                }
            }
            for (size_t i = 0; i < requests.size(); ++i) QCOMPARE(generated[i], requests[i].max_new_tokens);
        }
        QVERIFY(preemptions > 40);
    }

    void bursts_refills_and_preemption_change_no_token() {
        const reins::fs::path folder = reins::tiny_model_folder();
        const reins::ModelInfo info = read_model_info(folder, reins::ModelRole::Policy);
        const reins::Model reference =
            reins::load_model(folder, info, {.chosen_backend = &reins::libtorch_backend()});
        const reins::Model model =
            reins::load_model(folder, info, {.device = tested_device(), .chosen_backend = &tested_backend()});
        reins::GenerationConfig config;
        config.top_p = 0.9;
        config.min_new_tokens = 90;
        config.stop_strings = {"a", "b", "c", "d", "e", "f", "g", "h"};
        Requests requests;
        for (int i = 0; i < 8; ++i)
            requests.push_back(
                {reins::Tokens(1 + i / 3 * 9, 70 + i / 3), i == 4 ? 5 : 108 - i, static_cast<uint64_t>(i)});
        const auto generate = [&](const reins::Model& policy, const reins::LocalEngineOptions& options) {
            const auto engine = reins::make_local_engine(reins::Tokenizer(folder), options);
            engine->set_weights(policy, nullptr);
            return reins::generate(*engine, requests, config);
        };
        const auto alone = generate(reference, {.max_rows = 1});
        // Three sequences are admitted to 16 pages for their first 64 tokens, and then outgrow them.
        const auto together = generate(model, {.cache_tokens = 256, .max_rows = 5, .steps_per_sync = 8});
        std::set<reins::FinishReason> finishes;
        for (size_t i = 0; i < requests.size(); ++i) {
            QVERIFY(together[i].tokens == alone[i].tokens && together[i].finish == alone[i].finish);
            const c10::NoGradGuard no_gradient;
            const reins::PromptResponse exchange{requests[i].prompt, alone[i].tokens};
            const reins::ResponseScores whole = score_responses(reference, nullptr, {&exchange, 1}, 1.0);
            QVERIFY(relative_error(at::tensor(together[i].logprobs), whole.logprobs.to(at::kDouble)) < 1e-5);
            QVERIFY(relative_error(at::tensor(together[i].entropy), whole.entropy.to(at::kDouble)) < 1e-5);
            finishes.insert(alone[i].finish);
        }
        QVERIFY(std::ranges::any_of(together, &reins::Generation::was_preempted));
        QVERIFY2(finishes.size() > 1, "The case must end some rows early.");
    }
};
