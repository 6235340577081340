#include "schema/hosts/python_sources.h"

#include <algorithm>
#include <fstream>
#include <regex>
#include <set>
#include <sstream>

namespace reins {
namespace {

constexpr size_t kMaxScannedLineBytes = 2000;

// The top-level module names in `import a.b as c, d`, `from .e.f import g` and "h.i".
std::set<std::string> named_modules(const fs::path& source) {
    static const std::regex named(R"((?:\bimport|\bfrom)\s+\.*(\w+)|["'](?:\./|/)?(\w+)[\w./]*["'])");
    static const std::regex more_names(R"(,\s*(\w+))");
    std::set<std::string> modules;
    std::ifstream in(source);
    for (std::string line; std::getline(in, line);) {
        line.resize(std::min(line.size(), kMaxScannedLineBytes));
        for (std::sregex_iterator at(line.begin(), line.end(), named); at != std::sregex_iterator(); ++at)
            modules.insert(at->str(1) + at->str(2));
        if (line.find("import ") == std::string::npos) continue;
        for (std::sregex_iterator at(line.begin(), line.end(), more_names); at != std::sregex_iterator();
             ++at)
            modules.insert(at->str(1));
    }
    return modules;
}

void add_source(const fs::path& file, std::vector<fs::path>& files) {
    std::error_code ignored;
    if (file.extension() == ".py" && fs::is_regular_file(file, ignored) &&
        std::ranges::count(files, file) == 0)
        files.push_back(file);
}

void add_package(const fs::path& folder, std::vector<fs::path>& files) {
    std::error_code ignored;
    std::set<fs::path> sorted;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                                ignored);
         entry != fs::recursive_directory_iterator(); entry.increment(ignored)) {
        if (entry->path().extension() == ".py") sorted.insert(entry->path());
        // A virtual environment, or a run folder with its own copies, is not part of the reward.
        if (entry->path().filename() == "site-packages" ||
            (entry->path().filename() == "rewards" &&
             fs::exists(entry->path().parent_path() / "manifest.json", ignored)))
            entry.disable_recursion_pending();
    }
    for (const fs::path& file : sorted) add_source(file, files);
}

// The folders that the file may add to sys.path: quoted names, relative to the file's folder or its parents.
std::vector<fs::path> sys_path_additions(const fs::path& source) {
    static const std::regex quoted(R"(["']([^"'\s]{1,200})["'])");
    static const std::regex goes_up(R"(\.\.["'/]|\.parent\.parent|\.parents|dirname\((os\.path\.)?dirname)");
    std::vector<fs::path> search_folders;
    std::ifstream in(source);
    const std::string text(std::istreambuf_iterator<char>(in), {});
    if (text.find("sys.path") == std::string::npos && text.find("addsitedir") == std::string::npos)
        return search_folders;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        line.resize(std::min(line.size(), kMaxScannedLineBytes));
        if (line.find("sys.path") == std::string::npos && line.find("addsitedir") == std::string::npos &&
            line.find("__file__") == std::string::npos)
            continue;
        fs::path named;
        for (std::sregex_iterator at(line.begin(), line.end(), quoted); at != std::sregex_iterator(); ++at)
            named /= at->str(1);
        fs::path start = source.parent_path();
        for (int up = std::regex_search(line, goes_up) ? 2 : 0; up >= 0; --up, start = start.parent_path()) {
            if (std::error_code ignored; fs::is_directory(start / named, ignored))
                search_folders.push_back((start / named).lexically_normal());
        }
    }
    return search_folders;
}

void add_modules(const fs::path& source, const std::vector<fs::path>& search_folders,
                 std::vector<fs::path>& files) {
    for (const std::string& name : named_modules(source)) {
        for (const fs::path& search_folder : search_folders) {
            add_source(search_folder / (name + ".py"), files);
            add_package(search_folder / name, files);
        }
    }
}

}  // namespace

PythonSources python_sources(const fs::path& file) {
    PythonSources sources{.own = {file}};
    // Mirrors how the reward worker sets up Python's search path.
    const fs::path folder = file.parent_path();
    fs::path root = folder;
    for (std::error_code ignored; root.has_relative_path() && fs::exists(root / "__init__.py", ignored);
         root = root.parent_path())
        add_package(root, sources.own);
    std::vector<fs::path> search_folders = {root, folder};
    for (size_t next = 0; next < sources.own.size(); ++next) {
        const fs::path source = sources.own[next];
        std::ranges::copy(sys_path_additions(source), std::back_inserter(search_folders));
        add_modules(source, search_folders, sources.own);
    }

    std::vector<fs::path> search_path;
    std::istringstream listed(environment("PYTHONPATH"));
    for (std::string search_folder; std::getline(listed, search_folder, ':');) {
        if (!search_folder.empty() && !search_folder.ends_with("-packages"))
            search_path.push_back(fs::absolute(search_folder).lexically_normal());
    }
    std::vector<fs::path> all = sources.own;
    for (size_t next = 0; next < all.size() && !search_path.empty(); ++next)
        add_modules(fs::path(all[next]), search_path, all);
    sources.on_path.assign(all.begin() + std::ssize(sources.own), all.end());
    return sources;
}

fs::path common_folder(const std::vector<fs::path>& files) {
    fs::path root = files.front().parent_path();
    for (const fs::path& file : files) {
        while (root.has_relative_path() && *file.lexically_relative(root).begin() == "..")
            root = root.parent_path();
    }
    return root;
}

}  // namespace reins
