// Commands about the installation: doctor, setup, the man page and shell completion.
#pragma once

#include <string>
#include <vector>

namespace reins {

// doctor.cpp
struct DoctorFlags {
    bool quick = false;
    double seconds = 180;
};
int doctor_command(const DoctorFlags& flags, bool as_json);

struct SetupFlags {
    std::string only;  // a wheel's name
    std::string python = "python3";
    bool cpu = false;  // without LibTorch's CUDA libraries
};
int setup_command(const SetupFlags& flags);

// A command as the parser defines it. The man page and completions are generated from this, to stay in sync.
struct CommandSpec {
    struct Argument {
        std::string name;  // "--out", or "RUN" for a positional argument
        std::string help;
        bool takes_value = false;
        bool required = false;
        std::vector<std::string> choices;

        bool is_flag() const { return name.starts_with('-'); }
    };

    std::string name;
    std::string help;
    std::vector<Argument> arguments;
    std::vector<CommandSpec> commands;
};

// manual.cpp
std::string man_page(const CommandSpec& program);
std::string bash_completion(const CommandSpec& program);
std::string zsh_completion(const CommandSpec& program);

}  // namespace reins
