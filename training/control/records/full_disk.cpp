#include "control/records/full_disk.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace reins {

Descriptor reserve_disk_space(const RunFolder& run, size_t ranks) {
    // With its timeline, a rank takes 4 kB of the status file, which exists twice while it is replaced.
    const auto bytes = static_cast<off_t>(std::max<size_t>(128, 12 * ranks) << 10);
    const fs::path file = run.file("reserve");
    Descriptor reserve(::open(file.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!reserve) return {};
    ::unlink(file.c_str());
    return ::posix_fallocate(reserve.get(), 0, bytes) == 0 ? std::move(reserve) : Descriptor();
}

bool is_disk_full_error(const std::string& failure) {
    return std::ranges::any_of(std::array{ENOSPC, EDQUOT, EFBIG}, [&](int error) {
        return failure.find(std::generic_category().message(error)) != std::string::npos;
    });
}

std::string with_disk_advice(std::string failure, std::optional<int> saving_step) {
    if (!is_disk_full_error(failure)) return failure;
    if (!failure.ends_with('.')) failure += '.';
    if (saving_step) failure += fmt::format(" The checkpoint of step {} did not fit.", *saving_step);
    return failure +
           " What was saved before is intact. Free some disk space, and then resume; checkpoint.keep limits "
           "the number of checkpoints.";
}

}  // namespace reins
