#include "driver/nan_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace reins::simulator {
namespace {

constexpr size_t kBlockAlignment = 512;
constexpr size_t kPatternBytes = size_t{16} << 20;
constexpr size_t kLazyFromBytes = size_t{64} << 20;

int pattern_file() {
    static const int file = [] {
        const int made = ::memfd_create("nan", MFD_CLOEXEC);
        const std::vector<unsigned char> ones(kPatternBytes, 0xFF);
        if (made < 0 || ::write(made, ones.data(), ones.size()) != std::ssize(ones)) throw std::bad_alloc();
        return made;
    }();
    return file;
}

// Adjacent copy-on-write mappings of one file.
std::shared_ptr<std::byte> lazy_nan_bytes(size_t size) {
    void* range = ::mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) throw std::bad_alloc();
    std::shared_ptr<std::byte> bytes(static_cast<std::byte*>(range),
                                     [size](std::byte* mapped) { ::munmap(mapped, size); });
    for (size_t at = 0; at < size; at += kPatternBytes) {
        if (::mmap(bytes.get() + at, std::min(kPatternBytes, size - at), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, pattern_file(), 0) == MAP_FAILED)
            throw std::bad_alloc();
    }
    return bytes;
}

}  // namespace

std::shared_ptr<std::byte> nan_bytes(size_t size) {
    if (size >= kLazyFromBytes) return lazy_nan_bytes(size);
    void* block = nullptr;
    if (::posix_memalign(&block, kBlockAlignment, size) != 0) throw std::bad_alloc();
    fill_with_nan(static_cast<std::byte*>(block), size);
    return {static_cast<std::byte*>(block), std::free};
}

void fill_with_nan(std::byte* bytes, size_t size) {
    std::memset(bytes, 0xFF, size);
}

}  // namespace reins::simulator
