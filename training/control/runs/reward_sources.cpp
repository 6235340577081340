#include "control/runs/reward_sources.h"

#include <fmt/format.h>

#include <span>

#include "assets/hub/hub_cache.h"
#include "base/files/permissions.h"
#include "formats/checksum.h"
#include "schema/config/config_file.h"
#include "schema/hosts/python_sources.h"
#include "schema/run/run_plan.h"

namespace reins {

std::vector<std::pair<std::string, std::string>> source_keys(const Json& config) {
    std::vector<std::pair<std::string, std::string>> keys;
    const auto add = [&](const Json& rewards, const std::string& set, const std::string& prefix) {
        for (size_t at = 0; rewards.is_array() && at < rewards.size(); ++at) {
            if (!rewards[at].is_object()) continue;
            const Json name = rewards[at].value("name", Json());
            keys.emplace_back(
                set + (name.is_string() ? name.get<std::string>() : rewards[at].value("type", "")),
                fmt::format("{}rewards[{}]", prefix, at));
        }
    };
    add(config.value("rewards", Json()), "", "");
    if (config.value("environment", Json()).is_object()) keys.emplace_back(kEnvironmentSource, "environment");
    const Json* sets = find_value(config, "eval.sets");
    if (sets == nullptr) return keys;
    for (const auto& [set, own] : sets->items()) {
        // A name with a dot or a bracket is refused as a setting.
        if (own.is_object() && find_value(config, "eval.sets." + set) == &own)
            add(own.value("rewards", Json()), set + "/", fmt::format("eval.sets.{}.", set));
    }
    return keys;
}

std::map<std::string, fs::path> python_files(const Json& config) {
    std::map<std::string, fs::path> files;
    for (const auto& [name, key] : source_keys(config)) {
        if (const Json* file = find_value(config, key + ".file"); file != nullptr && file->is_string())
            files[name] = file->get<std::string>();
    }
    return files;
}

std::string changed_source_note(const std::string& name, const std::string& file) {
    return fmt::format(
        "The source of {} has changed since the run was trained with it, in {}.",
        name == kEnvironmentSource ? "the environment" : fmt::format(R"(the reward "{}")", name), file);
}

Json describe_source(const fs::path& file) {
    const PythonSources sources = python_sources(file);
    const fs::path root = common_folder(sources.own);
    Json imports = Json::object();
    for (const fs::path& own : std::span(sources.own).subspan(1))
        imports[own.lexically_relative(root).string()] = sha256_of_file(own);
    for (const fs::path& other : sources.on_path) imports[other.string()] = sha256_of_file(other);
    return {{"file", file.string()}, {"sha256", sha256_of_file(file)}, {"imports", imports}};
}

std::string changed_file(const Json& before, const Json& now) {
    if (before.at("sha256") != now.at("sha256"))
        return fs::path(now.at("file").get<std::string>()).filename();
    if (!before.contains("imports")) return "";
    for (const auto& [one, other] : {std::pair{&before, &now}, {&now, &before}}) {
        for (const auto& [name, hash] : one->at("imports").items()) {
            if (other->at("imports").value(name, Json()) != hash) return name;
        }
    }
    return "";
}

std::vector<std::string> keep_reward_sources(const RunFolder& run, const Json& config, Json& manifest) {
    std::vector<std::string> changes;
    for (const auto& [name, file] : python_files(config)) {
        Json now = describe_source(file);
        const std::string hash = now["imports"].empty()
                                     ? now["sha256"].get<std::string>()
                                     : sha256_of_text(now["sha256"].dump() + now["imports"].dump());
        const fs::path folder = "rewards/" + hash.substr(0, 12);
        const std::vector<fs::path> files = python_sources(file).own;
        const fs::path root = common_folder(files);
        for (const fs::path& source : files) {
            const fs::path copy = run.file(folder / source.lexically_relative(root));
            fs::create_directories(copy.parent_path());
            write_file_atomically(copy, read_file(source));
            restrict_like(copy, {source});
        }
        now["copy"] = (folder / file.lexically_relative(root)).string();
        Json& listed = manifest["reward_sources"][name];
        if (const std::string changed = listed.is_null() ? "" : changed_file(listed, now); !changed.empty()) {
            changes.push_back(fmt::format("{} It was {}, and is now {}.", changed_source_note(name, changed),
                                          listed.value("copy", ""), now.value("copy", "")));
        }
        listed = std::move(now);
    }
    return changes;
}

std::vector<Problem> use_kept_sources(const RunFolder& run, const Json& sources, Json& config) {
    std::vector<Problem> warnings;
    for (const auto& [name, key] : source_keys(config)) {
        const Json* file = find_value(config, key + ".file");
        const Json listed = sources.value(name, Json::object());
        const std::string copy = listed.value("copy", "");
        std::error_code unreadable;
        if (file == nullptr || *file != listed.value("file", Json("")) || !is_contained_path(copy) ||
            fs::exists(file->get<std::string>(), unreadable) || !fs::exists(run.file(copy), unreadable))
            continue;
        warnings.push_back(
            {key + ".file",
             fmt::format("{} is gone, so the run's copy {} is used.", file->get<std::string>(), copy),
             "If it has moved, pass its new path with --set.", Problem::Level::Warning});
        set_value(config, key + ".file", (run.root() / copy).string());
    }
    return warnings;
}

void copy_reward_sources(const RunFolder& parent, const RunFolder& fork) {
    if (!fs::exists(parent.file("rewards"))) return;
    fs::copy(parent.file("rewards"), fork.file("rewards"),
             fs::copy_options::recursive | fs::copy_options::skip_existing);
}

Json reward_sources_of(const RunFolder& run, const Json& checkpoint_manifest) {
    if (checkpoint_manifest.contains("reward_sources")) return checkpoint_manifest.at("reward_sources");
    return read_json_file(run.manifest()).value("reward_sources", Json::object());
}

}  // namespace reins
