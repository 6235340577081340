#include "control/runs/trust.h"

#include <fmt/format.h>

#include <map>

#include "assets/hub/hub_cache.h"
#include "base/problem.h"
#include "control/runs/reward_sources.h"
#include "formats/checksum.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

// Code in the run's own folder came with the run, so it is trusted by its content. The user's other files are
// trusted by path, and may be edited.
std::string identity_of(const RunFolder& run, const fs::path& file) {
    const fs::path inside = file.lexically_normal().lexically_relative(run.root());
    std::error_code unreadable;
    if (!is_contained_path(inside.string()) || *inside.begin() != "rewards" ||
        !fs::is_regular_file(file, unreadable))
        return file;
    // Hashes the whole folder: a module added beside the file could shadow one of Python's own.
    std::map<std::string, std::string> hashes;
    const fs::path folder = run.root() / "rewards" / *std::next(inside.begin());
    for (const auto& entry : fs::recursive_directory_iterator(folder, unreadable)) {
        if (entry.is_regular_file())
            hashes[entry.path().lexically_relative(folder)] = sha256_of_file(entry.path());
    }
    return inside.string() + Json(hashes).dump();
}

// A description of each part that needs trust, by the name of its marker file.
std::map<std::string, std::string> parts_needing_trust(const RunFolder& run, const Json& config) {
    const std::string created = read_json_file(run.manifest()).value("created", Json()).dump();
    std::map<std::string, std::string> parts;
    const auto add = [&](const std::string& identity, const std::string& description) {
        parts[sha256_of_text(created + '\n' + identity)] = description;
    };
    for (const auto& [name, key] : source_keys(config)) {
        const Json& owner = *find_value(config, key);
        const auto text = [&](const char* field) {
            const Json value = owner.value(field, Json());
            return value.is_string() ? value.get<std::string>() : "";
        };
        if (const std::string file = text("file"); !file.empty())
            add(identity_of(run, file), "the Python file " + file);
        if (const std::string python = text("interpreter"); !python.empty() && python != "python3")
            add("interpreter " + python, "the program " + python);
        if (const std::string variable = text("token_variable"); !variable.empty())
            add(variable + " to " + text("url"),
                fmt::format("your {} as the token for {}", variable, text("url")));
    }
    return parts;
}

fs::path trust_markers_folder() {
    return data_folder() / "trusted";
}

void write_trust_markers(const RunFolder& run, const Json& config) {
    for (const auto& [name, description] : parts_needing_trust(run, config)) {
        fs::create_directories(trust_markers_folder());
        write_file_atomically(trust_markers_folder() / name, "");
    }
}

}  // namespace

std::vector<std::string> untrusted_parts(const RunFolder& run, const Json& config, const Json* used) {
    const std::map<std::string, std::string> still_used =
        parts_needing_trust(run, used != nullptr ? *used : config);
    std::vector<std::string> untrusted;
    for (const auto& [name, description] : parts_needing_trust(run, config)) {
        std::error_code unreadable;
        if (still_used.contains(name) && !fs::exists(trust_markers_folder() / name, unreadable))
            untrusted.push_back(description);
    }
    return untrusted;
}

void trust_run(const RunFolder& run, const Json& config, bool with_copies) {
    // A read-only home folder must not stop a run. Its resume then needs --trust.
    try {
        write_trust_markers(run, config);
        const Json sources = reward_sources_of(run);
        Json copies = {{"rewards", Json::array()}};
        for (const auto& [name, key] : source_keys(config)) {
            if (find_value(config, key + ".file") == nullptr || !sources.contains(name)) continue;
            copies["rewards"].push_back({{"file", (run.root() / sources[name].value("copy", "")).string()}});
        }
        if (with_copies) write_trust_markers(run, copies);
    } catch (const std::system_error&) {
        return;
    }
}

void require_trust(const RunFolder& run, const Json& config, const Json& used, bool agrees) {
    const std::vector<std::string> untrusted = untrusted_parts(run, config, &used);
    if (untrusted.empty()) return;
    if (agrees) return trust_run(run, config);
    throw InputError("--trust",
                     fmt::format("Reins has no record that you started {}, which would use {}.",
                                 run.root().string(), fmt::join(untrusted, ", and ")),
                     "Code runs with your rights. Read it, and add --trust if you agree.");
}

}  // namespace reins
