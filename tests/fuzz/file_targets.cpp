// The files that users write: data, configurations, and those of other trainers.
#include <algorithm>
#include <array>

#include "assets/datasets/packed_rows.h"
#include "assets/examples/example_rows.h"
#include "assets/hub/dataset_splits.h"
#include "base/json/json_limits.h"
#include "cli/import/import.h"
#include "schema/config/config_file.h"
#include "tests/fuzz/targets.h"

namespace reins::fuzz {
namespace {

std::vector<std::string> files_among(const Parts& parts, std::vector<std::string> names) {
    std::erase_if(names, [&](const std::string& name) { return !parts.named.contains(name); });
    return names;
}

std::optional<std::string> text_option(const Json& options, const char* key) {
    if (!options.contains(key) || !options[key].is_string()) return std::nullopt;
    return options[key].get<std::string>();
}

std::optional<int> count_option(const Json& options, const char* key, int maximum) {
    if (!options.contains(key) || !options[key].is_number_unsigned()) return std::nullopt;
    return static_cast<int>(std::min<uint64_t>(options[key].get<uint64_t>(), maximum));
}

DataConfig data_settings(const Json& options) {
    constexpr std::array encodings = {"auto", "utf-8", "windows-1252", "utf-16", "gbk"};
    DataConfig settings{.prompt_column = text_option(options, "prompt_column")};
    settings.file.encoding =
        encodings.at(count_option(options, "encoding", encodings.size() - 1).value_or(0));
    settings.file.delimiter = text_option(options, "delimiter");
    settings.file.header = count_option(options, "header", 1000);
    settings.file.quotes = text_option(options, "quotes").value_or("auto");
    return settings;
}

void read_prompts(const fs::path& file, const DataConfig& settings) {
    PackedRows packed;
    ExampleRows({{file}}, settings, RowUse::Prompts).each([&](const ExampleRow& example) {
        const Row& row = example.row;
        packed.add(0, row);  // throws on broken UTF-8
        const Row kept = packed.at(packed.size() - 1).row;
        require(kept.prompt == row.prompt && kept.columns == row.columns, "a row is kept as it was read");
    });
}

}  // namespace

// Options as JSON, and a file. "responses" is 1 or 2 to read examples. "stretch" repeats the first ~ so many
// times, so that a small input reaches the ends of the reader's blocks.
bool data_file(std::string_view input) {
    Parts parts(input);
    const Json options = json_or_discarded(parts.text);
    const auto names = files_among(parts, {"a.csv", "a.tsv", "a.jsonl", "a.json", "a.txt"});
    if (names.empty()) return false;
    std::string& content = parts.named.at(names.front());
    if (const size_t offset = content.find('~'); offset != std::string::npos)
        content.insert(offset, count_option(options, "stretch", 140'000).value_or(0), '~');
    const fs::path file = folder_with(parts, {names.front()}) / names.front();
    try {
        if (const int responses = count_option(options, "responses", 2).value_or(0); responses > 0) {
            ExampleRows({{file}}, data_settings(options), responses == 2 ? RowUse::Pairs : RowUse::Examples)
                .each();
        } else {
            read_prompts(file, data_settings(options));
        }
        return true;
    } catch (const InputError&) {
        return false;
    }
}

// A selector such as CONFIG/SPLIT, and the files of a dataset. Only those that describe it are read.
bool dataset_folder(std::string_view input) {
    const Parts parts(input);
    const fs::path folder = folder_with(parts, {"README.md", "state.json", "dataset_dict.json"});
    DatasetTree tree{.name = "set",
                     .fetch = [&](const std::string& file) { return folder / fs::path(file).filename(); }};
    for (const auto& part : parts.named) {
        if (!part.first.ends_with("/state.json") || parts.named.contains("state.json"))
            tree.files.insert(part.first);
    }
    try {
        require(!split_files(tree, parts.text, false).files.empty(), "a split has files");
        return true;
    } catch (const InputError&) {
        return false;
    }
}

// An assignment of --set, and a file.
bool configuration(std::string_view input) {
    const Parts parts(input);
    const auto names = files_among(parts, {"a.yaml", "a.json"});
    if (names.empty()) return false;
    try {
        Json document = load_config(folder_with(parts, {names.front()}) / names.front());
        require(!document.dump().empty(), "it can be saved");  // throws on broken UTF-8
        if (!parts.text.empty()) apply_assignment(document, parts.text);
        const ResolvedConfig resolved = resolve_config(document);
        if (has_errors(resolved.problems)) return false;
        require(!has_errors(resolve_config(resolved.document).problems),
                "it is accepted again once resolved");
        return true;
    } catch (const InputError&) {
        return false;
    }
}

// The files to import. Scripts are skipped: Python's own parser reads those.
bool foreign_config(std::string_view input) {
    // The files that a configuration names are opened too, so it gets no way to spell another folder.
    std::string confined(input);
    std::ranges::replace_if(
        confined, [](char character) { return character == '/' || character == '\\'; }, '_');
    const Parts parts(confined);
    std::vector<std::string> files = files_among(parts, {"a.yaml", "a.json", "b.yaml"});
    if (files.empty()) return false;
    const fs::path folder = folder_with(parts, files);
    for (std::string& file : files) file = folder / file;
    try {
        return !to_line(import_config(files, {}).config).empty();
    } catch (const InputError&) {
        return false;
    }
}

}  // namespace reins::fuzz
