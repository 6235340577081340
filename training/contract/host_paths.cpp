#include "contract/host_paths.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <set>
#include <sstream>

#include "contract/eval_sets.h"
#include "contract/settings.h"

namespace reins {
namespace {

using PathVisitor = std::function<void(Json& text, const Setting& setting)>;

void visit_paths(Json& value, const std::string& key, const PathVisitor& visit) {
    if (value.is_object()) {
        // A judge's model is a name on its server.
        if (value.value("type", Json()) == Json("judge")) return;
        for (auto& [name, item] : value.items())
            visit_paths(item, key.empty() ? name : key + "." += name, visit);
    } else if (value.is_array()) {
        for (Json& item : value) visit_paths(item, item.is_string() ? key : key + "[]", visit);
    } else if (const Setting* setting = find_setting(run_setting_for(key));
               setting != nullptr && value.is_string() &&
               (setting->type == SettingType::File || setting->type == SettingType::Model)) {
        const auto text = value.get<std::string>();
        const bool is_template = setting->is(kOrText) && text.find('{') != std::string::npos;
        if (!is_template && (text.starts_with('/') || text.starts_with(kHostPrefix))) visit(value, *setting);
    }
}

NamedPath::Fate fate_of_path(const std::string& text, const Setting& setting) {
    using enum NamedPath::Fate;
    if (text.starts_with(kHostPrefix)) return OfTheHost;
    if (setting.key == "rewards[].interpreter") return NotCopied;
    if (std::error_code ignored; setting.type == SettingType::File && fs::is_regular_file(text, ignored))
        return Copied;
    return text.starts_with((resource_folder() / "").string()) ? Shipped : NotCopied;
}

// The first parts of the names in `import a.b as c, d` and `from e.f import g`.
std::set<std::string> imported_modules(const fs::path& source) {
    std::set<std::string> modules;
    std::ifstream in(source);
    for (std::string line; std::getline(in, line);) {
        std::istringstream statement(line);
        std::string keyword;
        statement >> keyword;
        if (keyword != "import" && keyword != "from") continue;
        for (std::string clause; std::getline(statement, clause, ',');) {
            std::string name;
            std::istringstream(clause) >> name;
            name = name.substr(0, name.find_first_of(".;#/"));
            if (!name.empty()) modules.insert(name);
            if (keyword == "from") break;
        }
    }
    return modules;
}

void add_python_source(const fs::path& file, std::vector<fs::path>& files) {
    if (file.extension() == ".py" && fs::is_regular_file(file) && std::ranges::count(files, file) == 0)
        files.push_back(file);
}

void add_python_package(const fs::path& folder, std::vector<fs::path>& files) {
    std::error_code ignored;
    std::set<fs::path> sorted;
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied, ignored)) {
        if (entry.path().extension() == ".py") sorted.insert(entry.path());
    }
    for (const fs::path& file : sorted) add_python_source(file, files);
}

}  // namespace

std::vector<NamedPath> named_paths(Json& value, const std::string& key) {
    std::vector<NamedPath> paths;
    visit_paths(value, key, [&](Json& text, const Setting& setting) {
        paths.push_back({&text, fate_of_path(text, setting), setting.key == "rewards[].file"});
    });
    return paths;
}

Json with_host_paths(Json document) {
    visit_paths(document, "", [](Json& value, const Setting& /*setting*/) {
        if (const auto text = value.get<std::string>(); text.starts_with('/'))
            value = std::string(kHostPrefix) + text;
    });
    return document;
}

std::vector<fs::path> files_to_copy(const NamedPath& path) {
    std::vector<fs::path> files{path.text()};
    if (!path.is_python) return files;
    // As the reward's worker sets up Python's search path.
    const fs::path folder = files.front().parent_path();
    fs::path root = folder;
    for (; root.has_relative_path() && fs::exists(root / "__init__.py"); root = root.parent_path())
        add_python_package(root, files);
    for (size_t next = 0; next < files.size(); ++next) {
        for (const std::string& name : imported_modules(files[next])) {
            for (const fs::path& place : {root, folder}) {
                add_python_source(place / (name + ".py"), files);
                add_python_package(place / name, files);
            }
        }
    }
    return files;
}

std::string note_on_uncopied(const std::vector<NamedPath>& paths, const std::string& host) {
    std::set<std::string> left;
    for (const NamedPath& path : paths) {
        if (path.fate == NamedPath::Fate::NotCopied) left.insert(path.text());
    }
    if (left.empty()) return "";
    return fmt::format("Not copied, so {} must have the same path: {}. For another path there, write {}PATH.",
                       host, fmt::join(left, ", "), kHostPrefix);
}

}  // namespace reins
