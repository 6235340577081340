// A tokenizer loaded from files that the test supplies.
#pragma once

#include <QTemporaryDir>
#include <map>

#include "formats/tokenizers/tokenizer.h"

namespace reins::test {

using FileContents = std::map<std::string, std::string>;

inline Tokenizer tokenizer_of(const FileContents& files) {
    const QTemporaryDir temporary;
    const fs::path folder = temporary.path().toStdString();
    for (const auto& [name, content] : files) write_file_atomically(folder / name, content);
    return Tokenizer(folder);
}

}  // namespace reins::test
