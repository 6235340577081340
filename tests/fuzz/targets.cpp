#include "tests/fuzz/targets.h"

#include <fstream>
#include <stdexcept>

#include "control/records/socket_server.h"

namespace reins::fuzz {

const std::map<std::string, Target>& targets() {
    static const std::map<std::string, Target> table = {
        {"tokenizer", tokenizer},           {"chat_template", chat_template},
        {"text_template", text_template},   {"safetensors", safetensors},
        {"torch_weights", torch_weights},   {"socket_messages", socket_messages},
        {"math_answer", math_answer},       {"code_task", code_task},
        {"data_file", data_file},           {"configuration", configuration},
        {"foreign_config", foreign_config}, {"dataset_folder", dataset_folder},
        {"event_note", event_note},         {"tool_calls", tool_calls},
    };
    return table;
}

void require(bool holds, const char* invariant) {
    if (!holds) throw std::logic_error(std::string("Invariant violated: ") + invariant + ".");
}

Parts::Parts(std::string_view input) {
    constexpr std::string_view separator = "\n--- ";
    for (std::string* part = &text;;) {
        const size_t begin = input.find(separator);
        const size_t end = begin == input.npos ? begin : input.find('\n', begin + 1);
        *part = input.substr(0, end == input.npos ? end : begin);
        if (end == input.npos) return;
        part = &named[std::string(input.substr(begin + separator.size(), end - begin - separator.size()))];
        input.remove_prefix(end + 1);
    }
}

fs::path folder_with(const Parts& parts, const std::vector<std::string>& files) {
    static const RuntimeFolder outer;
    // An import also looks in the folder above.
    static const fs::path folder = outer.path() / "files";
    fs::create_directory(folder);
    static std::vector<fs::path> written;
    for (const fs::path& file : std::exchange(written, {})) fs::remove(file);
    for (const std::string& name : files) {
        if (!parts.named.contains(name)) continue;
        std::ofstream out(written.emplace_back(folder / name), std::ios::binary);
        require(static_cast<bool>(out << parts.named.at(name) << std::flush), "the input can be written");
    }
    return folder;
}

}  // namespace reins::fuzz
