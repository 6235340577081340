// An open data file and its bytes, unpacked if they are gzipped.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/problem.h"
#include "schema/config/config.h"

struct gzFile_s;

namespace reins {

// Everything here throws InputError.
class DataFile {
public:
    // `name` is for messages, and tells the format.
    DataFile(fs::path name, const fs::path& path, DataConfig settings);

    const fs::path& name() const { return name_; }
    const DataConfig& settings() const { return settings_; }
    int64_t size() const;

    // A reader must be done before the next starts.
    const Descriptor& from_start() const;
    // Goes on with an unpacked copy if the file is gzipped, for a reader that must jump about.
    void unpack();

    // Keeps a warning about what was guessed or passed over, once however often the file is read.
    void note(const std::string& key, const std::string& message, const std::string& fix);
    const std::vector<Problem>& notes() const { return notes_; }

private:
    void replace_by_copy();

    fs::path name_;
    DataConfig settings_;
    Descriptor content_;
    std::vector<Problem> notes_;
};

class ByteStream {
public:
    ByteStream(const Descriptor& from, fs::path name);

    // Appends the next block, and returns false at the end.
    bool read(std::string& onto);

private:
    fs::path name_;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> stream_;
    int64_t bytes_ = 0;
};

}  // namespace reins
