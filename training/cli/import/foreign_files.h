// Reads another trainer's files into one document.
#pragma once

#include "base/files/files.h"
#include "cli/import/import.h"

namespace reins {

struct ForeignJob {
    // The trainer's keys, beside the sections accelerate, deepspeed, peft_config and generation_kwargs.
    Json settings = Json::object();
    std::string class_name;  // where a file names it, as "GRPOConfig"
    std::vector<fs::path> files;
    std::vector<ImportNote> notes;

    // A path as the job would find it: from the working folder, or else beside a file. Empty if it is not
    // there.
    fs::path locate(const std::string& path) const;
};

// Also follows their references to Accelerate's and DeepSpeed's files. Throws InputError.
ForeignJob read_foreign_job(const std::vector<std::string>& files);

}  // namespace reins
