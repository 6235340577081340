#include "formats/tables/data_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <system_error>

#include "formats/tables/size_limits.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

constexpr unsigned kReadBlock = 1U << 16;

[[noreturn]] void refuse_unreadable(const fs::path& file, const std::string& cause) {
    throw InputError("", fmt::format("Cannot read {}: {}.", file.string(), cause),
                     "Check the path and its permissions. A dataset on the hub is hf://datasets/OWNER/NAME.");
}

void limit_file_size(const fs::path& file, int64_t bytes) {
    if (bytes <= kMaxDataFileBytes) return;
    throw InputError("", fmt::format("{} holds more than {} GiB.", file.string(), kMaxDataFileBytes >> 30),
                     "Use a subset of it.");
}

}  // namespace

DataFile::DataFile(fs::path name, const fs::path& path, DataConfig settings)
    : name_(std::move(name)),
      settings_(std::move(settings)),
      content_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    struct stat status {};
    if (!content_ || ::fstat(content_.get(), &status) != 0) refuse_unreadable(name_, std::strerror(errno));
    if (S_ISFIFO(status.st_mode)) {
        replace_by_copy();  // a pipe can be read only once
    } else if (!S_ISREG(status.st_mode)) {
        throw InputError("", fmt::format("Cannot read {}: it is a device.", name_.string()),
                         "Use a regular file.");
    }
    limit_file_size(name_, size());
}

int64_t DataFile::size() const {
    struct stat status {};
    if (::fstat(content_.get(), &status) != 0) refuse_unreadable(name_, std::strerror(errno));
    return status.st_size;
}

const Descriptor& DataFile::from_start() const {
    ::lseek(content_.get(), 0, SEEK_SET);
    return content_;
}

void DataFile::unpack() {
    std::array<char, 2> start{};
    if (::pread(content_.get(), start.data(), start.size(), 0) == 2 && start == std::array{'\x1F', '\x8B'})
        replace_by_copy();
}

void DataFile::replace_by_copy() {
    try {
        std::string path = fs::temp_directory_path() / "reins-data-XXXXXX";
        Descriptor copy(::mkostemp(path.data(), O_CLOEXEC));
        if (!copy) throw std::system_error(errno, std::generic_category(), path);
        ::unlink(path.c_str());
        ByteStream bytes(from_start(), name_);
        for (std::string block; bytes.read(block); block.clear()) write_all(copy, block, path);
        content_ = std::move(copy);
    } catch (const std::system_error& error) {
        throw InputError("", fmt::format("Cannot keep a copy of {}: {}.", name_.string(), error.what()),
                         "Use an unpacked file, or set TMPDIR to a folder with enough space.");
    }
}

void DataFile::warn(const std::string& key, const std::string& message, const std::string& fix) {
    if (std::ranges::count(warnings_, message, &Problem::message) == 0)
        warnings_.push_back({key, message, fix, Problem::Level::Warning});
}

// zlib passes a file that is not gzipped through unchanged.
ByteStream::ByteStream(const Descriptor& from, fs::path name)
    : name_(std::move(name)), stream_(nullptr, gzclose) {
    const int duplicate = ::fcntl(from.get(), F_DUPFD_CLOEXEC, 0);
    stream_.reset(gzdopen(duplicate, "rb"));
    if (stream_) return;
    const std::string cause = std::strerror(errno);
    const Descriptor closed(duplicate);
    refuse_unreadable(name_, cause);
}

bool ByteStream::read(std::string& buffer) {
    const size_t before = buffer.size();
    buffer.resize(before + kReadBlock);
    const int bytes_read = gzread(stream_.get(), buffer.data() + before, kReadBlock);
    int status = Z_OK;
    gzerror(stream_.get(), &status);
    if (status == Z_ERRNO) refuse_unreadable(name_, std::strerror(errno));
    if (status != Z_OK || bytes_read < 0) {
        throw InputError("",
                         fmt::format("{} is gzipped, and {}.", name_.string(),
                                     status == Z_BUF_ERROR ? "truncated" : "damaged"),
                         "Download or compress it again.");
    }
    buffer.resize(before + bytes_read);
    bytes_ += bytes_read;
    limit_file_size(name_, bytes_);
    if (bytes_ > kUnpackRatioThreshold) {
        const int64_t packed = gzoffset(stream_.get());  // a pipe has no offset
        if (packed > 0 && bytes_ > kMaxGzipRatio * packed) {
            throw InputError("",
                             fmt::format("{} unpacks to over {} MiB, and over {} times its size.",
                                         name_.string(), kUnpackRatioThreshold >> 20, kMaxGzipRatio),
                             "If it really is your data, unpack it with gunzip first.");
        }
    }
    heartbeat::tick();
    return bytes_read > 0;
}

}  // namespace reins
