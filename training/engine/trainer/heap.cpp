#include "engine/trainer/heap.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <malloc.h>

#include <algorithm>
#include <fstream>

namespace reins {
namespace {

// LibTorch's allocator calls posix_memalign, which cannot reuse the hole left by a freed block of the same
// size. The heap would then grow by a logits buffer for every token or chunk. This allocator aligns within an
// ordinary block instead.
class HoleReusingAllocator : public c10::Allocator {
public:
    c10::DataPtr allocate(size_t bytes) override {
        if (bytes == 0) return {nullptr, nullptr, release, c10::kCPU};
        auto* block = static_cast<unsigned char*>(::operator new(bytes + c10::gAlignment));
        const size_t offset = c10::gAlignment - reinterpret_cast<uintptr_t>(block) % c10::gAlignment;
        block[offset - 1] = offset;
        return {block + offset, block + offset, release, c10::kCPU};
    }
    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* to, const void* from, size_t bytes) const override {
        default_copy_data(to, from, bytes);
    }

private:
    static void release(void* data) {
        if (auto* start = static_cast<unsigned char*>(data)) ::operator delete(start - start[-1]);
    }
};

}  // namespace

Heap::Heap(bool keeps_pages) : keeps_pages_(keeps_pages) {
    if (keeps_pages) {
        static HoleReusingAllocator allocator;
        c10::SetCPUAllocator(&allocator, /*priority=*/1);
        mallopt(M_MMAP_MAX, 0);
        mallopt(M_TRIM_THRESHOLD, INT32_MAX);
    } else {
        mallopt(M_MMAP_THRESHOLD, 1 << 20);
    }
}

void Heap::after_command() {
    int64_t mapped = 0;
    int64_t resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    if (is_trimmed_) needed_pages_ = std::max(needed_pages_, resident);
    is_trimmed_ = !keeps_pages_ || resident > needed_pages_ + needed_pages_ / 32;
    if (is_trimmed_) malloc_trim(0);
}

}  // namespace reins
