// An open data file and its bytes, unpacked if they are gzipped.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/problem.h"
#include "schema/config/config.h"

struct gzFile_s;

namespace reins {

// Errors are thrown as InputError.
class DataFile {
public:
    // `name` appears in messages, and its extension selects the format.
    DataFile(fs::path name, const fs::path& path, DataConfig settings);

    const fs::path& name() const { return name_; }
    const DataConfig& settings() const { return settings_; }
    int64_t size() const;

    // Rewinds the shared descriptor, so one reader must finish before the next starts.
    const Descriptor& from_start() const;
    // If the file is gzipped, switches to an unpacked copy, for readers that need random access.
    void unpack();

    // Records a warning about something guessed or skipped. Reading the file again does not repeat it.
    void warn(const std::string& key, const std::string& message, const std::string& fix);
    const std::vector<Problem>& warnings() const { return warnings_; }

private:
    void replace_by_copy();

    fs::path name_;
    DataConfig settings_;
    Descriptor content_;
    std::vector<Problem> warnings_;
};

class ByteStream {
public:
    ByteStream(const Descriptor& from, fs::path name);

    // Appends the next block, and returns false at the end.
    bool read(std::string& buffer);

private:
    fs::path name_;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
    int64_t bytes_ = 0;
};

}  // namespace reins
