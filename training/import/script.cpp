#include "import/script.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "contract/document_file.h"
#include "contract/problem.h"

namespace reins {

Json read_script(const fs::path& file) {
    // For the limits and messages that every configuration has.
    read_document_text(file);

    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "Cannot read a script");
    const Descriptor listening(ends[0]);
    Descriptor telling(ends[1]);
    // With -I, nothing is imported from the script's folder.
    std::vector<std::string> words = {
        "python3", "-I", "-S", "-B", resource_folder() / "python" / "script_settings.py", fs::absolute(file)};
    std::vector<char*> arguments(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, telling.get(), STDOUT_FILENO);
    pid_t child = 0;
    const int failure = ::posix_spawnp(&child, "python3", &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        throw InputError("",
                         fmt::format("Reading {} takes python3, which is not on the PATH.", file.string()),
                         "Install it, or give the settings as JSON or YAML.");
    }
    telling = {};
    std::string output;
    std::array<char, 4096> block{};
    for (ssize_t got = 0; (got = ::read(listening.get(), block.data(), block.size())) > 0;)
        output.append(block.data(), got);
    ::waitpid(child, nullptr, 0);

    Json answer = Json::parse(output, nullptr, false);
    if (!answer.is_object()) {
        throw InputError("", fmt::format("python3 could not read {}.", file.string()),
                         "Use Python 3.8 or later, or give the settings as JSON or YAML.");
    }
    if (answer.contains("error"))
        throw InputError("", file.string() + " " + answer["error"].get<std::string>(), answer.at("fix"));
    return answer;
}

}  // namespace reins
