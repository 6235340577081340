// Checks that the simulated operators match the real ones in results, kernel launches and host syncs.
#include <ATen/CPUGeneratorImpl.h>

#include "tests/gpu/simulator/selected_gpu.h"
#include "tests/suite.h"

class OperatorsTest : public QObject {
    Q_OBJECT

    static double relative_error(const at::Tensor& ours, const at::Tensor& exact) {
        return ((ours.cpu().to(at::kDouble) - exact).norm() / exact.norm()).item<double>();
    }

    // One sequence, [tokens, heads, head_dim]. The last query lines up with the last key.
    static at::Tensor attention_by_mask(const at::Tensor& q, const at::Tensor& k, const at::Tensor& v,
                                        int left, int right) {
        const auto by_head = [&](const at::Tensor& rows) {
            return rows.repeat_interleave(q.size(1) / rows.size(1), 1).transpose(0, 1);
        };
        const at::Tensor ahead =
            at::arange(k.size(0)) - at::arange(k.size(0) - q.size(0), k.size(0)).unsqueeze(1);
        const at::Tensor is_hidden =
            (ahead < (left < 0 ? INT_MIN : -left)) | (ahead > (right < 0 ? INT_MAX : right));
        const at::Tensor scores = at::matmul(by_head(q), by_head(k).mT()) / std::sqrt(q.size(2));
        return at::matmul(scores.masked_fill(is_hidden, -INFINITY).softmax(-1), by_head(v)).transpose(0, 1);
    }

    const SelectedGpu& gpu_ = selected_gpu();

private Q_SLOTS:
    void init() { at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(1); }

    void flash_attention_matches_a_mask_in_float64_data() {
        QTest::addColumn<bool>("is_causal");
        QTest::addColumn<int>("left");
        QTest::addColumn<int>("right");
        QTest::newRow("causal") << true << -1 << -1;
        QTest::newRow("causal window") << true << 5 << -1;
        QTest::newRow("both ways") << false << -1 << -1;
        QTest::newRow("window both ways") << false << 3 << 2;
    }

    // Grouped heads, more keys than queries, a sequence of several blocks, and keys and values as slices.
    void flash_attention_matches_a_mask_in_float64() {
        QFETCH(bool, is_causal);
        QFETCH(int, left);
        QFETCH(int, right);
        const std::vector<int> queries = {0, 1, 8, 158};
        const std::vector<int> keys = {0, 4, 11, 181};
        const at::Tensor q = at::randn({158, 4, 16}, at::kBFloat16).to(at::kDouble).requires_grad_();
        const at::Tensor kv = at::randn({181, 4, 16}, at::kBFloat16).to(at::kDouble).requires_grad_();
        const at::Tensor grad_output = at::randn(q.sizes(), at::kBFloat16);
        std::vector<at::Tensor> parts;
        for (size_t at = 0; at + 1 < keys.size(); ++at) {
            const auto own = kv.slice(0, keys[at], keys[at + 1]).chunk(2, 1);
            parts.push_back(attention_by_mask(q.slice(0, queries[at], queries[at + 1]), own[0], own[1], left,
                                              is_causal ? 0 : right));
        }
        const at::Tensor exact = at::cat(parts);
        exact.backward(grad_output.to(at::kDouble));

        const at::Tensor our_q = q.detach().to(gpu_.device, at::kBFloat16).requires_grad_();
        const at::Tensor our_kv = kv.detach().to(gpu_.device, at::kBFloat16).requires_grad_();
        const at::Tensor ours = std::get<0>(at::_flash_attention_forward(
            our_q, our_kv.slice(1, 0, 2), our_kv.slice(1, 2), at::tensor(queries).to(gpu_.device),
            at::tensor(keys).to(gpu_.device), 150, 170, 0, is_causal, false, std::nullopt, left, right));
        ours.backward(grad_output.to(gpu_.device));
        // Half an ULP of bfloat16, at its largest.
        constexpr double rounding = 1.0 / 256;
        QCOMPARE_LT(relative_error(ours, exact), rounding);
        QCOMPARE_LT(relative_error(our_q.grad(), q.grad()), rounding);
        QCOMPARE_LT(relative_error(our_kv.grad(), kv.grad()), rounding);
    }

    void flash_attention_refuses_what_the_real_kernel_gets_wrong() {
        const auto options = at::TensorOptions(gpu_.device).dtype(at::kBFloat16);
        const at::Tensor offsets = at::tensor({0, 1}).to(gpu_.device);
        const at::Tensor k = at::ones({1, 1, 8}, options);
        const auto attend = [&](const at::Tensor& q, int64_t max_q) {
            return std::get<0>(
                at::_flash_attention_forward(q, k, k, offsets, offsets, max_q, 1, 0, true, false));
        };
        const at::Tensor q = at::ones({1, 2, 8}, options);
        QVERIFY(attend(q, 2).equal(q));
        VERIFY_CAUGHT(attend(q, 1), "ignores cu_seqlens_q");
        VERIFY_CAUGHT(attend(q, 0), "longer than max_q");
        VERIFY_CAUGHT(attend(at::ones({1, 2, 12}, options).slice(2, 4), 2), "misaligned");
        VERIFY_CAUGHT(attend(q.to(at::kFloat), 2), "fp16 and bf16");
    }

    void matmuls_accumulate_in_float32_and_write_column_slices() {
        const at::Tensor left = at::randn({5, 2048}, at::kBFloat16);
        const at::Tensor right = at::randn({150, 2048}, at::kBFloat16).t();
        const at::Tensor exact = at::mm(left.to(at::kDouble), right.to(at::kDouble));
        const at::Tensor a = left.to(gpu_.device);
        const at::Tensor b = right.to(gpu_.device);
        QCOMPARE_LT(relative_error(at::mm(a, b, at::kFloat), exact), 1e-6);

        const at::Tensor wide = at::zeros({5, 200}, a.options());
        at::Tensor slice = wide.slice(1, 50);
        QCOMPARE(gpu_.events_of([&] { at::mm_out(slice, a, b).addmm_(a, b, 1, 3); }),
                 "launch aten::mm\nlaunch aten::addmm\n");
        QCOMPARE_LT(relative_error(slice, 4 * exact), 1.0 / 256);
        QVERIFY(!wide.slice(1, 0, 50).any().item<bool>());
    }

    void the_log_counts_launches_and_waits() {
        const at::Tensor x = at::ones({4}, gpu_.device);
        const at::Tensor pinned = at::ones({4}).pin_memory();
        QCOMPARE(gpu_.events_of([&] { at::empty_like(x).view({2, 2}).t().select(0, 1); }), "");
        QCOMPARE(gpu_.events_of([&] { x.copy_(pinned, true); }), "launch upload\n");
        QCOMPARE(gpu_.events_of([&] { x.copy_(at::ones({4}), true); }),
                 "launch upload\nsync pageable upload\n");
        QCOMPARE(gpu_.events_of([&] { x.sum().item(); }), "launch aten::sum\nlaunch download\nsync item\n");
        QCOMPARE(gpu_.events_of([&] { x.index({x > 0}); }).count("sync"), 1);
        QCOMPARE(gpu_.events_of([&] { at::_foreach_mul_(x.split(1), 2); }), "launch aten::_foreach_mul_\n");
        std::unique_ptr<reins::Graph> graph;
        QCOMPARE(gpu_.events_of([&] { graph = gpu_.capture([&] { x.add_(x * 2); }); }), "capture 2\n");
        QCOMPARE(gpu_.events_of([&] { graph->replay(); }), "replay 2\n");
        QVERIFY(x.cpu().equal(at::full({4}, 6.0F)));
    }

    void fused_adamw_matches_the_cpu() {
        const auto stepped = [](at::Device device) {
            const at::Tensor weight = at::arange(6.0F).to(device);
            const auto filled = [&](float value) { return at::full_like(weight, value); };
            at::_fused_adamw_({weight}, {filled(2)}, {filled(1)}, {filled(3)}, {}, {at::ones({}, device)},
                              0.1, 0.9, 0.99, 0.01, 1e-8, false, false);
            return weight.cpu();
        };
        QVERIFY(stepped(gpu_.device).equal(stepped(at::kCPU)));
    }

    void fresh_memory_is_nan_and_ends_at_the_limit() {
        gpu_.runtime->empty_cache();
        const int64_t free = gpu_.runtime->capacity().free;
        at::Tensor all = at::empty({free / 4}, gpu_.device);
        QVERIFY(std::isnan(all[-1].item<float>()));
        QVERIFY_THROWS_EXCEPTION(c10::OutOfMemoryError, at::empty({1}, gpu_.device));
        all.reset();
        QCOMPARE(gpu_.runtime->capacity().free, 0);
        QVERIFY(at::empty({1}, gpu_.device).isnan().item<bool>());
        gpu_.runtime->empty_cache();
        QCOMPARE(gpu_.runtime->capacity().free, free);
    }
};

REINS_TEST_SUITE(OperatorsTest)
#include "operators_test.moc"
