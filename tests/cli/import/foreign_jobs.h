// Writes another trainer's file and imports it.
#pragma once

#include <fmt/format.h>

#include <string>

#include "cli/import/import.h"
#include "tests/temp_folder.h"

namespace reins::test {

struct ImportedJob {
    Json config;
    std::string notes;  // "key: message" on each line

    Json at(const char* pointer) const { return config.at(Json::json_pointer(pointer)); }
    bool mentions(const std::string& text) const { return notes.find(text) != std::string::npos; }
};

inline ImportedJob import_job(const std::string& name, const std::string& content,
                              const TempFolder& folder = {}) {
    const Imported imported = import_config({folder.write(name, content).string()}, {});
    ImportedJob job{.config = imported.config, .notes = ""};
    for (const ImportNote& note : imported.notes)
        job.notes += fmt::format("{}: {}\n", note.key, note.message);
    return job;
}

}  // namespace reins::test
