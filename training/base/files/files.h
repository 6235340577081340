// File descriptors, whole-file reads, atomic writes, and the folders that Reins uses.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace reins {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();

    int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

// These throw std::system_error, naming the file. Descriptors close on exec.
Descriptor open_file(const fs::path& file, int flags);
void write_all(const Descriptor& to, std::string_view bytes, const fs::path& name);
void sync_to_disk(const fs::path& file_or_folder);
// Readers see the old content or the new, never a partial file.
void write_file_atomically(const fs::path& file, std::string_view content);

// /proc/self/fd/N, which still refers to the open file or folder after a rename.
fs::path descriptor_path(int descriptor);
// Replaces each /proc/self/fd/N in a message with its current path, if it is a folder.
std::string with_real_paths(std::string message);

// Throws InputError if the file cannot be read.
std::string read_file(const fs::path& file);
// Up to `count` lines from the end of the file. Empty if there is no such file.
std::string last_lines(const fs::path& file, int count);

// Whether `name` is a relative path that cannot escape the folder it is joined to.
bool is_contained_path(std::string_view name);

// An environment variable, or "" if it is unset.
std::string environment(const char* name);

fs::path cache_folder();                       // $XDG_CACHE_HOME/reins
fs::path config_folder();                      // $XDG_CONFIG_HOME/reins
fs::path data_folder();                        // $XDG_DATA_HOME/reins
fs::path runs_folder();                        // $REINS_RUNS, else data_folder()/runs
fs::path resource_folder();                    // PREFIX/share/reins, where this program is in PREFIX/bin
fs::path module_path(std::string_view name);   // PREFIX/lib/reins/NAME
fs::path program_path(std::string_view name);  // PREFIX/bin/NAME

}  // namespace reins
