// A temporary folder that a test writes files into.
#pragma once

#include <QTemporaryDir>
#include <memory>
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
        write_file_atomically(path_ / name, content);
        return path_ / name;
    }

private:
    std::unique_ptr<QTemporaryDir> folder_ = std::make_unique<QTemporaryDir>();
    fs::path path_ = fs::canonical(folder_->path().toStdString());
};

}  // namespace reins::test
