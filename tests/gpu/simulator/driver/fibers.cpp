#include "driver/fibers.h"

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>

#include "driver/device.h"

namespace reins::simulator {
namespace {

constexpr unsigned kWarpThreads = 32;
// Not a power of two, so that the stack tops map to different cache sets.
constexpr size_t kStackBytes = 32 * 1024 + 320;

struct Context {
    void* stack = nullptr;
    void* frame = nullptr;
    void* next_instruction = nullptr;
};

enum class FiberState { Ready, AtBarrier, AtShuffle, Finished };

struct Fiber {
    Context context;
    FiberState state = FiberState::Ready;
    int line = 0;
    unsigned partner = 0;  // the lane that a shuffle reads
    uint64_t sent = 0;
    uint64_t received = 0;
    ThreadIndices indices;
};

// Static, since kernel_memory.cpp allows a kernel to access this library's static data.
alignas(64) std::array<std::array<std::byte, kStackBytes>, kMaxBlockThreads> stacks;
std::array<Fiber, kMaxBlockThreads> fibers;
Context scheduler;
Fiber* running = nullptr;
void (*kernel_entry)(const void*) = nullptr;
const void* kernel_arguments = nullptr;
std::array<char, 256> failure{};

// swapcontext makes a system call. Here the compiler saves what is live, since every register is clobbered.
[[gnu::always_inline]] inline void switch_context(Context* from, Context* to) {
    asm volatile(
        "leaq 1f(%%rip), %%rax\n"
        "movq %%rsp, 0(%0)\n"
        "movq %%rbp, 8(%0)\n"
        "movq %%rax, 16(%0)\n"
        "movq 0(%1), %%rsp\n"
        "movq 8(%1), %%rbp\n"
        "jmp *16(%1)\n"
        "1:\n"
        : "+D"(from), "+S"(to)
        :
        : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1",
          "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
          "xmm14", "xmm15", "cc", "memory");
}

[[gnu::always_inline]] inline void pause_at(FiberState state, int line) {
    running->state = state;
    running->line = line;
    switch_context(&running->context, &scheduler);
}

void fiber_main() {
    kernel_entry(kernel_arguments);
    pause_at(FiberState::Finished, 0);
}

struct GridRunner {
    [[noreturn]] void fail(const Fiber& fiber, const std::string& what) const {
        const Dim3& block = fiber.indices.block;
        throw Misuse(what + ", in thread " + std::to_string(&fiber - fibers.data()) + " of block (" +
                     std::to_string(block.x) + ", " + std::to_string(block.y) + ", " +
                     std::to_string(block.z) + ") of kernel " + name + ".");
    }

    // Checks that all unfinished threads wait at the same point. Returns the first of them, or null.
    const Fiber* check_converged(const Fiber* begin, const Fiber* end) const {
        const Fiber* first = nullptr;
        for (const Fiber* fiber = begin; fiber != end; ++fiber) {
            if (fiber->state == FiberState::Finished) continue;
            if (first == nullptr) first = fiber;
            if (fiber->state == first->state && fiber->line == first->line) continue;
            fail(*fiber, "divergence: threads wait at different barriers or shuffles, on lines " +
                             std::to_string(first->line) + " and " + std::to_string(fiber->line));
        }
        return first;
    }

    // Runs until all of the warp's threads have returned or reached a barrier.
    void run_warp(Fiber* warp, unsigned lanes, bool backwards) const {
        while (true) {
            for (unsigned turn = 0; turn < lanes; ++turn) {
                running = warp + (backwards ? lanes - 1 - turn : turn);
                if (running->state == FiberState::Finished) continue;
                switch_context(&scheduler, &running->context);
                if (failure[0] != '\0') fail(*running, failure.data());
            }
            const Fiber* waiting = check_converged(warp, warp + lanes);
            if (waiting == nullptr || waiting->state == FiberState::AtBarrier) return;
            for (Fiber* fiber = warp; fiber != warp + lanes; ++fiber) {
                if (fiber->state == FiberState::Finished) continue;
                if (fiber->partner >= lanes || warp[fiber->partner].state == FiberState::Finished)
                    fail(*fiber, "divergence: a shuffle reads a thread that is not running");
                fiber->received = warp[fiber->partner].sent;
            }
        }
    }

    // The order reverses at each barrier and each block, so that a missing barrier produces wrong data.
    void run_block(Dim3 block, bool backwards) const {
        for (unsigned thread = 0; thread < threads; ++thread) {
            Fiber& fiber = fibers[thread];
            // A function starts as if its return address had been pushed. Null ends a backtrace.
            auto* top = reinterpret_cast<void**>(stacks[thread].data() + kStackBytes) - 1;
            *top = nullptr;
            fiber.context = {top, nullptr, reinterpret_cast<void*>(&fiber_main)};
            fiber.state = FiberState::Ready;
            fiber.indices.block = block;
        }
        const unsigned warps = (threads + kWarpThreads - 1) / kWarpThreads;
        do {
            for (unsigned turn = 0; turn < warps; ++turn) {
                const unsigned first = (backwards ? warps - 1 - turn : turn) * kWarpThreads;
                run_warp(&fibers[first], std::min(kWarpThreads, threads - first), backwards);
            }
            backwards = !backwards;
        } while (check_converged(fibers.data(), fibers.data() + threads) != nullptr);
    }

    const char* name;
    unsigned threads;
};

}  // namespace

void run_grid(const char* name, void (*entry)(const void*), const void* arguments, Dim3 grid, Dim3 block) {
    const GridRunner runner{name, block.x * block.y * block.z};
    kernel_entry = entry;
    kernel_arguments = arguments;
    failure[0] = '\0';
    for (unsigned thread = 0; thread < runner.threads; ++thread) {
        const Dim3 index{thread % block.x, thread / block.x % block.y, thread / (block.x * block.y)};
        fibers[thread].indices = {index, {}, block, grid};
    }
    // Last block first: a kernel must not rely on the order of blocks.
    for (unsigned z = grid.z; z-- > 0;) {
        for (unsigned y = grid.y; y-- > 0;) {
            for (unsigned x = grid.x; x-- > 0;) runner.run_block({x, y, z}, (x + y + z) % 2 == 1);
        }
    }
}

const ThreadIndices& thread_indices() {
    return running->indices;
}

void barrier(int line) {
    pause_at(FiberState::AtBarrier, line);
}

uint64_t shuffle_xor(unsigned mask, uint64_t bits, int distance, int line) {
    if (mask != ~0U) fail_thread("only shuffles of a whole warp are simulated");
    running->sent = bits;
    running->partner = ((running - fibers.data()) % kWarpThreads) ^ distance;
    pause_at(FiberState::AtShuffle, line);
    return running->received;
}

void fail_thread(const char* format, ...) {
    std::va_list values;
    va_start(values, format);
    std::vsnprintf(failure.data(), failure.size(), format, values);
    va_end(values);
    pause_at(FiberState::Finished, 0);
    __builtin_unreachable();
}

}  // namespace reins::simulator
