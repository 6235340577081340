// Generates the man page and shell completions from the commands, presets and settings.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "cli/installation.h"
#include "schema/config/config_file.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

using Argument = CommandSpec::Argument;

// Every command with its full path, such as "reins queue add".
using CommandPaths = std::vector<std::pair<std::string, const CommandSpec*>>;

CommandPaths command_paths(const CommandSpec& command, const std::string& prefix = "") {
    CommandPaths paths = {{prefix + command.name, &command}};
    for (const CommandSpec& subcommand : command.commands) {
        const CommandPaths more = command_paths(subcommand, prefix + command.name + " ");
        paths.insert(paths.end(), more.begin(), more.end());
    }
    return paths;
}

std::string escaped_by(const std::map<char, std::string>& escapes, const std::string& text) {
    std::string escaped;
    for (const char c : text) escaped += escapes.contains(c) ? escapes.at(c) : std::string(1, c);
    return escaped;
}

std::string roff(const std::string& text) {
    return "\\&" +
           escaped_by({{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}, {'"', "\\(dq"}}, text);
}

std::string man_usage(const Argument& argument) {
    const std::string value = !argument.choices.empty() ? fmt::format("{}", fmt::join(argument.choices, "|"))
                              : argument.is_flag()      ? "VALUE"
                                                        : argument.name;
    std::string italic = argument.takes_value ? fmt::format("\\fI{}\\fR", roff(value)) : "";
    if (!argument.is_flag()) return italic;
    return fmt::format("\\fB{}\\fR{}{}", roff(argument.name), italic.empty() ? "" : " ", italic);
}

std::string man_entry(const std::string& path, const CommandSpec& command) {
    std::string usage = fmt::format("\\fB{}\\fR", roff(path));
    std::string details;
    for (const Argument& argument : command.arguments) {
        const std::string own = man_usage(argument);
        usage += argument.required ? " " + own : fmt::format(" [{}]", own);
        if (!argument.help.empty()) details += fmt::format(".TP\n{}\n{}.\n", own, roff(argument.help));
    }
    return fmt::format(".TP\n{}\n{}.\n{}", usage, roff(command.help),
                       details.empty() ? "" : ".RS\n" + details + ".RE\n");
}

// The completion candidates for an argument's value.
struct ShellCandidates {
    std::vector<std::string> words;
    bool files = false;
    bool runs = false;  // folders, and the names in the runs folder
};

ShellCandidates shell_candidates_for(const Argument& argument) {
    ShellCandidates candidates{argument.choices};
    if (argument.name == "CONFIG") {
        for (const Preset& preset : presets()) candidates.words.push_back(preset.name);
    } else if (argument.name == "--set" || argument.name == "--sweep") {
        for (const Setting& setting : settings()) {
            std::string key = setting.key + "=";
            if (key.starts_with(kRewardPrefix)) key.replace(0, kRewardPrefix.size(), "rewards.0.");
            candidates.words.push_back(key);
        }
        return candidates;
    } else if (argument.name == "--step") {
        return {{"best"}};
    }
    candidates.runs = argument.name == "RUN";
    candidates.files = argument.choices.empty() && !candidates.runs;
    return candidates;
}

// Shell code for both bash and zsh. Its arguments are the words before the cursor, and it sets `offers`,
// `files` and `runs`.
std::string completion_function(const CommandSpec& program) {
    std::vector<std::string> paths;
    std::string cases;
    // Flags with the same candidates share a branch, so that the settings are listed only once.
    std::map<std::string, std::vector<std::string>> values;
    const auto assignment = [](const ShellCandidates& candidates) {
        return fmt::format("offers=({}){}{}", fmt::join(candidates.words, " "),
                           candidates.files ? " files=1" : "", candidates.runs ? " runs=1" : "");
    };
    for (const auto& [path, command] : command_paths(program)) {
        if (command != &program) paths.push_back("'" + path + "'");
        ShellCandidates flags{{"--help"}};
        ShellCandidates positional;
        for (const CommandSpec& subcommand : command->commands) positional.words.push_back(subcommand.name);
        for (const Argument& argument : command->arguments) {
            const ShellCandidates candidates = shell_candidates_for(argument);
            if (argument.is_flag()) {
                flags.words.push_back(argument.name);
                if (argument.takes_value)
                    values[assignment(candidates)].push_back(fmt::format("'{} {}'", path, argument.name));
            } else {
                positional.words.insert(positional.words.end(), candidates.words.begin(),
                                        candidates.words.end());
                positional.files = positional.files || candidates.files;
                positional.runs = positional.runs || candidates.runs;
            }
        }
        cases += fmt::format("        '{0}:-'*) {1} ;;\n        '{0}:'*) {2} ;;\n", path, assignment(flags),
                             assignment(positional));
    }
    std::string value_cases;
    for (const auto& [candidates, patterns] : values)
        value_cases += fmt::format("        {}) {}; return ;;\n", fmt::join(patterns, " | "), candidates);
    return fmt::format(R"(_reins_offers() {{
    local typed=$1 command=reins word last=
    shift
    for word in "$@"; do
        last=$word
        case "$command $word" in
            {}) command="$command $word" ;;
        esac
    done
    case "$command $last" in
{}    esac
    case "$command:$typed" in
{}    esac
}}
)",
                       fmt::join(paths, " | "), value_cases, cases);
}

constexpr const char* kShellRunsFolder = "${REINS_RUNS:-${XDG_DATA_HOME:-$HOME/.local/share}/reins/runs}";

constexpr const char* kManEnding = R"(.SH ENVIRONMENT
.TP
.B REINS_RUNS
The folder for runs started without \-\-out. By default \fI~/.local/share/reins/runs\fR.
.TP
.BR REINS_LIBTORCH ", " REINS_ARROW
The folder of the Python package torch, or pyarrow, to use instead of any other.
.TP
.BR HF_HOME ", " HF_TOKEN ", " HF_HUB_OFFLINE
As for the Python tools of Hugging Face, whose cache Reins shares.
.TP
.B CUDA_VISIBLE_DEVICES
The GPUs that runs may use.
.SH FILES
.TP
.I ~/.cache/reins
The libraries that \fBreins setup\fR fetches, and caches that can be rebuilt.
.TP
.I share/reins/config.schema.json
Beside the program's folder: the JSON Schema of a configuration.
.SH EXIT STATUS
0 on success, 1 if the run failed, and 2 if the input was invalid.
.SH EXAMPLES
.nf
reins setup
reins doctor
reins train offline \-\-out first \-\-set steps=10
reins status first
.fi
.SH SEE ALSO
\fBreins reference settings\fR lists every setting. The manual is in \fIshare/doc/reins\fR, beside the program's folder.
)";

}  // namespace

std::string man_page(const CommandSpec& program) {
    std::string page = fmt::format(R"(.TH REINS 1 "" "Reins {}" "User Commands"
.nh
.ad l
.SH NAME
reins, reins\-gui \- run and inspect RLHF jobs
.SH SYNOPSIS
\fBreins\fR \fICOMMAND\fR [\fIARGUMENT\fR...]
.br
\fBreins\-gui\fR [\fIRUN\fR | \fICONFIG\fR | \fB\-\-start\fR \fICONFIG\fR]
.SH DESCRIPTION
\fBreins\fR trains language models, from supervised fine\-tuning through reward models to PPO or GRPO.
Results go to standard output, and messages to standard error.
\fBreins\-gui\fR is its window; runs continue after it is closed.
\fBreins\fR starts \fBreins\-rank\fR and \fBreins\-parquet\fR itself.
.SH COMMANDS
)",
                                   REINS_VERSION);
    for (const auto& [path, command] : command_paths(program)) {
        if (command->commands.empty()) page += man_entry(path, *command);
    }
    page += ".SH PRESETS\n";
    for (const Preset& preset : presets())
        page += fmt::format(".TP\n\\fB{}\\fR\n{}.\n", roff(preset.name), roff(preset.title));
    return page + kManEnding;
}

std::string bash_completion(const CommandSpec& program) {
    return fmt::format(R"sh(# The output of `reins reference bash`.
{}
_reins() {{
    local typed=${{COMP_WORDS[COMP_CWORD]}} offers=() files='' runs='' offer
    _reins_offers "$typed" "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"
    COMPREPLY=()
    if [[ -n $runs ]]; then
        for offer in "{}"/*/manifest.json; do
            [[ -e $offer ]] && offer=${{offer%/*}} && offers+=("${{offer##*/}}")
        done
        mapfile -t COMPREPLY < <(compgen -d -- "$typed")
    elif [[ -n $files ]]; then
        mapfile -t COMPREPLY < <(compgen -f -- "$typed")
    fi
    [[ -z $runs$files ]] || compopt -o filenames 2>/dev/null
    for offer in "${{offers[@]}}"; do
        [[ $offer != "$typed"* ]] || COMPREPLY+=("$offer")
    done
    [[ ${{COMPREPLY[0]-}} != *= ]] || compopt -o nospace 2>/dev/null
    return 0
}}
complete -F _reins reins
)sh",
                       completion_function(program), kShellRunsFolder);
}

std::string zsh_completion(const CommandSpec& program) {
    return fmt::format(R"sh(#compdef reins
# The output of `reins reference zsh`.
{}
local files= runs=
local -a offers
_reins_offers "$PREFIX" "${{(@)words[2,CURRENT-1]}}"
[[ -z $runs ]] || offers+=("{}"/*/manifest.json(N:h:t))
compadd -S '' -- ${{(M)offers:#*=}}
compadd -- ${{offers:#*=}}
[[ -z $runs ]] || _files -/
[[ -z $files ]] || _files
(( compstate[nmatches] ))
)sh",
                       completion_function(program), kShellRunsFolder);
}

}  // namespace reins
