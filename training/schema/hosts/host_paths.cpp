#include "schema/hosts/host_paths.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "schema/config/eval_sets.h"
#include "schema/hosts/python_sources.h"
#include "schema/settings/settings.h"
#include "schema/specs/reward_spec.h"

namespace reins {
namespace {

void visit_absolute_paths(Json& document, const std::string& key, const PathVisitor& visit) {
    visit_paths(document, key, [&](Json& value, const Setting& setting) {
        const auto text = value.get<std::string>();
        const bool is_template = setting.is(kOrText) && text.find('{') != std::string::npos;
        if (!is_template && (text.starts_with('/') || text.starts_with(kHostPrefix))) visit(value, setting);
    });
}

ConfigPath::Transfer transfer_of(const std::string& text, const Setting& setting) {
    using enum ConfigPath::Transfer;
    if (text.starts_with(kHostPrefix)) return OnHost;
    if (setting.key.ends_with(".interpreter")) return NotCopied;
    if (std::error_code ignored; setting.type == SettingType::File && fs::is_regular_file(text, ignored))
        return Copied;
    if (std::error_code ignored; setting.is(kData) && fs::is_directory(dataset_root(text), ignored))
        return Copied;
    return text.starts_with((resource_folder() / "").string()) ? Bundled : NotCopied;
}

}  // namespace

void visit_paths(Json& value, const std::string& key, const PathVisitor& visit) {
    if (value.is_object()) {
        // A served reward's model is a name on its server.
        if (reward_spec_of(value).is_served()) return;
        for (auto& [name, item] : value.items())
            visit_paths(item, key.empty() ? name : key + "." += name, visit);
    } else if (value.is_array()) {
        for (Json& item : value) visit_paths(item, item.is_string() ? key : key + "[]", visit);
    } else if (const Setting* setting = find_setting(run_key_for(key));
               setting != nullptr && value.is_string() &&
               (setting->type == SettingType::File || setting->type == SettingType::Model)) {
        visit(value, *setting);
    }
}

std::vector<ConfigPath> config_paths(Json& value, const std::string& key) {
    std::vector<ConfigPath> paths;
    visit_absolute_paths(value, key, [&](Json& text, const Setting& setting) {
        paths.push_back({&text, transfer_of(text, setting), setting.key.ends_with(".file")});
    });
    return paths;
}

Json with_host_paths(Json document) {
    visit_absolute_paths(document, "", [](Json& value, const Setting& /*setting*/) {
        if (const auto text = value.get<std::string>(); text.starts_with('/'))
            value = std::string(kHostPrefix) + text;
    });
    return document;
}

std::vector<fs::path> files_to_copy(const ConfigPath& path) {
    return path.is_python ? python_sources(path.text()).own : std::vector<fs::path>{path.text()};
}

std::vector<fs::path> modules_on_path(const ConfigPath& path) {
    return path.is_python && path.transfer == ConfigPath::Transfer::Copied
               ? python_sources(path.text()).on_path
               : std::vector<fs::path>();
}

fs::path expand_home(const std::string& path) {
    return path == "~" || path.starts_with("~/") ? environment("HOME") + path.substr(1) : path;
}

fs::path dataset_root(const std::string& part) {
    std::error_code unreadable;
    if (fs::exists(part, unreadable)) return part;
    if (const size_t hash = part.rfind('#');
        hash != std::string::npos && fs::is_directory(part.substr(0, hash), unreadable))
        return part.substr(0, hash);
    fs::path root = part;
    while (root.string().find_first_of("*?[") != std::string::npos && !fs::exists(root, unreadable))
        root = root.parent_path();
    return root;
}

std::string uncopied_paths_note(const std::vector<ConfigPath>& paths, const std::string& host) {
    std::set<std::string> uncopied;
    for (const ConfigPath& path : paths) {
        if (path.transfer == ConfigPath::Transfer::NotCopied) uncopied.insert(path.text());
        for (const fs::path& module : modules_on_path(path)) uncopied.insert(module);
    }
    if (uncopied.empty()) return "";
    return fmt::format(
        "Not copied, so {} must have the same path: {}. To use another path on the host, write {}PATH.", host,
        fmt::join(uncopied, ", "), kHostPrefix);
}

}  // namespace reins
