// The scheduler of the KV cache pages.
#include <algorithm>

#include "base/random.h"
#include "engine/rollout/scheduler.h"
#include "tests/suite.h"

using namespace reins;

class SchedulerTest : public QObject {
    Q_OBJECT

    using Requests = std::vector<GenerationRequest>;

private Q_SLOTS:
    void a_groups_prompt_is_stored_once() {
        // 33 tokens leave 32 for the prompt's two pages, and 40 new ones take three.
        const Requests requests(8, {Tokens(33), 40});
        QCOMPARE(pool_needs(requests, 8).longest, 5);
        QCOMPARE(pool_needs(requests, 8).full_batch, 2 + 8 * 3);
        Scheduler scheduler(requests, 26, 8);
        const auto admitted = scheduler.schedule(40);
        QCOMPARE(admitted.size(), 8);
        QCOMPARE(std::ranges::count_if(admitted, &Scheduler::Admission::caches_prompt), 1);
        QCOMPARE(scheduler.slot_of(7, 31), scheduler.slot_of(0, 31));
        QVERIFY(scheduler.slot_of(7, 32) != scheduler.slot_of(0, 32));
    }

    // A pool of integers stands for the cache: each slot holds who wrote it, and for which position.
    void in_any_pool_every_sequence_ends_and_reads_only_its_own_tokens() {
        int64_t preemptions = 0;
        for (uint64_t seed = 0; seed < 40; ++seed) {
            Random random(RandomPurpose::Token, {seed});
            Requests requests;
            for (int group = 0; group < 6; ++group) {
                const Tokens prompt(random.between(1, 70), group);
                for (int64_t i = random.between(1, 4); i > 0; --i)
                    requests.push_back({prompt, static_cast<int>(random.between(1, 300))});
            }
            const int64_t rows = random.between(1, 12);
            const int64_t steps = random.between(1, 9);
            const PoolNeeds needs = pool_needs(requests, rows);
            const int64_t pages = random.between(needs.longest, needs.full_batch);
            Scheduler scheduler(requests, pages, rows);
            std::vector<std::pair<int64_t, int64_t>> pool((pages + 1) * kPageTokens);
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
                        QVERIFY(slot >= kPageTokens && pool[slot] == owner(i, at));
                    }
                    if (generated[i] == requests[i].max_new_tokens) scheduler.free_sequence(i);
                }
            }
            for (size_t i = 0; i < requests.size(); ++i) QCOMPARE(generated[i], requests[i].max_new_tokens);
        }
        QVERIFY(preemptions > 40);
    }
};

REINS_TEST_SUITE(SchedulerTest)
#include "scheduler_test.moc"
