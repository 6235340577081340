// Device and pinned allocations, the memory limit, and the detection of races between streams.
#pragma once

#include <memory>
#include <stdexcept>

#include "driver/streams.h"

namespace reins::simulator {

struct Allocation;

// The memory of graphs' temporaries. Its peak stays reserved until the last graph that shares it is
// destroyed.
struct GraphPool {
    ~GraphPool();

    std::vector<std::shared_ptr<Allocation>> allocations;  // oldest first
    int64_t live_bytes = 0;
    int64_t peak_bytes = 0;
};

struct Access {
    size_t begin = 0;
    size_t end = 0;
    bool is_write = false;
    Tick tick;
    std::string by;
};

struct Allocation {
    // The address that tensors point to. Device addresses are never reused, and dereferencing one on the host
    // segfaults.
    uintptr_t address = 0;
    size_t size = 0;
    std::shared_ptr<std::byte> bytes;  // null once the address is stale
    bool is_pinned = false;
    bool is_freed = false;
    GraphPool* pool = nullptr;
    int stream = kDefaultStream;  // the caching allocator reuses a freed block on this stream immediately
    std::vector<int> recorded_streams;  // unless these still use it
    std::vector<Access> accesses;       // those that may still be running
};

// Bytes [begin, end) of an allocation.
struct Span {
    std::byte* host() const { return allocation->bytes.get() + begin; }
    size_t size() const { return end - begin; }

    std::shared_ptr<Allocation> allocation;
    size_t begin = 0;
    size_t end = 0;
    bool is_write = false;
};

struct OutOfDeviceMemory : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Both return memory filled with NaN. `size` must be positive.
void* allocate_device(size_t size);
void* allocate_pinned(size_t size);
void free_allocation(void* address);
void record_stream(const void* address, int stream);

bool is_device_address(uintptr_t address);
// The live allocation that contains `address` or ends at it, or null.
std::shared_ptr<Allocation> allocation_at(uintptr_t address);
// Throws Misuse unless one live allocation contains the entire range.
Span span_at(const void* address, size_t size, bool is_write);

// Throws Misuse if another stream may be using the same bytes, and one of the two writes them.
void note_accesses(const std::vector<Span>& spans, Tick tick, const std::string& by);

struct MemoryStats {
    int64_t allocated = 0;
    int64_t reserved = 0;
    int64_t peak_reserved = 0;
    int64_t free = 0;  // what neither the caching allocator nor NCCL holds
};

MemoryStats memory_stats();
void release_cached_blocks();
// Allocates as NCCL does: outside the caching allocator, which does not release its cached blocks for it.
bool take_from_driver(int64_t size);

}  // namespace reins::simulator
