// A backend's packed and paged attention.
#include <array>
#include <cmath>

#include "engine/models/packing.h"
#include "tests/engine/backends/backend_fixture.h"
#include "tests/engine/tested_backend.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class AttentionTest : public QObject, private BackendFixture {
    Q_OBJECT

    // [queries, heads, head_dim] over [keys, key heads, head_dim], where `sees` is [queries, keys].
    static at::Tensor masked_attention(const Tensors& t, const at::Tensor& mask) {
        const int64_t group = t[0].size(1) / t[1].size(1);
        const at::Tensor scores = at::einsum("qhd,khd->hqk", {t[0], t[1].repeat_interleave(group, 1)});
        return at::einsum("hqk,khd->qhd",
                          {(scores / std::sqrt(t[0].size(2))).masked_fill(~mask, -INFINITY).softmax(2),
                           t[2].repeat_interleave(group, 1)});
    }

private Q_SLOTS:
    void init() { reset_libtorch(); }

    // The first sequence is longer than the blocks in which the reference applies a window.
    void attention_to_a_shared_prefix_equals_a_mask_over_all_tokens() {
        const std::vector<Tokens> sequences = {Tokens(550), Tokens(38), Tokens(99), Tokens(1)};
        const PackedBatch packed = pack(sequences, at::kCPU, std::array<int64_t, 4>{0, 37, 37, 0});
        // The second and third have 1 and 62 tokens of their own.
        const at::Tensor owner = at::repeat_interleave(at::tensor({550, 1, 62, 1}, at::kLong));
        const at::Tensor query_owner = owner.unsqueeze(1);
        const at::Tensor related = (query_owner == owner) | ((query_owner < 3) & (at::arange(614) < 37));
        const at::Tensor distance = packed.positions.unsqueeze(1) - packed.positions;
        for (const int64_t window : {0, 20}) {
            const at::Tensor mask = related & (distance >= 0) & (distance < (window > 0 ? window : 999));
            for (const auto& [its_type, bound] : kBounds) {
                const at::ScalarType type = its_type;
                const auto heads = [&](int64_t count) { return at::randn({614, count, 24}).to(type); };
                QVERIFY(worst_error(
                            {heads(6), heads(2), heads(2)},
                            [&](const Tensors& t) {
                                return backend_.packed_attention(packed, {tested_device(), type, 24})
                                    ->attend({t[0], t[1], t[2]}, window);
                            },
                            [&](const Tensors& t) { return masked_attention(t, mask); }) < bound);
            }
        }
    }

    // A prompt of 21 tokens is on pages 9 and 2, and the row's own tokens follow. All other slots hold NaN.
    void attention_over_pages_equals_attention_over_the_tokens() {
        constexpr int64_t length = 300;
        const at::Tensor pages =
            at::cat({at::tensor({9, 2}), at::arange(10, 28, at::kInt).flip(0), at::tensor({0})});
        const at::Tensor offsets = at::arange(length) + 11 * (at::arange(length) >= 21);
        const at::Tensor slots = pages.index({offsets.div(16, "floor")}) * 16 + offsets % 16;
        for (const auto& [heads, key_heads, head_dim] :
             {std::array{14, 2, 64}, {3, 3, 24}, {4, 1, 256}, {2, 1, 12}}) {
            for (const auto& [type, bound] : kBounds) {
                const Tensors t = {at::randn({2, heads, head_dim}).to(type),
                                   at::randn({length, key_heads, head_dim}).to(type),
                                   at::randn({length, key_heads, head_dim}).to(type)};
                const at::Tensor pool =
                    on_device(at::full({2, int64_t{28} * 16, key_heads, head_dim}, NAN, type));
                const KvLayer cache{pool[0], pool[1]};
                backend_.rotate_and_cache({.key = on_device(t[1]), .value = on_device(t[2])}, {}, cache,
                                          on_device(slots));
                const at::Tensor positions = at::tensor({length - 1, int64_t{21}});
                const BlockTable table{on_device(pages.repeat({2, 1})), on_device(positions),
                                       on_device(at::full({2}, 21, at::kLong))};
                const at::Tensor distance = positions.unsqueeze(1) - at::arange(length);
                for (const int64_t window : {0, 20}) {
                    const at::Tensor mask = (distance >= 0) & (distance < (window > 0 ? window : 999));
                    QVERIFY(relative_error(
                                backend_.paged_attention(on_device(t[0]), cache, table, window),
                                masked_attention({as_double(t[0]), as_double(t[1]), as_double(t[2])}, mask)) <
                            bound);
                }
            }
        }
    }
};

REINS_TEST_SUITE(AttentionTest)
#include "attention_test.moc"
