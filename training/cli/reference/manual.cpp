// The man page and the shells' completion, written from the commands, the presets and the settings.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "cli/installation.h"
#include "schema/config/config_file.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

using Argument = CommandSpec::Argument;

// Every command with the words that lead to it, as in "reins queue add".
using CommandPaths = std::vector<std::pair<std::string, const CommandSpec*>>;

CommandPaths command_paths(const CommandSpec& command, const std::string& before = "") {
    CommandPaths paths = {{before + command.name, &command}};
    for (const CommandSpec& inner : command.commands) {
        const CommandPaths more = command_paths(inner, before + command.name + " ");
        paths.insert(paths.end(), more.begin(), more.end());
    }
    return paths;
}

std::string escaped_by(const std::map<char, std::string>& escapes, const std::string& text) {
    std::string escaped;
    for (const char letter : text)
        escaped += escapes.contains(letter) ? escapes.at(letter) : std::string(1, letter);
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

// What can be offered for an argument's value.
struct Offer {
    std::vector<std::string> words;
    bool files = false;
    bool runs = false;  // folders, and the names in the runs folder
};

Offer offer_for(const Argument& argument) {
    Offer offer{argument.choices};
    if (argument.name == "CONFIG") {
        for (const Preset& preset : presets()) offer.words.push_back(preset.name);
    } else if (argument.name == "--set" || argument.name == "--sweep") {
        for (const Setting& setting : settings()) {
            std::string key = setting.key + "=";
            if (key.starts_with(kRewardPrefix)) key.replace(0, kRewardPrefix.size(), "rewards.0.");
            offer.words.push_back(key);
        }
        return offer;
    } else if (argument.name == "--step") {
        return {{"best"}};
    }
    offer.runs = argument.name == "RUN";
    offer.files = argument.choices.empty() && !offer.runs;
    return offer;
}

// Shell code for both bash and zsh. It reads the words before the cursor from its arguments, and sets
// `offers`, `files` and `runs`.
std::string offering_function(const CommandSpec& program) {
    std::vector<std::string> paths;
    std::string cases;
    // Equal offers share a branch, so that the settings are listed once.
    std::map<std::string, std::vector<std::string>> values;
    const auto assignment = [](const Offer& offer) {
        return fmt::format("offers=({}){}{}", fmt::join(offer.words, " "), offer.files ? " files=1" : "",
                           offer.runs ? " runs=1" : "");
    };
    for (const auto& [path, command] : command_paths(program)) {
        if (command != &program) paths.push_back("'" + path + "'");
        Offer flags{{"--help"}};
        Offer plain;
        for (const CommandSpec& inner : command->commands) plain.words.push_back(inner.name);
        for (const Argument& argument : command->arguments) {
            const Offer offer = offer_for(argument);
            if (argument.is_flag()) {
                flags.words.push_back(argument.name);
                if (argument.takes_value)
                    values[assignment(offer)].push_back(fmt::format("'{} {}'", path, argument.name));
            } else {
                plain.words.insert(plain.words.end(), offer.words.begin(), offer.words.end());
                plain.files = plain.files || offer.files;
                plain.runs = plain.runs || offer.runs;
            }
        }
        cases += fmt::format("        '{0}:-'*) {1} ;;\n        '{0}:'*) {2} ;;\n", path, assignment(flags),
                             assignment(plain));
    }
    std::string value_cases;
    for (const auto& [offer, patterns] : values)
        value_cases += fmt::format("        {}) {}; return ;;\n", fmt::join(patterns, " | "), offer);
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
The folder of runs that are given none. By default \fI~/.local/share/reins/runs\fR.
.TP
.BR REINS_LIBTORCH ", " REINS_ARROW
The folder of the Python package torch, or pyarrow, to use in place of any other.
.TP
.BR HF_HOME ", " HF_TOKEN ", " HF_HUB_OFFLINE
As for the Python tools of Hugging Face, whose cache Reins shares.
.TP
.B CUDA_VISIBLE_DEVICES
The GPUs that runs may use.
.SH FILES
.TP
.I ~/.cache/reins
The libraries that \fBreins setup\fR fetches, and what can be rebuilt.
.TP
.I share/reins/config.schema.json
Beside the program's folder: the JSON Schema of a configuration.
.SH EXIT STATUS
0 when done, 1 when the run failed, and 2 when the input was refused.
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
\fBreins\-gui\fR is its window; closing it leaves runs going.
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
                       offering_function(program), kShellRunsFolder);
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
                       offering_function(program), kShellRunsFolder);
}

}  // namespace reins
