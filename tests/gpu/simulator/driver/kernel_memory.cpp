// Kernels are compiled with -fsanitize=thread, which calls a hook before each load and store. The hooks are
// defined here, and no sanitizer's runtime is linked.
#include "driver/kernel_memory.h"

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>

#include "driver/fibers.h"

// The linker's bounds of this library, whose static data has the stacks, the arguments and shared memory.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];

namespace reins::simulator {
namespace {

struct Touched {
    size_t begin = SIZE_MAX;
    size_t end = 0;
};

struct Region {
    uintptr_t host = 0;
    size_t size = 0;
    Touched read, written;
    std::shared_ptr<Allocation> allocation;
};

// A device pointer stored in device memory, replaced by the host pointer while a kernel runs.
struct Patch {
    uint64_t* word;
    uint64_t device, host;
};

std::array<uint64_t, 512> host_arguments;  // CUDA's limit is 4 KiB
std::deque<Region> regions;
Region no_region;
std::array<Region*, 256> region_by_page;  // a cache
std::vector<Patch> patches;

uint64_t enter_region(const std::shared_ptr<Allocation>& allocation, uint64_t address) {
    const auto host = reinterpret_cast<uintptr_t>(allocation->bytes.get());
    if (std::ranges::count(regions, host, &Region::host) == 0)
        regions.push_back({.host = host, .size = allocation->size, .allocation = allocation});
    return host + (address - allocation->address);
}

[[gnu::noinline]] Region* find_region(uintptr_t address, size_t size, bool is_write) {
    const char* verb = is_write ? "write" : "read";
    if (is_device_address(address))
        fail_thread("stale address: a %s of memory that is in no live allocation", verb);
    const Region* nearest = &no_region;
    const auto distance = [&](const Region& region) {
        return address < region.host ? region.host - address
                                     : address - std::min(address, region.host + region.size);
    };
    for (Region& region : regions) {
        if (address >= region.host && address + size <= region.host + region.size) return &region;
        if (distance(region) < distance(*nearest)) nearest = &region;
    }
    if (nearest == &no_region || distance(*nearest) > size_t{1} << 20)
        fail_thread("out of bounds: a %s at %#zx, which is near none of the kernel's tensors", verb, address);
    fail_thread("out of bounds: a %s of %zu bytes at offset %td of an allocation of %zu bytes", verb, size,
                static_cast<ptrdiff_t>(address - nearest->host), nearest->size);
}

// Returns true for device memory, and false for the library's static data.
[[gnu::always_inline]] inline bool check_access(const void* pointer, size_t size, bool is_write) {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    if (address >= reinterpret_cast<uintptr_t>(__ehdr_start) && address < reinterpret_cast<uintptr_t>(_end))
        return false;
    Region*& region = region_by_page[address / 4096 % region_by_page.size()];
    if (address < region->host || address + size > region->host + region->size)
        region = find_region(address, size, is_write);
    Touched& touched = is_write ? region->written : region->read;
    touched.begin = std::min(touched.begin, address - region->host);
    touched.end = std::max(touched.end, address - region->host + size);
    return true;
}

// A kernel may load its pointers from a table in device memory.
void check_read_of_words(void* pointer, size_t size) {
    if (!check_access(pointer, size, false) || reinterpret_cast<uintptr_t>(pointer) % 8 != 0) return;
    auto* words = static_cast<uint64_t*>(pointer);
    for (uint64_t* word = words; word != words + size / 8; ++word) {
        if (!is_device_address(*word)) continue;
        if (const auto allocation = allocation_at(*word))
            *word = patches.emplace_back(Patch{word, *word, enter_region(allocation, *word)}).host;
    }
}

struct KernelScope {
    KernelScope() { region_by_page.fill(&no_region); }
    ~KernelScope() {
        for (const Patch& patch : patches) {
            if (*patch.word == patch.host) *patch.word = patch.device;
        }
        patches.clear();
        regions.clear();
    }
};

}  // namespace

std::vector<Span> allocations_named_in(const std::vector<uint64_t>& arguments) {
    std::vector<Span> named;
    for (const uint64_t word : arguments) {
        if (auto allocation = is_device_address(word) ? allocation_at(word) : nullptr)
            named.push_back({std::move(allocation)});
    }
    return named;
}

std::vector<Span> with_kernel_memory(const std::vector<uint64_t>& arguments, const std::vector<Span>& named,
                                     const std::function<void(const void*)>& run) {
    static std::mutex one_kernel;
    const std::lock_guard lock(one_kernel);
    const KernelScope scope;
    for (size_t index = 0; index < arguments.size(); ++index) {
        const uint64_t word = arguments[index];
        const auto span = std::ranges::find_if(named, [&](const Span& candidate) {
            return word - candidate.allocation->address <= candidate.allocation->size;
        });
        host_arguments.at(index) = span != named.end() ? enter_region(span->allocation, word) : word;
    }
    run(host_arguments.data());
    std::vector<Span> spans;
    for (const Region& region : regions) {
        spans.push_back({region.allocation, region.read.begin, region.read.end, false});
        spans.push_back({region.allocation, region.written.begin, region.written.end, true});
    }
    return spans;
}

#pragma GCC visibility push(hidden)
extern "C" {

#define REINS_ACCESS_HOOK(hook, size, is_write) \
    void __tsan_##hook##size(void* address) {   \
        check_access(address, size, is_write);  \
    }
REINS_ACCESS_HOOK(read, 1, false)
REINS_ACCESS_HOOK(read, 2, false)
REINS_ACCESS_HOOK(read, 4, false)
REINS_ACCESS_HOOK(write, 1, true)
REINS_ACCESS_HOOK(write, 2, true)
REINS_ACCESS_HOOK(write, 4, true)
REINS_ACCESS_HOOK(write, 8, true)
REINS_ACCESS_HOOK(write, 16, true)
#undef REINS_ACCESS_HOOK

void __tsan_read8(void* address) {
    check_read_of_words(address, 8);
}

void __tsan_read16(void* address) {
    check_read_of_words(address, 16);
}

void __tsan_read_range(void* address, size_t size) {
    check_read_of_words(address, size);
}

void __tsan_write_range(void* address, size_t size) {
    check_access(address, size, true);
}

void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}

// The hooks of -fsanitize=alignment and -fsanitize=bounds.
struct SourceLine {
    const char* file;
    unsigned line;
};

void __ubsan_handle_type_mismatch_v1(const SourceLine* where, uintptr_t address) {
    fail_thread("misaligned address %#zx at %s:%u", address, where->file, where->line);
}

void __ubsan_handle_out_of_bounds(const SourceLine* where, uintptr_t /*index*/) {
    fail_thread("out of bounds: an array's index at %s:%u", where->file, where->line);
}
}
#pragma GCC visibility pop

}  // namespace reins::simulator
