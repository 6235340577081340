// The scheduler of the KV cache pages.
#include <algorithm>

#include "base/random.h"
#include "engine/rollout/scheduler.h"
#include "schema/ranks/token_budget.h"
#include "tests/suite.h"

using namespace reins;

class SchedulerTest : public QObject {
    Q_OBJECT

    // Runs the running sequences for one token, and parks them.
    static void finish_turn(Scheduler& scheduler) {
        for (const int64_t i : std::set(scheduler.running())) {
            scheduler.add_token(i);
            scheduler.park(i);
        }
    }

private Q_SLOTS:
    void a_groups_prompt_is_stored_once() {
        // 33 tokens leave 32 for the prompt's two pages, and 40 new ones take three.
        const std::vector<GenerationRequest> requests(8, {Tokens(33), 40});
        QCOMPARE(pool_needs(bounds_of(requests), 8).longest, 5);
        QCOMPARE(pool_needs(bounds_of(requests), 8).full_batch, 2 + 8 * 3);
        Scheduler scheduler(26, 5, 8);
        for (const GenerationRequest& request : requests) scheduler.add(request.prompt, 40);
        const auto admitted = scheduler.schedule(40);
        QCOMPARE(admitted.size(), 8);
        QCOMPARE(std::ranges::count_if(admitted, &Scheduler::Admission::caches_prompt), 1);
        QCOMPARE(scheduler.slot_of(7, 31), scheduler.slot_of(0, 31));
        QVERIFY(scheduler.slot_of(7, 32) != scheduler.slot_of(0, 32));
    }

    void the_pool_holds_every_sequence_that_may_be_parked() {
        QCOMPARE(pool_needs(std::vector<SequenceBounds>(8, {33, 40}), 2).full_batch, 2 * 5);
        QCOMPARE(pool_needs(std::vector<SequenceBounds>(8, {33, 40, false, true}), 2).full_batch, 8 * 5);
    }

    void a_full_pool_evicts_the_newest_parked_sequence() {
        Scheduler scheduler(3, 3, 8);
        for (int i = 0; i < 3; ++i) scheduler.add({7}, 1);
        QCOMPARE(scheduler.schedule(1).size(), 3);
        finish_turn(scheduler);
        scheduler.resume(0, 20, 1);
        QCOMPARE(scheduler.schedule(1).at(0).cached, 1);
        finish_turn(scheduler);
        scheduler.release(0);
        for (const int i : {1, 2}) scheduler.resume(i, 0, 1);
        const auto admitted = scheduler.schedule(1);
        QCOMPARE(admitted.at(0).cached, 1);
        QCOMPARE(admitted.at(1).cached, 0);
    }

    void a_new_sequence_evicts_a_parked_one_only_if_nothing_else_can_run() {
        Scheduler scheduler(2, 2, 8);
        scheduler.add({7}, 1);
        scheduler.schedule(1);
        finish_turn(scheduler);
        scheduler.add({7}, 1);
        scheduler.add({7}, 1);
        QCOMPARE(scheduler.schedule(1).size(), 1);
        finish_turn(scheduler);
        QCOMPARE(scheduler.schedule(1).size(), 1);
    }

    void what_does_not_fit_or_is_not_parked_is_refused() {
        Scheduler scheduler(4, 2, 8);
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, scheduler.add(Tokens(17), 17));
        QCOMPARE(scheduler.add(Tokens(17), 1), 0);
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, scheduler.resume(0, 1, 1));
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, scheduler.release(0));
        scheduler.schedule(1);
        finish_turn(scheduler);
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, scheduler.resume(0, 10, 6));
        scheduler.resume(0, 10, 5);
        QVERIFY(scheduler.is_busy());
    }

    // A pool of integers stands for the cache: each slot holds who wrote it, and for which position.
    void in_any_pool_every_sequence_ends_and_reads_only_its_own_tokens() {
        int64_t evictions = 0;
        for (uint64_t seed = 0; seed < 80; ++seed) {
            Random random(RandomPurpose::Token, {seed});
            const bool has_turns = seed % 2 == 1;
            const bool has_room = seed % 8 == 1;
            std::vector<GenerationRequest> requests;
            for (int group = 0; group < 6; ++group) {
                const Tokens prompt(random.between(1, 70), group);
                for (int64_t i = random.between(1, 4); i > 0; --i)
                    requests.push_back({prompt, static_cast<int>(random.between(1, 300)), 0, has_turns});
            }
            const int64_t rows = random.between(1, 12);
            const int64_t steps = random.between(1, 9);
            const PoolNeeds needs = pool_needs(bounds_of(requests), rows);
            const int64_t pages =
                has_room ? needs.full_batch
                         : random.between(needs.longest, std::min(needs.full_batch, 4 * needs.longest));
            Scheduler scheduler(pages, needs.longest, rows);
            std::vector<std::pair<int64_t, int64_t>> pool((pages + 1) * kPageTokens);
            std::vector<int64_t> length(requests.size());
            std::vector<int64_t> limit(requests.size());
            const auto owner = [&](int64_t i, int64_t position) {
                return std::pair(position < scheduler.prompt_length(i) ? -1 - requests[i].prompt[0] : i,
                                 position);
            };
            const auto write = [&](int64_t i, int64_t position) {
                pool.at(scheduler.slot_of(i, position)) = owner(i, position);
            };
            const auto next_turn = [&](int64_t i) {
                const int64_t left = requests[i].max_new_tokens - length[i];
                const int64_t tokens = has_turns ? random.between(1, left) : left;
                limit[i] = length[i] + tokens;
                return static_cast<int>(tokens);
            };
            std::set<int64_t> parked;
            int64_t added = 0;
            while (scheduler.is_busy() || !parked.empty() || added < std::ssize(requests)) {
                for (; added < std::ssize(requests) && (!has_turns || random.between(0, 2) > 0); ++added)
                    scheduler.add(requests[added].prompt, next_turn(added));
                for (const int64_t i : std::set(parked)) {
                    if (random.between(0, 9) > 0) continue;
                    const int64_t appended = random.between(0, (requests[i].max_new_tokens - length[i]) / 2);
                    length[i] += appended;
                    scheduler.resume(i, appended, next_turn(i));
                    parked.erase(i);
                }
                for (const auto [i, caches_prompt, cached] : scheduler.schedule(steps)) {
                    const bool was_evicted = length[i] > 0 && cached == 0;
                    QVERIFY(!(was_evicted && has_room));
                    evictions += was_evicted ? 1 : 0;
                    const int64_t prompt = scheduler.prompt_length(i);
                    for (int64_t at = caches_prompt ? 0 : prompt + cached; at < prompt + length[i]; ++at)
                        write(i, at);
                }
                const std::set<int64_t> running = scheduler.running();
                QVERIFY(running.empty() != scheduler.is_busy() && std::ssize(running) <= rows);
                for (const int64_t i : running) {
                    for (int64_t step = 0; step < steps && length[i] < limit[i]; ++step) {
                        write(i, scheduler.prompt_length(i) + length[i]++);
                        scheduler.add_token(i);
                    }
                }
                for (const int64_t i : running) {
                    for (int64_t at = 0; at < scheduler.prompt_length(i) + length[i]; ++at) {
                        const int64_t slot = scheduler.slot_of(i, at);
                        QVERIFY(slot >= kPageTokens && pool[slot] == owner(i, at));
                    }
                    if (length[i] < limit[i]) continue;
                    scheduler.park(i);
                    if (length[i] == requests[i].max_new_tokens)
                        scheduler.release(i);
                    else
                        parked.insert(i);
                }
            }
            for (size_t i = 0; i < requests.size(); ++i) QCOMPARE(length[i], requests[i].max_new_tokens);
        }
        QVERIFY(evictions > 80);
    }
};

REINS_TEST_SUITE(SchedulerTest)
#include "scheduler_test.moc"
