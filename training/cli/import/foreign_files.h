// Reads another trainer's files into one document.
#pragma once

#include "base/files/files.h"
#include "cli/import/import.h"

namespace reins {

// A function or class in a Python file.
struct PythonName {
    fs::path file;  // empty if it is not found
    std::string name;
};

struct ForeignJob {
    // The trainer's keys, plus the sections accelerate, deepspeed, peft_config and generation_kwargs.
    Json settings = Json::object();
    std::string class_name;  // such as "GRPOConfig", if a file names it
    std::vector<fs::path> files;
    std::vector<ImportNote> notes;

    // Resolves a path relative to the working folder, or else to one of `files`. Empty if it is not found.
    fs::path locate(const std::string& path) const;
    // `reference` is "package.module.name" or "FILE.py:name".
    PythonName locate_python(const std::string& reference) const;
};

// Also follows references in the files to Accelerate and DeepSpeed configs. Throws InputError.
ForeignJob read_foreign_job(const std::vector<std::string>& files);

}  // namespace reins
