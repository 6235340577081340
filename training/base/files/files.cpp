#include "base/files/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <fstream>

#include "base/problem.h"

namespace reins {
namespace {

constexpr std::string_view kDescriptors = "/proc/self/fd/";

[[noreturn]] void throw_errno(std::string_view action, const fs::path& file) {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(),
                            fmt::format("Cannot {} {}", action, file.string()));
}

fs::path user_folder(const char* variable, const char* under_home) {
    const std::string configured = environment(variable);
    return (configured.empty() ? fs::path(environment("HOME")) / under_home : fs::path(configured)) / "reins";
}

fs::path install_prefix() {
    return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace

Descriptor::~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
}

Descriptor open_file(const fs::path& file, int flags) {
    Descriptor opened(::open(file.c_str(), flags | O_CLOEXEC, 0666));
    if (!opened) throw_errno("open", file);
    return opened;
}

void write_all(const Descriptor& to, std::string_view bytes, const fs::path& name) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(to.get(), bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) throw_errno("write", name);
        if (written > 0) bytes.remove_prefix(written);
    }
}

void sync_to_disk(const fs::path& file_or_folder) {
    if (::fsync(open_file(file_or_folder, O_RDONLY).get()) != 0) throw_errno("flush", file_or_folder);
}

void write_file_atomically(const fs::path& file, std::string_view content) {
    static std::atomic<int> writes;
    const fs::path temporary = fmt::format("{}.{}-{}.tmp", file.string(), ::getpid(), writes++);
    try {
        write_all(open_file(temporary, O_WRONLY | O_CREAT | O_TRUNC), content, file);
        fs::rename(temporary, file);
    } catch (const std::system_error&) {
        ::unlink(temporary.c_str());
        throw;
    }
}

fs::path descriptor_path(int descriptor) {
    return fmt::format("{}{}", kDescriptors, descriptor);
}

std::string with_real_paths(std::string message) {
    for (size_t at = 0; (at = message.find(kDescriptors, at)) != std::string::npos;) {
        const size_t end = message.find_first_not_of("0123456789", at + kDescriptors.size());
        const std::string link = message.substr(at, end - at);
        std::error_code ignored;
        const std::string real_path =
            fs::is_directory(link, ignored) ? fs::read_symlink(link, ignored).string() : link;
        message.replace(at, link.size(), real_path);
        at += real_path.size();
    }
    return message;
}

std::string read_file(const fs::path& file) {
    const Descriptor from(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    std::string content;
    std::array<char, 1 << 16> block;
    while (from) {
        const ssize_t got = ::read(from.get(), block.data(), block.size());
        if (got == 0) return content;
        if (got < 0 && errno != EINTR) break;
        if (got > 0) content.append(block.data(), got);
    }
    const std::string cause = std::strerror(errno);
    throw InputError("", fmt::format("Cannot read {}: {}.", file.string(), cause),
                     "Check the path and its permissions.");
}

std::string last_lines(const fs::path& file, int count) {
    constexpr std::streamoff window = 16384;
    std::ifstream in(file, std::ios::binary | std::ios::ate);
    if (!in) return {};
    in.seekg(std::max<std::streamoff>(0, in.tellg() - window));
    std::string text(std::istreambuf_iterator<char>(in), {});
    while (text.ends_with('\n')) text.pop_back();
    for (size_t at = text.size(); at > 0; --at) {
        if (text[at - 1] == '\n' && --count == 0) return text.substr(at);
    }
    return text;
}

bool is_contained_path(std::string_view name) {
    const fs::path path(name);
    return !name.empty() && path.is_relative() && name.find('\0') == std::string_view::npos &&
           std::none_of(path.begin(), path.end(),
                        [](const fs::path& part) { return part.empty() || part == "." || part == ".."; });
}

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

fs::path cache_folder() {
    return user_folder("XDG_CACHE_HOME", ".cache");
}

fs::path config_folder() {
    return user_folder("XDG_CONFIG_HOME", ".config");
}

fs::path data_folder() {
    return user_folder("XDG_DATA_HOME", ".local/share");
}

fs::path runs_folder() {
    const std::string configured = environment("REINS_RUNS");
    return configured.empty() ? data_folder() / "runs" : fs::absolute(configured);
}

fs::path resource_folder() {
    return install_prefix() / "share" / "reins";
}

fs::path module_path(std::string_view name) {
    return install_prefix() / "lib" / "reins" / name;
}

fs::path program_path(std::string_view name) {
    return install_prefix() / "bin" / name;
}

}  // namespace reins
