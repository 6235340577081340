// Preloaded into a run, it delays rank 1's shard of a checkpoint for as long as the file or folder that
// SLOW_DISK names exists. Once that file has content, the write fails as on a full disk.
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

bool is_part_of_rank_1(int descriptor) {
    std::array<char, 32> link{};
    std::array<char, 4096> path{};
    std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
    return readlink(link.data(), path.data(), path.size() - 1) > 0 &&
           std::string_view(path.data()).ends_with("/unfinished/part-1.safetensors");
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved
extern "C" ssize_t write(int descriptor, const void* bytes, size_t count) {
    const char* gate = std::getenv("SLOW_DISK");
    if (gate != nullptr && is_part_of_rank_1(descriptor)) {
        for (struct stat about{}; stat(gate, &about) == 0; usleep(5000)) {
            if (about.st_size == 0 || S_ISDIR(about.st_mode)) continue;
            errno = ENOSPC;
            return -1;
        }
    }
    return syscall(SYS_write, descriptor, bytes, count);
}
