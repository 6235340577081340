// A backend's matrix multiplications and NF4 weights, on shapes with ragged edges.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/random.h"
#include "engine/backends/nf4.h"
#include "tests/engine/backends/backend_fixture.h"
#include "tests/engine/tested_backend.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class MatmulTest : public QObject, private BackendFixture {
    Q_OBJECT

private Q_SLOTS:
    void init() { reset_libtorch(); }

    void matmul_is_right_for_any_shape_and_layout() {
        Random random(RandomPurpose::Token, {0});
        const auto size = [&] {
            return random.between(1, std::array{2, 17, 70, 1700}.at(random.between(0, 3)));
        };
        for (int trial = 0; trial < 120; ++trial) {
            const auto [type, bound] = kBounds.at(trial % 2);
            // NaN surrounds the matrix, so a read past an edge shows.
            const auto matrix = [&, of = type](int64_t rows, int64_t columns) {
                const bool flips = random.between(0, 1) == 1;
                const at::Tensor padded = on_device(
                    at::full({(flips ? columns : rows) + 2, (flips ? rows : columns) + 2}, NAN, of));
                return (flips ? padded.t() : padded)
                    .narrow(0, 1, rows)
                    .narrow(1, 1, columns)
                    .copy_(at::rand({rows, columns}));
            };
            const int64_t rows = size();
            const int64_t inner = size();
            const int64_t columns = std::min(size(), 30'000'000 / (rows * inner));
            const int64_t rank = random.between(1, 17);
            const Tensors m = {matrix(rows, inner), matrix(inner, columns), matrix(rows, rank),
                               matrix(rank, columns)};
            const at::Tensor first = as_double(m[0]).mm(as_double(m[1]));
            const std::string shape = c10::str(trial, ": ", rows, " ", inner, " ", columns);
            QVERIFY2(relative_error(backend_.matmul({{m[0], m[1]}, {m[2], m[3]}}),
                                    first + as_double(m[2]).mm(as_double(m[3]))) < bound,
                     shape.c_str());
            const at::Tensor sum = on_device(at::ones({rows, columns}));
            backend_.accumulate_matmul(sum, {m[0], m[1]});
            QVERIFY2(relative_error(sum, first + 1) < bound, shape.c_str());
        }
    }

    void a_float32_matmul_of_bfloat16_inputs_is_not_rounded_to_bfloat16() {
        const at::Tensor left = at::randn({9, 200}).to(at::kBFloat16);
        const at::Tensor right = at::randn({70, 200}).to(at::kBFloat16);
        // Rounding to bfloat16 would give 2e-3.
        QVERIFY(relative_error(backend_.matmul({{on_device(left), on_device(right).t()}}, at::kFloat),
                               as_double(left).mm(as_double(right).t())) < 1e-5);
    }

    void lora_terms_reach_their_own_columns_for_few_rows_and_for_many() {
        for (const auto& [its_type, bound] : kBounds) {
            for (const int64_t rows : {1, 11, 600}) {
                const auto matrix = [type = its_type](at::IntArrayRef shape) {
                    return on_device(at::randn(shape).to(type));
                };
                const Tensors m = {matrix({rows, 20}), matrix({150, 20}), matrix({150}),
                                   matrix({rows, 19}), matrix({37, 16}),  matrix({100, 3})};
                const at::Tensor exact = as_double(m[0]).mm(as_double(m[1]).t()) + as_double(m[2]);
                exact.narrow(1, 0, 37).add_(as_double(m[3]).narrow(1, 0, 16).mm(as_double(m[4]).t()), 2);
                exact.narrow(1, 45, 100).add_(as_double(m[3]).narrow(1, 16, 3).mm(as_double(m[5]).t()), 0.3);
                const std::array terms = {LoraTerm{m[3].narrow(1, 0, 16), m[4], 0, 2},
                                          LoraTerm{m[3].narrow(1, 16, 3), m[5], 45, 0.3}};
                QVERIFY(relative_error(backend_.linear(m[0], m[1], m[2], terms), exact) < bound);
            }
        }
    }

    void matmul_is_batch_invariant() {
        for (const auto& [type, bound] : kBounds) {
            if (!backend_.is_batch_invariant(type)) QSKIP("This backend does not promise it.");
            const at::Tensor rows = at::randn({700, 1601}).to(type);
            const at::Tensor weight = at::randn({90, 1601}).to(type).t();
            QVERIFY(backend_.matmul({{rows, weight}})[651].equal(
                backend_.matmul({{rows.narrow(0, 651, 1), weight}})[0]));
            // From 9 to 64 rows, the `cpu` backend computes the transposed matmul.
            for (const int64_t inner : {1600, 1601}) {
                const Tensors m = {at::randn({700, inner}).to(type), at::randn({151, inner}).to(type),
                                   at::randn({151}).to(type), at::randn({700, 5}).to(type),
                                   at::randn({100, 5}).to(type)};
                const auto linear = [&](int64_t first, int64_t count) {
                    const std::array terms = {LoraTerm{m[3].narrow(0, first, count), m[4], 0, 2}};
                    return backend_.linear(m[0].narrow(0, first, count), m[1], m[2], terms);
                };
                const at::Tensor all = linear(0, 700);
                for (const int64_t count : {1, 9, 17, 37, 64})
                    QVERIFY(all.narrow(0, 601, count).equal(linear(601, count)));
            }
        }
    }

    void nf4_dequantizes_an_odd_number_of_values() {
        const at::Tensor exact = at::empty({7, 67});
        const Nf4Matrix packed = to_nf4(at::randn({7, 67}));
        from_nf4(packed, exact);
        for (const auto& [type, bound] : kBounds) {
            const at::Tensor out = on_device(at::empty({8, 67}, type)).narrow(0, 1, 7);
            backend_.dequantize({on_device(packed.codes), on_device(packed.scales)}, out);
            QVERIFY(out.cpu().equal(exact.to(type)));
        }
    }
};

REINS_TEST_SUITE(MatmulTest)
#include "matmul_test.moc"
