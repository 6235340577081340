// A backend's token sampler.
#include <cmath>
#include <set>

#include "base/random.h"
#include "engine/backends/libtorch/libtorch_backend.h"
#include "tests/engine/backends/backend_fixture.h"
#include "tests/engine/tested_backend.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class SamplingTest : public QObject, private BackendFixture {
    Q_OBJECT

    // The two-level exponential race, one token at a time. `weights` are those that may be drawn.
    static int64_t race_winner(const at::Tensor& weights, Random stream) {
        const int64_t side = sampling_chunk_size(weights.numel());
        std::vector<double> noise(2 * side);
        for (double& value : noise) value = -std::log(stream.uniform());
        const at::Tensor square =
            at::constant_pad_nd(weights, {0, side * side - weights.numel()}).view({side, side});
        const at::Tensor races = at::tensor(noise, at::kDouble).view({2, side});
        const auto run = (square.sum(1) / races[0]).argmax().item<int64_t>();
        return run * side + (square[run] / races[1]).argmax().item<int64_t>();
    }

private Q_SLOTS:
    void init() { reset_libtorch(); }

    void top_p_applies_after_top_k() {
        const at::Tensor logits = at::tensor({0.1F, 0.4F, 0.2F, 0.3F}).log().repeat({200, 1});
        const at::Tensor seeds = at::randint(INT64_MAX, {200}, at::kLong);
        const auto drawn = [&](int64_t top_k, double top_p) {
            const at::Tensor tokens =
                backend_.sample(on_device(logits.clone()), on_device(seeds), {}, {1, top_k, top_p})
                    .tokens.cpu();
            return std::set(tokens.data_ptr<int64_t>(), tokens.data_ptr<int64_t>() + 200);
        };
        QCOMPARE(drawn(0, 1), (std::set<int64_t>{0, 1, 2, 3}));
        QCOMPARE(drawn(3, 1), (std::set<int64_t>{1, 2, 3}));
        QCOMPARE(drawn(0, 0.75), (std::set<int64_t>{1, 2, 3}));
        QCOMPARE(drawn(3, 0.75), (std::set<int64_t>{1, 3}));
        QCOMPARE(drawn(9, 0.01), (std::set<int64_t>{1}));
    }

    void a_token_wins_its_keyed_exponential_race_among_the_top_k_and_top_p_tokens() {
        // Flat and peaked rows, and rows of ties. The first four may not draw their likeliest token.
        const at::Tensor logits =
            at::randn({8, 5003}) * at::tensor({0.1F, 1.0F, 20.0F, 0.0F}).repeat(2).unsqueeze(1);
        const at::Tensor stops = logits.argmax(1).narrow(0, 0, 4);
        const at::Tensor below_min_tokens = (at::arange(8) < 4).to(at::kLong);
        const at::Tensor logprobs = (as_double(logits) / 0.8).log_softmax(1);
        const at::Tensor allowed = logprobs.clone();
        allowed.narrow(0, 0, 4).index_fill_(1, stops, -INFINITY);
        uint64_t key = 0;
        for (const auto& [top_k, top_p] :
             {std::pair{0, 1.0}, {0, 0.01}, {0, 0.5}, {0, 0.95}, {40, 1}, {40, 0.6}, {900, 0.9}}) {
            std::vector<Random> streams;
            std::vector<int64_t> seeds;
            seeds.reserve(8);
            for (int row = 0; row < 8; ++row)
                seeds.push_back(static_cast<int64_t>(
                    streams.emplace_back(Random(RandomPurpose::Token, {++key})).state()));
            const SamplerOutput sampled =
                backend_.sample(on_device(logits.clone()), on_device(at::tensor(seeds)),
                                on_device(below_min_tokens), {0.8, top_k, top_p, on_device(stops)});
            const at::Tensor tokens = sampled.tokens.cpu();
            for (int row = 0; row < 8; ++row) {
                const at::Tensor weights = allowed[row].softmax(0);
                const at::Tensor sorted = std::get<0>(weights.topk(top_k > 0 ? top_k : 5003));
                const int64_t edge = (sorted.cumsum(0) < top_p * sorted.sum()).sum().item<int64_t>();
                const at::Tensor threshold = sorted[top_p < 1 ? edge : -1];
                QCOMPARE(tokens[row].item<int64_t>(),
                         race_winner(weights * (weights >= threshold), streams[row]));
            }
            QVERIFY(relative_error(sampled.stats[0], logprobs.gather(1, tokens.unsqueeze(1)).squeeze(1)) <
                    1e-6);
            QVERIFY(relative_error(sampled.stats[1], -(logprobs.exp() * logprobs).sum(1)) < 1e-5);
        }
    }
};

REINS_TEST_SUITE(SamplingTest)
#include "sampling_test.moc"
