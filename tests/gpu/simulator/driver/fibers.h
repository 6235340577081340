// Runs a kernel on the host, with a block's threads as fibers that synchronize at barriers and shuffles.
#pragma once

#include <cstddef>
#include <cstdint>

namespace reins::simulator {

constexpr unsigned kMaxBlockThreads = 1024;

struct Dim3 {
    unsigned x = 1, y = 1, z = 1;
};

struct ThreadIndices {
    Dim3 thread, block, block_size, grid_size;
};

// Blocks run sequentially, and callers must not run grids concurrently. Throws Misuse.
void run_grid(const char* name, void (*entry)(const void* arguments), const void* arguments, Dim3 grid,
              Dim3 block);

// The functions below are for a running kernel thread. Threads synchronize if they call from the same `line`.

// Constant within a fiber, so the compiler may cache the result.
__attribute__((const)) const ThreadIndices& thread_indices();
void barrier(int line);
uint64_t shuffle_xor(unsigned mask, uint64_t bits, int distance, int line);
// Aborts the grid with a Misuse.
[[noreturn]] __attribute__((format(printf, 1, 2))) void fail_thread(const char* format, ...);

}  // namespace reins::simulator
