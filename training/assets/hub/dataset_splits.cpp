#include "assets/hub/dataset_splits.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <regex>
#include <span>
#include <sstream>

#include "base/json/document_file.h"
#include "base/problem.h"

namespace reins {
namespace {

using Names = std::vector<std::string>;
using Splits = std::map<std::string, Names>;

Names segments(const fs::path& path) {
    Names parts;
    for (const fs::path& part : path) {
        if (part != ".") parts.push_back(part);
    }
    return parts;
}

bool path_matches(std::span<const std::string> pattern, std::span<const std::string> path) {
    if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
    const bool is_special = path[0].starts_with('.') || (path.size() > 1 && path[0].starts_with("__"));
    if (pattern[0] == "**") {
        return path_matches(pattern.subspan(1), path) ||
               (!is_special && (pattern.size() + path.size() == 2 || path_matches(pattern, path.subspan(1))));
    }
    return (!is_special || pattern[0][0] == path[0][0]) &&
           ::fnmatch(pattern[0].c_str(), path[0].c_str(), 0) == 0 &&
           path_matches(pattern.subspan(1), path.subspan(1));
}

// Breaks ties between equally common formats: the higher rank wins. 0 for a file that is not data.
int format_rank(const std::string& file) {
    static const std::map<std::string, int> ranks = {{".txt", 1},   {".tsv", 2},    {".csv", 3},
                                                     {".json", 4},  {".jsonl", 4},  {".ndjson", 4},
                                                     {".arrow", 5}, {".parquet", 6}};
    for (fs::path name = fs::path(file).filename(); name.has_extension(); name = name.stem()) {
        if (const auto found = ranks.find(name.extension()); found != ranks.end()) return found->second;
    }
    return 0;
}

Names in_most_common_format(Names files) {
    std::map<int, size_t> counts;
    for (const std::string& file : files) ++counts[format_rank(file)];
    std::pair<size_t, int> best{0, -1};
    for (const auto& [rank, count] : counts) {
        if (rank > 0) best = std::max(best, {count, rank});
    }
    std::erase_if(files, [&](const std::string& file) { return format_rank(file) != best.second; });
    return files;
}

// Files are ordered like the `datasets` library's patterns: by keyword, and names that start with the keyword
// first.
Splits splits_by_keyword(const Names& files, bool in_folder_names) {
    static const std::map<std::string, Names> keywords = {
        {"train", {"train", "training"}},
        {"validation", {"validation", "valid", "dev", "val"}},
        {"test", {"test", "testing", "eval", "evaluation"}}};
    const Names suffixes = in_folder_names ? Names{"/", "[-._ 0-9][^/]*/"} : Names{"[-._ 0-9][^/]*$"};
    Splits splits;
    for (const auto& [split, words] : keywords) {
        Names patterns;
        for (const std::string& word : words) {
            for (const char* prefix : {"(^|/)", "[-._ 0-9]"}) {
                for (const std::string& suffix : suffixes)
                    patterns.push_back(fmt::format("{}{}{}", prefix, word, suffix));
            }
        }
        std::set<std::string> taken;
        for (const std::string& pattern : patterns) {
            const std::regex named(pattern);
            for (const std::string& file : files) {
                if (std::regex_search(file, named) && taken.insert(file).second)
                    splits[split].push_back(file);
            }
        }
    }
    return splits;
}

// `files` are relative to the configuration's folder.
Splits splits_by_name(const Names& files) {
    static const std::regex sharded(R"(data/([^/]+)-\d{5}-of-\d{5}[^/]*\.[^/]*)");
    Splits splits;
    for (const std::string& file : files) {
        if (std::smatch match; std::regex_match(file, match, sharded)) splits[match.str(1)].push_back(file);
    }
    for (const bool in_folder_names : {true, false}) {
        if (splits.empty()) splits = splits_by_keyword(files, in_folder_names);
    }
    if (splits.empty() && !files.empty()) splits["train"] = files;
    return splits;
}

Names data_files_under(const DatasetTree& tree, const fs::path& folder) {
    Names files;
    for (const std::string& file : matching_files(tree.files, folder / "**")) {
        if (format_rank(file) > 0)
            files.push_back(folder.empty() ? fs::path(file) : fs::path(file).lexically_relative(folder));
    }
    return files;
}

// The splits of a dataset written by save_to_disk.
Splits saved_splits(const DatasetTree& tree) {
    const auto files_in = [&](const fs::path& folder) {
        Names files;
        const Json state = read_json_file(tree.fetch(folder / "state.json"));
        for (const Json& file : state.at("_data_files"))
            files.push_back(folder / fs::path(file.at("filename").get<std::string>()).filename());
        return files;
    };
    if (!tree.files.contains("dataset_dict.json")) return {{"train", files_in("")}};
    Splits splits;
    const Json listed = read_json_file(tree.fetch("dataset_dict.json"));
    for (const std::string& split : listed.at("splits").get<Names>()) {
        if (tree.files.contains(split + "/state.json")) splits[split] = files_in(split);
    }
    return splits;
}

// The `configs` of .huggingface.yaml or of README.md's front matter. Only that key is parsed, since the
// others can be large.
Json card_configs(const DatasetTree& tree) {
    if (const std::string name = ".huggingface.yaml"; tree.files.contains(name)) {
        const Json own = parse_yaml(read_file(tree.fetch(name)), tree.name + "/" + name);
        if (own.contains("configs") && own["configs"].is_array()) return own["configs"];
    }
    if (!tree.files.contains("README.md")) return Json::array();
    std::istringstream card(read_file(tree.fetch("README.md")));
    std::string line;
    if (!std::getline(card >> std::ws, line) || !line.starts_with("---")) return Json::array();
    std::string yaml;
    for (bool is_inside = false; std::getline(card, line) && !line.starts_with("---");) {
        if (line.find_first_of(" -#\r") != 0 && !line.empty()) is_inside = line.starts_with("configs:");
        if (is_inside) yaml += line + '\n';
    }
    const Json configs = yaml.empty() ? Json() : parse_yaml(yaml, tree.name + "/README.md").at("configs");
    return configs.is_array() ? configs : Json::array();
}

Splits splits_of_config(const DatasetTree& tree, const Json& config) {
    for (const auto& [key, value] : config.items()) {
        static const std::set<std::string> known = {"config_name", "data_files", "data_dir", "default",
                                                    "description", "version",    "features"};
        if (known.contains(key)) continue;
        throw InputError(
            "",
            fmt::format("The card of {} reads its files with {}: {}, which Reins does not apply.", tree.name,
                        key, value.dump()),
            "Name the files or a pattern, and set data.delimiter and similar settings yourself.");
    }
    const fs::path folder = fs::path(config.value("data_dir", "")).lexically_normal();
    const Json listed = config.value("data_files", Json());
    Splits splits;
    const auto add = [&](const std::string& split, const Json& patterns) {
        Names& files = splits[split];
        for (const std::string& pattern : string_list(patterns))
            std::ranges::copy(matching_files(tree.files, folder / pattern), std::back_inserter(files));
    };
    if (listed.is_null()) {
        splits = splits_by_name(data_files_under(tree, folder));
        for (auto& entry : splits) {
            for (std::string& file : entry.second) file = (folder / file).lexically_normal();
        }
    } else if (listed.is_object()) {
        for (const auto& [split, patterns] : listed.items()) add(split, patterns);
    } else if (listed.is_array() && !listed.empty() && listed[0].is_object()) {
        for (const Json& entry : listed) add(entry.at("split"), entry.at("path"));
    } else {
        add("train", listed);
    }
    for (auto& entry : splits) entry.second = in_most_common_format(std::move(entry.second));
    return splits;
}

// Removes the configuration's name from `selector`.
Json select_config(const DatasetTree& tree, const Json& configs, std::string& selector) {
    Names names;
    for (const Json& config : configs) {
        const Json& name = config.at("config_name");
        names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
    }
    const size_t slash = selector.find('/');
    std::string requested = selector.substr(0, slash);
    if (slash != std::string::npos || std::ranges::count(names, requested) > 0) {
        selector.erase(0, requested.size() + 1);
    } else {
        requested.clear();
    }
    for (size_t at = 0; at < names.size(); ++at) {
        const bool is_default =
            names.size() == 1 || names[at] == "default" || configs[at].value("default", Json()) == true;
        if (requested.empty() ? !is_default : names[at] != requested) continue;
        Json config = configs[at];
        config["config_name"] = names[at];
        return config;
    }
    if (names.empty() && (requested.empty() || requested == "default")) return Json::object();
    throw InputError("",
                     requested.empty() ? tree.name + " has several configurations, and none is the default."
                                       : fmt::format("{} has no configuration \"{}\".", tree.name, requested),
                     names.empty() ? "End the name with #SPLIT alone."
                                   : fmt::format("End the name with #CONFIG/SPLIT. Its configurations: {}.",
                                                 fmt::join(names, ", ")));
}

std::string select_split(const DatasetTree& tree, const Splits& splits, const std::string& requested,
                         bool is_eval) {
    if (splits.empty()) {
        throw InputError("", tree.name + " contains no data files.",
                         "Use a dataset of .parquet, .arrow, .jsonl, .json, .csv, .tsv or .txt files.");
    }
    for (const std::string& name : !requested.empty() ? Names{requested}
                                   : is_eval          ? Names{"validation", "test"}
                                                      : Names{"train"}) {
        if (splits.contains(name)) return name;
    }
    if (requested.empty() && splits.size() == 1) return splits.begin()->first;
    Names names;
    for (const auto& entry : splits) names.push_back(entry.first);
    throw InputError("",
                     fmt::format("{} has no split \"{}\".", tree.name,
                                 !requested.empty() ? requested
                                 : is_eval          ? "test"
                                                    : "train"),
                     fmt::format("End the name with #SPLIT. Its splits: {}.", fmt::join(names, ", ")));
}

SplitFiles find_split(const DatasetTree& tree, std::string selector, bool is_eval) {
    const bool is_saved = tree.files.contains("dataset_dict.json") ||
                          (tree.files.contains("state.json") && tree.files.contains("dataset_info.json"));
    const Json config = is_saved ? Json::object() : select_config(tree, card_configs(tree), selector);
    const Splits splits = is_saved ? saved_splits(tree) : splits_of_config(tree, config);
    const std::string split = select_split(tree, splits, selector, is_eval);
    SplitFiles found{config.empty() ? split : config.at("config_name").get<std::string>() + "/" + split,
                     splits.at(split)};
    if (is_saved || !config.empty()) return found;
    const Names all = in_most_common_format(data_files_under(tree, ""));
    std::set<std::string> unassigned(all.begin(), all.end());
    for (const auto& entry : splits) {
        for (const std::string& file : entry.second) unassigned.erase(file);
    }
    found.unassigned.assign(unassigned.begin(), unassigned.end());
    return found;
}

}  // namespace

bool has_wildcards(std::string_view text) {
    return text.find_first_of("*?[") != std::string_view::npos;
}

std::vector<std::string> matching_files(const std::set<std::string>& files, const std::string& pattern) {
    static const std::set<fs::path> cards = {"README.md",          "config.json",    "dataset_info.json",
                                             "dataset_infos.json", "dummy_data.zip", "dataset_dict.json"};
    const Names parts = segments(pattern);
    Names found;
    std::ranges::copy_if(files, std::back_inserter(found), [&](const std::string& file) {
        const fs::path name = fs::path(file).filename();
        return path_matches(parts, segments(file)) && (!cards.contains(name) || name == parts.back());
    });
    return found;
}

SplitFiles split_files(const DatasetTree& tree, const std::string& selector, bool is_eval) {
    SplitFiles found;
    try {
        found = find_split(tree, selector, is_eval);
    } catch (const Json::exception& error) {
        throw InputError(
            "", fmt::format("{} lists its splits in an unknown form: {}.", tree.name, parse_failure(error)),
            "Name its files or a pattern instead.");
    }
    if (found.files.empty()) {
        throw InputError("", fmt::format("The split {} of {} has no data files.", found.selector, tree.name),
                         "Use a complete copy of the dataset.");
    }
    if (const std::string gap = missing_shards(found.files); !gap.empty()) {
        throw InputError("", fmt::format("In {}: {}", tree.name, gap),
                         "Get the other shards, or use a pattern for those that you want.");
    }
    return found;
}

std::string missing_shards(const std::vector<std::string>& files) {
    static const std::regex numbered(R"((.*[-_])\d{5}(-of-(\d{5}))[^/]*)");
    std::map<std::string, std::pair<int, int>> sets;  // shards present, and in total
    for (const std::string& file : files) {
        std::smatch match;
        if (!std::regex_match(file, match, numbered)) continue;
        auto& [present, all] = sets[fs::path(match.str(1)).filename().string() + "*" + match.str(2)];
        ++present;
        all = std::stoi(match.str(3));
    }
    for (const auto& [name, count] : sets) {
        if (count.first < count.second)
            return fmt::format("{} has {} shards, and only {} would be read.", name, count.second,
                               count.first);
    }
    return "";
}

}  // namespace reins
