#include "cli/import/script.h"

#include <fmt/format.h>

#include "base/json/document_file.h"
#include "base/problem.h"
#include "base/process/subprocess.h"

namespace reins {

namespace {

Json run_script_reader(const char* name, const fs::path& file) {
    // Applies the limits and error messages that all configuration files share.
    read_document_text(file);

    // With -I, nothing is imported from the script's folder.
    const ChildResult reader =
        run_child({"python3", "-I", "-S", "-B", resource_folder() / "python" / name, fs::absolute(file)},
                  ChildOutput::Captured);
    if (reader.start_error != 0) {
        throw InputError("",
                         fmt::format("Reading {} needs python3, which is not on the PATH.", file.string()),
                         "Install it, or pass the settings as JSON or YAML.");
    }
    Json answer = Json::parse(reader.output, nullptr, false);
    if (!answer.is_object()) {
        throw InputError("", fmt::format("python3 could not read {}.", file.string()),
                         "Use Python 3.8 or later, or pass the settings as JSON or YAML.");
    }
    if (answer.contains("error"))
        throw InputError("", file.string() + " " + answer["error"].get<std::string>(), answer.at("fix"));
    return answer;
}

}  // namespace

Json read_script(const fs::path& file) {
    return run_script_reader("script_settings.py", file);
}

Json read_tool_script(const fs::path& file) {
    return run_script_reader("script_tools.py", file);
}

}  // namespace reins
