#include "driver/memory.h"

#include <algorithm>
#include <map>
#include <utility>

#include "driver/device.h"
#include "driver/nan_bytes.h"
#include "driver/settings.h"
#include "driver/work.h"

namespace reins::simulator {
namespace {

// Non-canonical on x86-64, and NaN as a float or a double, so no scalar kernel argument looks like an
// address.
constexpr uintptr_t kDeviceAddresses = uintptr_t{0x7FF5} << 48;

struct Heap {
    std::map<uintptr_t, std::shared_ptr<Allocation>> live;
    uintptr_t next_address = kDeviceAddresses;
    // Other streams' possibly unfinished accesses to freed blocks, by the stream that owned the block.
    std::map<int, std::vector<Access>> unfinished_on_freed;
    MemoryStats stats;
    int64_t held = 0;  // by tensors outside graphs, and by the graphs' pools
    int64_t taken_from_driver = 0;
};

Heap& heap() {
    static auto* const state = new Heap;
    return *state;
}

// Rounds up to the caching allocator's granularity.
int64_t block_size(size_t size) {
    return static_cast<int64_t>((size + 511) / 512 * 512);
}

void reserve_bytes(int64_t more, size_t requested) {
    Heap& state = heap();
    const int64_t available = settings().memory_bytes - state.taken_from_driver - state.held;
    if (more > available) {
        throw OutOfDeviceMemory("CUDA out of memory. Tried to allocate " + std::to_string(requested) +
                                " bytes. GPU " + std::to_string(selected_gpu()) +
                                " has a total capacity of " + std::to_string(settings().memory_bytes) +
                                " bytes of which " + std::to_string(available) + " bytes is free.");
    }
    state.held += more;
    state.stats.reserved = std::max(state.stats.reserved, state.held);
    state.stats.peak_reserved = std::max(state.stats.peak_reserved, state.held);
}

std::string describe(const Access& access) {
    return access.by + " on stream " + std::to_string(access.tick.stream);
}

// Any new block of a stream could be the one that the stream freed last.
void check_reuse(int stream, const Clock& clock) {
    for (const Access& access : std::exchange(heap().unfinished_on_freed[stream], {})) {
        if (clock.has_passed(access.tick)) continue;
        throw Misuse("missing stream wait: stream " + std::to_string(stream) +
                     " may reuse the memory of a freed tensor while " + describe(access) +
                     " still uses it. Wait before freeing the tensor, or call record_stream.");
    }
}

void note_access(Allocation& allocation, const Access& access, const Clock& clock) {
    for (const Access& earlier : allocation.accesses) {
        const bool overlaps = earlier.begin < access.end && access.begin < earlier.end;
        if (!overlaps || !(earlier.is_write || access.is_write) || clock.has_passed(earlier.tick)) continue;
        throw Misuse("missing stream wait: " + describe(access) + (access.is_write ? " writes" : " reads") +
                     " memory that " + describe(earlier) + " may still be " +
                     (earlier.is_write ? "writing." : "reading."));
    }
    std::erase_if(allocation.accesses, [&](const Access& earlier) {
        if (!clock.has_passed(earlier.tick)) return false;
        const bool is_covered = access.begin <= earlier.begin && earlier.end <= access.end;
        return (is_covered && (access.is_write || !earlier.is_write)) || host_has_seen(earlier.tick);
    });
    allocation.accesses.push_back(access);
}

void* add_live(const std::shared_ptr<Allocation>& allocation) {
    heap().live[allocation->address] = allocation;
    return reinterpret_cast<void*>(allocation->address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

// Tensors that outlive their graphs become ordinary ones.
GraphPool::~GraphPool() {
    const auto lock = lock_device();
    heap().held -= peak_bytes - live_bytes;
    for (const auto& allocation : allocations) {
        allocation->pool = nullptr;
        allocation->accesses.clear();
        if (allocation->is_freed) allocation->bytes.reset();
    }
}

void* allocate_device(size_t size) {
    const auto lock = lock_device();
    const int64_t block = block_size(size);
    const int stream = current_stream();
    const auto allocation = std::make_shared<Allocation>(
        Allocation{.address = heap().next_address, .size = size, .pool = capturing_pool(), .stream = stream});
    if (GraphPool* pool = allocation->pool) {
        reserve_bytes(std::max<int64_t>(0, pool->live_bytes + block - pool->peak_bytes), size);
        pool->live_bytes += block;
        pool->peak_bytes = std::max(pool->peak_bytes, pool->live_bytes);
        pool->allocations.push_back(allocation);
    } else {
        const Clock clock = clock_of(stream);
        check_reuse(stream, clock);
        reserve_bytes(block, size);
        allocation->accesses = {{0, size, true, {stream, clock.at(stream)}, "the block's previous owner"}};
    }
    allocation->bytes = nan_bytes(size);
    heap().stats.allocated += block;
    heap().next_address += block + 512;  // the gap keeps one allocation's end from being the next one's start
    return add_live(allocation);
}

void* allocate_pinned(size_t size) {
    const auto allocation =
        std::make_shared<Allocation>(Allocation{.size = size, .bytes = nan_bytes(size), .is_pinned = true});
    allocation->address = reinterpret_cast<uintptr_t>(allocation->bytes.get());
    const auto lock = lock_device();
    return add_live(allocation);
}

void free_allocation(void* address) {
    const auto lock = lock_device();
    const auto entry = heap().live.extract(reinterpret_cast<uintptr_t>(address));
    Allocation& allocation = *entry.mapped();
    allocation.is_freed = true;
    if (allocation.pool == nullptr) allocation.bytes.reset();
    if (allocation.is_pinned) return;
    const int64_t block = block_size(allocation.size);
    heap().stats.allocated -= block;
    if (allocation.pool != nullptr) {
        allocation.pool->live_bytes -= block;
        return;
    }
    heap().held -= block;
    for (const Access& access : allocation.accesses) {
        const int user = access.tick.stream;
        if (user != allocation.stream && std::ranges::count(allocation.recorded_streams, user) == 0)
            heap().unfinished_on_freed[allocation.stream].push_back(access);
    }
}

void record_stream(const void* address, int stream) {
    const auto lock = lock_device();
    const auto allocation = allocation_at(reinterpret_cast<uintptr_t>(address));
    if (allocation && std::ranges::count(allocation->recorded_streams, stream) == 0)
        allocation->recorded_streams.push_back(stream);
}

bool is_device_address(uintptr_t address) {
    return address >> 48 == kDeviceAddresses >> 48;
}

std::shared_ptr<Allocation> allocation_at(uintptr_t address) {
    const auto lock = lock_device();
    const auto above = heap().live.upper_bound(address);
    if (above == heap().live.begin()) return nullptr;
    const auto& allocation = std::prev(above)->second;
    return address - allocation->address <= allocation->size ? allocation : nullptr;
}

Span span_at(const void* address, size_t size, bool is_write) {
    const auto allocation = allocation_at(reinterpret_cast<uintptr_t>(address));
    if (!allocation) throw Misuse("stale address: a tensor points to no live allocation.");
    const size_t begin = reinterpret_cast<uintptr_t>(address) - allocation->address;
    if (begin + size > allocation->size) throw Misuse("out of bounds: a tensor ends after its allocation.");
    return {allocation, begin, begin + size, is_write};
}

void note_accesses(const std::vector<Span>& spans, Tick tick, const std::string& by) {
    const auto lock = lock_device();
    const Clock clock = clock_of(tick.stream);
    for (const Span& span : spans) {
        if (span.begin < span.end)
            note_access(*span.allocation, {span.begin, span.end, span.is_write, tick, by}, clock);
    }
}

MemoryStats memory_stats() {
    const auto lock = lock_device();
    MemoryStats stats = heap().stats;
    stats.free = settings().memory_bytes - heap().taken_from_driver - stats.reserved;
    return stats;
}

void release_cached_blocks() {
    const auto lock = lock_device();
    heap().stats.reserved = heap().held;
}

bool take_from_driver(int64_t size) {
    const auto lock = lock_device();
    if (size > memory_stats().free) return false;
    heap().taken_from_driver += size;
    return true;
}

}  // namespace reins::simulator
