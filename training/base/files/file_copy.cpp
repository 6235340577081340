#include "base/files/file_copy.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

namespace reins {

void copy_range(const fs::path& file, int64_t begin, int64_t end, const fs::path& to) {
    std::ifstream in(file, std::ios::binary);
    in.seekg(begin);
    const Descriptor out = open_file(to, O_WRONLY | O_CREAT | O_TRUNC);
    for (std::string block; begin < end; begin += std::ssize(block)) {
        block.resize(std::min<int64_t>(end - begin, 1 << 20));
        if (!in.read(block.data(), std::ssize(block)))
            throw std::runtime_error(fmt::format("Cannot read {} from byte {}.", file.string(), begin));
        write_all(out, block, to);
    }
    sync_to_disk(to);
}

}  // namespace reins
