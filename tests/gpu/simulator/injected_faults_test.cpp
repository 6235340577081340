// Injects bugs that only a GPU would reveal. The simulator must catch each bug, and accept the corrected
// code.
#include <thread>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/HashStore.hpp>

#include "driver/launch.h"
#include "driver/streams.h"
#include "engine/backends/cuda/kernels/arguments.h"
#include "tests/gpu/simulator/selected_gpu.h"
#include "tests/suite.h"

namespace simulator = reins::simulator;

class InjectedFaultsTest : public QObject {
    Q_OBJECT

    at::Tensor ones() const { return at::ones({4}, gpu_.device); }
    static float total(const at::Tensor& tensor) { return tensor.sum().item<float>(); }

    c10::intrusive_ptr<c10d::Backend> nccl_group() const {
        return gpu_.runtime->make_nccl_group(c10::make_intrusive<c10d::HashStore>(), 0, 1,
                                             std::chrono::minutes(1));
    }

    // Launches Reins's activation kernel on one float32 row.
    static void relu(void* input, const at::Tensor& out, int columns, simulator::Dim3 grid = {}) {
        const reins::gpu::ActivateArguments arguments{.input = {.data = input},
                                                      .out = {.data = out.data_ptr()},
                                                      .columns = columns,
                                                      .activation_fn = reins::gpu::ActivationFn::Relu};
        simulator::launch_kernel(*simulator::find_host_kernel("activate"), grid, {32}, &arguments,
                                 simulator::current_stream());
    }

    static void run_threads(void (*entry)(const void*)) {
        simulator::run_grid("planted", entry, nullptr, {}, {64});
    }
    static unsigned thread_index() { return simulator::thread_indices().thread.x; }

    const SelectedGpu& gpu_ = selected_gpu();

private Q_SLOTS:
    void cleanup() { gpu_.runtime->empty_cache(); }

    void a_tensor_on_the_wrong_device_is_caught() {
        at::Tensor x = ones();
        VERIFY_CAUGHT(at::add_out(x, x, at::ones({4})), "wrong device");
        VERIFY_CAUGHT(at::mm(x.view({1, 4}), at::ones({4, 1})), "wrong device");
        VERIFY_CAUGHT(at::ones({4}, at::Device(at::kCUDA, 0)), "another rank's GPU");
        std::string on_new_thread;
        std::thread([&] { on_new_thread = error_of([] { at::ones({4}, at::kCUDA); }); }).join();
        QVERIFY(on_new_thread.find("another rank's GPU") != std::string::npos);
        QCOMPARE(total(x + at::ones({4}).to(gpu_.device)), 8.0F);
    }

    void a_missing_wait_for_a_side_stream_is_caught() {
        const auto run = [&](bool waits_before, bool waits_after) {
            const c10::Stream side = gpu_.new_stream();
            const at::Tensor x = ones();
            x.record_stream(side);
            if (waits_before) order_streams(gpu_.current_stream(), side);
            {
                const c10::StreamGuard guard(side);
                x.mul_(2);
            }
            if (waits_after) order_streams(side, gpu_.current_stream());
            return total(x);
        };
        VERIFY_CAUGHT(run(false, true), "missing stream wait: aten::mul");
        VERIFY_CAUGHT(run(true, false), "missing stream wait: aten::sum");
        QCOMPARE(run(true, true), 8.0F);
    }

    void memory_freed_under_a_side_stream_is_caught() {
        const auto run = [&](bool records) {
            const c10::Stream side = gpu_.new_stream();
            at::Tensor x = ones();
            order_streams(gpu_.current_stream(), side);
            if (records) x.record_stream(side);
            {
                const c10::StreamGuard guard(side);
                x.sum();
            }
            x.reset();
            return total(ones());
        };
        VERIFY_CAUGHT(run(false), "may reuse the memory of a freed tensor");
        QCOMPARE(run(true), 4.0F);
    }

    void a_missing_wait_for_a_collective_is_caught() {
        const auto group = nccl_group();
        const auto run = [&](bool waits) {
            at::Tensor own = ones();
            at::Tensor all = at::empty_like(own);
            const auto work = group->_allgather_base(all, own);
            if (waits) work->wait();
            return total(all);
        };
        VERIFY_CAUGHT(run(false), "that all_gather on stream");
        QCOMPARE(run(true), 4.0F);
    }

    void nccl_runs_out_of_memory_behind_cached_blocks() {
        const auto group = nccl_group();
        std::vector<at::Tensor> tensors = {ones()};
        at::empty({gpu_.runtime->capacity().free / 4}, gpu_.device);
        VERIFY_CAUGHT(group->allreduce(tensors), "Failed to CUDA calloc");
        gpu_.runtime->empty_cache();
        group->allreduce(tensors)->wait();
        QCOMPARE(total(tensors[0]), 4.0F);
    }

    void a_pinned_buffer_reused_early_is_caught() {
        const auto run = [&](bool waits) {
            const at::Tensor pinned = at::ones({4}).pin_memory();
            const at::Tensor x = pinned.to(gpu_.device, at::kFloat, true);
            c10::Event copied(at::kCUDA);
            copied.record(gpu_.current_stream());
            if (waits) copied.synchronize();
            pinned.fill_(5);
            return total(x);
        };
        VERIFY_CAUGHT(run(false), "pinned buffer reused early");
        QCOMPARE(run(true), 4.0F);
        // Freeing the buffer early is safe.
        const at::Tensor x = at::ones({4}).pin_memory().to(gpu_.device, at::kFloat, true);
        at::zeros({4}).pin_memory();
        QCOMPARE(total(x), 4.0F);
    }

    void a_download_read_before_its_event_is_nan() {
        const at::Tensor pinned = ones().to(at::kCPU, at::kFloat, true);
        c10::Event copied(at::kCUDA);
        copied.record(gpu_.current_stream());
        const at::Tensor uploaded_again = pinned.to(gpu_.device, at::kFloat, true);
        QVERIFY(!copied.query());
        QVERIFY(std::isnan(total(pinned)));
        QVERIFY(copied.query());
        QCOMPARE(total(pinned), 4.0F);
        QCOMPARE(total(uploaded_again), 4.0F);
    }

    void a_host_wait_inside_a_graph_is_caught() {
        const at::Tensor x = ones();
        VERIFY_CAUGHT(gpu_.capture([&] { x.mul_(total(x)); }), "a host wait (item)");
        VERIFY_CAUGHT(gpu_.capture([&] { x.nonzero(); }), "a host wait (aten::nonzero)");
        VERIFY_CAUGHT(gpu_.capture([&] { x.copy_(at::ones({4}), true); }), "pageable");
        VERIFY_CAUGHT(gpu_.runtime->capture([] {}, nullptr), "non-default stream");
        gpu_.capture([&] { x.mul_(x.sum()); })->replay();
        QCOMPARE(total(x), 16.0F);
    }

    void a_graph_replay_runs_on_new_values() {
        const at::Tensor x = ones();
        const at::Tensor index = at::empty({2}, x.options().dtype(at::kLong));
        const at::Tensor factor = at::scalar_tensor(3);
        at::Tensor out;
        const auto graph = gpu_.capture([&] {
            const at::Tensor picked = x.index_select(0, index) * factor;
            out = at::empty_like(picked);
            relu(picked.data_ptr(), out, 2);
        });
        QVERIFY(std::isnan(total(out)));
        x.copy_(at::tensor({1.0F, -2.0F, 4.0F, 8.0F}));
        index.copy_(at::tensor({2, 1}));
        factor.fill_(100);
        graph->replay();
        QVERIFY(out.cpu().equal(at::tensor({12.0F, 0.0F})));
    }

    void a_stale_address_in_a_replay_is_caught() {
        at::Tensor x = ones();
        const at::Tensor out = ones();
        const auto of_operator = gpu_.capture([&] { out.add_(x); });
        const auto of_kernel = gpu_.capture([&] { relu(x.data_ptr(), out, 4); });
        x.mul_(2);
        of_kernel->replay();
        of_operator->replay();
        QCOMPARE(total(out), 16.0F);
        x = x * 2;
        VERIFY_CAUGHT(of_operator->replay(), "stale address");
        VERIFY_CAUGHT(of_kernel->replay(), "stale address");
    }

    void a_kernel_that_leaves_its_tensors_is_caught() {
        const at::Tensor x = at::ones({21}, gpu_.device);
        const at::Tensor out = at::zeros({22}, gpu_.device);
        VERIFY_CAUGHT(relu(x.data_ptr(), out, 22),
                      "a read of 4 bytes at offset 84 of an allocation of 84 bytes");
        VERIFY_CAUGHT(relu(out.data_ptr(), at::empty_like(x), 22), "out of bounds: a write");
        VERIFY_CAUGHT(relu(at::ones({21}).data_ptr(), out, 21), "out of bounds: a read");
        VERIFY_CAUGHT(relu(static_cast<char*>(x.data_ptr()) + 2, out, 1), "misaligned");
        void* freed = ones().data_ptr();
        VERIFY_CAUGHT(relu(freed, out, 4), "stale address");
        VERIFY_CAUGHT(relu(x.data_ptr(), out, 21, {1, 65536}), "invalid launch");
        relu(x.data_ptr(), out.zero_(), 21);
        QCOMPARE(total(out), 21.0F);
    }

    void a_kernel_that_races_with_another_stream_is_caught() {
        const at::Tensor x = ones();
        const c10::Stream main = gpu_.current_stream();
        const c10::StreamGuard side(gpu_.new_stream());
        const at::Tensor out = ones();
        VERIFY_CAUGHT(relu(x.data_ptr(), out, 4), "missing stream wait: activate");
        order_streams(main, gpu_.current_stream());
        relu(x.data_ptr(), out, 4);
        QCOMPARE(total(out), 4.0F);
    }

    void only_the_padding_of_arguments_is_cleared() {
        reins::gpu::LoraArguments arguments;
        std::memset(&arguments, 0xFF, sizeof arguments);
        simulator::find_host_kernel("add_lora")->clear_padding(&arguments);
        for (const reins::gpu::LoraTerm& term : arguments.terms) {
            for (const reins::gpu::Matrix* matrix : {&term.out, &term.projected, &term.up}) {
                std::array<uint64_t, 3> words{};
                std::memcpy(words.data(), matrix, sizeof words);
                QVERIFY(words == (std::array<uint64_t, 3>{UINT64_MAX, UINT64_MAX, UINT32_MAX}));
            }
        }
    }

    void divergent_threads_are_caught() {
        VERIFY_CAUGHT(run_threads([](const void*) { simulator::barrier(thread_index() < 32 ? 1 : 2); }),
                      "divergence");
        VERIFY_CAUGHT(run_threads([](const void*) {
                          if (thread_index() != 5) simulator::shuffle_xor(~0U, 0, 1, 1);
                      }),
                      "divergence");
        static std::array<uint64_t, 64> received;
        run_threads([](const void*) {
            simulator::barrier(1);
            received[thread_index()] = simulator::shuffle_xor(~0U, thread_index(), 3, 2);
        });
        for (uint64_t thread = 0; thread < received.size(); ++thread) QCOMPARE(received[thread], thread ^ 3);
    }
};

REINS_TEST_SUITE(InjectedFaultsTest)
#include "injected_faults_test.moc"
