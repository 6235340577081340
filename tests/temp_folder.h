// A temporary folder that a test writes files into.
#pragma once

#include <QTemporaryDir>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>

#include "base/files/files.h"

namespace reins::test {

class TempFolder {
public:
    const fs::path& path() const { return path_; }
    fs::path operator/(const fs::path& name) const { return path_ / name; }

    // Creates the parent folders too, and returns the file's path.
    fs::path write(const fs::path& name, const std::string& content) const {
        fs::create_directories((path_ / name).parent_path());
        // Some tests write thousands of files, so there is no fsync. Unlinking keeps older mappings valid.
        fs::remove(path_ / name);
        if (!(std::ofstream(path_ / name, std::ios::binary) << content << std::flush))
            throw std::runtime_error("Cannot write " + (path_ / name).string());
        return path_ / name;
    }

private:
    std::unique_ptr<QTemporaryDir> folder_ = std::make_unique<QTemporaryDir>();
    fs::path path_ = fs::canonical(folder_->path().toStdString());
};

}  // namespace reins::test
