#include "schema/hosts/hosts.h"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {
namespace {

constexpr int kHostsFormat = 1;

fs::path hosts_file() {
    return config_folder() / "hosts.json";
}

void write_hosts(const std::vector<SavedHost>& hosts) {
    Json list = Json::array();
    for (const SavedHost& host : hosts) list.push_back({{"name", host.name}, {"reins", host.program}});
    fs::create_directories(hosts_file().parent_path());
    write_file_atomically(hosts_file(), to_pretty({{"format", kHostsFormat}, {"hosts", list}}));
}

// ssh substitutes the name into a ProxyCommand, which a shell runs.
bool is_plain_host_name(const std::string& name) {
    return !name.empty() && name.front() != '-' && name.find("@-") == std::string::npos &&
           std::ranges::all_of(name, [](unsigned char c) {
               return std::isalnum(c) != 0 ||
                      std::string_view("._-@:+").find(static_cast<char>(c)) != std::string_view::npos;
           });
}

std::vector<fs::path> included_ssh_files(const std::string& pattern) {
    const fs::path home = environment("HOME");
    const fs::path full_pattern =
        pattern.starts_with("~/") ? home / pattern.substr(2) : home / ".ssh" / pattern;
    glob_t found{};
    std::vector<fs::path> files;
    if (::glob(full_pattern.c_str(), 0, nullptr, &found) == 0)
        files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    return files;
}

void add_ssh_host_names(const fs::path& file, std::vector<fs::path>& visited,
                        std::vector<std::string>& names) {
    if (std::ranges::count(visited, file) > 0) return;
    visited.push_back(file);
    std::ifstream in(file);
    for (std::string line; std::getline(in, line);) {
        if (const size_t equals = line.find('='); equals != std::string::npos) line[equals] = ' ';
        std::istringstream words(line);
        std::string keyword;
        words >> keyword;
        for (char& letter : keyword)
            letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
        for (std::string word; words >> std::quoted(word) && !word.starts_with('#');) {
            if (keyword == "host" && is_plain_host_name(word) && std::ranges::count(names, word) == 0)
                names.push_back(word);
            if (keyword != "include") continue;
            for (const fs::path& included : included_ssh_files(word))
                add_ssh_host_names(included, visited, names);
        }
    }
}

}  // namespace

std::vector<SavedHost> saved_hosts() {
    if (!fs::exists(hosts_file())) return {};
    const Json stored = read_json_file(hosts_file());
    std::vector<SavedHost> hosts;
    try {
        if (stored.at("format").get<int>() > kHostsFormat)
            throw InputError("", hosts_file().string() + " has a newer format.", "Upgrade Reins.");
        for (const Json& host : stored.at("hosts"))
            hosts.push_back({host.at("name"), host.value("reins", "")});
    } catch (const Json::exception& error) {
        throw InputError("", fmt::format("{} is damaged: {}.", hosts_file().string(), parse_failure(error)),
                         "Fix the file, or delete it and add the hosts again.");
    }
    return hosts;
}

void save_host(const SavedHost& host) {
    require_plain_host(host);
    std::vector<SavedHost> hosts = saved_hosts();
    const auto known = std::ranges::find(hosts, host.name, &SavedHost::name);
    (known != hosts.end() ? *known : hosts.emplace_back()) = host;
    write_hosts(hosts);
}

void forget_host(const std::string& name) {
    std::vector<SavedHost> hosts = saved_hosts();
    std::erase_if(hosts, [&](const SavedHost& host) { return host.name == name; });
    write_hosts(hosts);
}

void require_plain_host(const SavedHost& host) {
    if (!is_plain_host_name(host.name)) {
        throw InputError("", fmt::format("\"{}\" is not a valid host name.", host.name),
                         "Use a name from ~/.ssh/config, or user@address. Ports and other options belong in "
                         "that file.");
    }
    if (host.program.find('\n') != std::string::npos || host.program.starts_with('-')) {
        throw InputError("", fmt::format("\"{}\" is not a valid path for reins.", host.program),
                         "Use a path such as ~/reins/bin/reins.");
    }
}

fs::path custom_ssh_config() {
    return environment("REINS_SSH_CONFIG");
}

std::vector<std::string> ssh_host_names() {
    const fs::path configured = custom_ssh_config();
    std::vector<fs::path> visited;
    std::vector<std::string> names;
    add_ssh_host_names(configured.empty() ? fs::path(environment("HOME")) / ".ssh" / "config" : configured,
                       visited, names);
    return names;
}

bool survives_disconnect(std::string_view command, std::string_view next_argument) {
    constexpr std::array<std::string_view, 18> mutating = {"checkpoint", "delete-checkpoint",
                                                           "export",     "forget",
                                                           "fork",       "note",
                                                           "pause",      "pin",
                                                           "remember",   "rename",
                                                           "resume",     "set",
                                                           "setup",      "stop",
                                                           "tag",        "train",
                                                           "trash",      "unpin"};
    return command == "queue" ? next_argument != "list" : std::ranges::count(mutating, command) > 0;
}

}  // namespace reins
