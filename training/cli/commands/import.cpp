// `reins import`: converts another trainer's files, and prints the configuration and notes.
#include "cli/import/import.h"

#include <algorithm>
#include <iostream>

#include "cli/commands.h"

namespace reins {

int import_command(const std::vector<std::string>& files, const std::vector<std::string>& assignments,
                   bool as_json) {
    const Imported imported = import_config(files, assignments);
    if (as_json) {
        std::cout << to_line(imported);
        return 0;
    }
    // Keys with the same message share a line.
    std::vector<ImportNote> lines;
    for (const ImportNote& note : imported.notes) {
        const auto same = std::ranges::find(lines, note.message, &ImportNote::message);
        if (same == lines.end()) {
            lines.push_back(note);
        } else {
            same->key += ", " + note.key;
        }
    }
    std::cerr << "Read as " << imported.source << ".\n";
    for (const ImportNote& line : lines)
        std::cerr << "note: " << line.key << (line.key.empty() ? "" : ": ") << line.message << '\n';
    std::cout << to_pretty(imported.config);
    return 0;
}

}  // namespace reins
