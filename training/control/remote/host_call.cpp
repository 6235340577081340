#include "control/remote/host_call.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <set>

#include "assets/hub/dataset_files.h"
#include "base/json/json_limits.h"
#include "control/remote/copies.h"
#include "control/remote/ssh_failures.h"
#include "control/remote/ssh_link.h"
#include "schema/config/assignment.h"
#include "schema/config/config_file.h"
#include "schema/hosts/host_paths.h"
#include "schema/records/status.h"

namespace reins {
namespace {

// Translates this machine's paths into the host's, and collects the files that must be copied.
class PathTranslator {
public:
    PathTranslator(const Json& greeting, std::string host)
        : host_(std::move(host)),
          home_(greeting.at("home").get<std::string>()),
          host_copies_(greeting.at("copies").get<std::string>()),
          resources_(greeting.at("resources").get<std::string>()) {}

    const std::vector<FileCopy>& copies() const { return copies_; }

    // False if the value holds no path.
    bool translate(Json& value, const std::string& key) {
        list_data_files(value, key);
        const std::vector<ConfigPath> paths = config_paths(value, key);
        if (const std::string note = uncopied_paths_note(paths, host_); !note.empty())
            std::cerr << "note: " << note << '\n';
        for (const ConfigPath& path : paths) *path.value = host_path(path).string();
        return !paths.empty();
    }

    std::string translate_assignment(const std::string& text) {
        Assignment assignment = parse_assignment(text);
        if (!translate(assignment.value, assignment.table_key)) return text;
        return assignment.key + '=' + assignment.value.dump();
    }

    // A sweep that is not 'KEY=[V1,V2]' is left for the host to refuse.
    std::string translate_sweep(const std::string& text) {
        const std::string start = text.substr(0, text.find('=') + 1);
        const auto listed = start.empty() ? std::nullopt : parse_swept_list(text.substr(start.size()));
        if (!listed) return text;
        Json values = Json::array();
        bool has_paths = false;
        for (const SweptValue& value : *listed) {
            Assignment one = parse_assignment(start + value.text);
            const bool is_translated = translate(one.value, one.table_key);
            values.push_back(is_translated ? one.value : value.value);
            has_paths = has_paths || is_translated;
        }
        return has_paths ? start + values.dump() : text;
    }

    // Translates a file that a command reads, as if it were the value of the setting `as_key`.
    Json translate_file(const std::string& argument, const std::string& as_key) {
        Assignment file = parse_assignment(as_key + '=' + Json(argument).dump());
        translate(file.value, file.table_key);
        return file.value;
    }

    // A run or a folder, which is always on the host.
    std::string translate_folder(const std::string& argument) const {
        return argument.starts_with(kHostPrefix) ? on_host(argument).string()
                                                 : expand_home(argument).string();
    }

    // Returns a --set for each Python reward of a remote run whose local source has changed since it was
    // sent.
    std::vector<std::string> newer_rewards(const Json& files) {
        std::vector<std::string> assignments;
        for (const auto& [key, file] : files.items()) {
            const std::optional<fs::path> origin =
                origin_of(fs::path(file.get<std::string>()).lexically_relative(host_copies_));
            if (!origin || !fs::exists(*origin)) continue;
            if (const Json translated = translate_file(*origin, "rewards.0.file"); translated != file)
                assignments.push_back(key + '=' + translated.dump());
        }
        return assignments;
    }

private:
    fs::path on_host(const std::string& prefixed) const {
        const std::string text = prefixed.substr(kHostPrefix.size());
        return home_ /
               (text == "~" || text.starts_with("~/") ? text.substr(std::min<size_t>(2, text.size())) : text);
    }

    fs::path host_path(const ConfigPath& path) {
        if (path.transfer == ConfigPath::Transfer::NotCopied) return path.text();
        if (path.transfer == ConfigPath::Transfer::Bundled)
            return resources_ / fs::path(path.text()).lexically_relative(resource_folder());
        if (path.transfer == ConfigPath::Transfer::OnHost) return on_host(path.text());
        const std::vector<FileCopy> planned = plan_copies(path);
        if (path.is_python) remember_origin(planned.front());
        copies_.insert(copies_.end(), planned.begin(), planned.end());
        return host_copies_ / planned.front().relative_path;
    }

    std::string host_;
    fs::path home_;
    fs::path host_copies_;
    fs::path resources_;
    std::vector<FileCopy> copies_;
};

// Splits "--set=X" into "--set", "X".
std::vector<std::string> split_option_values(const std::vector<std::string>& arguments) {
    std::vector<std::string> split;
    for (const std::string& argument : arguments) {
        const std::string flag = argument.substr(0, argument.find('='));
        const bool is_positional = std::ranges::count(split, "--") > 0;
        if (!is_positional && flag != argument &&
            (flag == "--host" || flag == "--set" || flag == "--sweep" || flag == "--step" ||
             (flag.starts_with("--") && is_path_argument(flag)))) {
            split.insert(split.end(), {flag, argument.substr(flag.size() + 1)});
        } else {
            split.push_back(argument);
        }
    }
    return split;
}

// After "--" nothing is an option.
size_t end_of_options(const std::vector<std::string>& arguments) {
    return std::ranges::find(arguments, "--") - arguments.begin();
}

// The indices of the arguments that are neither options nor their values.
std::vector<size_t> positional_indices(const std::vector<std::string>& arguments) {
    static const std::set<std::string> without_value = {
        "--",      "--adapter-only", "--check", "--descending", "--detach", "--follow",
        "--force", "--help",         "--json",  "--merge",      "--plan",   "--quick",
        "--cpu",   "--rising",       "--save",  "--serve",      "--trust",  "-h"};
    std::vector<size_t> positionals;
    for (size_t at = 1; at < arguments.size(); ++at) {
        const std::string& argument = arguments[at];
        if (at > end_of_options(arguments) || !argument.starts_with('-')) {
            positionals.push_back(at);
        } else if (argument.find('=') == std::string::npos && !without_value.contains(argument)) {
            ++at;
        }
    }
    return positionals;
}

enum class Role { Other, Folder, Config, Data, File };

std::vector<Role> roles_of(const std::vector<std::string>& arguments) {
    const std::string& command = arguments[0];
    const std::vector<size_t> positionals = positional_indices(arguments);
    std::vector<Role> roles(arguments.size(), Role::Other);
    for (size_t at = 1; at + 1 < end_of_options(arguments); ++at) {
        if (arguments[at].starts_with("--") && is_path_argument(arguments[at]))
            roles[at + 1] = arguments[at] == "--template" ? Role::File : Role::Folder;
    }
    const bool opens_with_config =
        command == "check" || command == "dry-run" || command == "score" || command == "train";
    for (size_t number = 0; number < positionals.size(); ++number) {
        const bool is_second_config =
            command == "rescore" || (command == "queue" && arguments[positionals[0]] == "add");
        roles[positionals[number]] = command == "import" || command == "tools" ? Role::File
                                     : command == "data"                       ? Role::Data
                                     : command == "report"                     ? Role::Folder
                                     : number == 1 && is_second_config         ? Role::Config
                                     : number > 0 || command == "queue"        ? Role::Other
                                     : opens_with_config                       ? Role::Config
                                                                               : Role::Folder;
    }
    return roles;
}

// The arguments for the host. A local configuration appears among them as an object, with --set applied.
Json host_arguments(const std::vector<std::string>& arguments, const ConfigLoader& load,
                    PathTranslator& translator) {
    const std::vector<Role> roles = roles_of(arguments);
    const size_t config = std::ranges::find(roles, Role::Config) - roles.begin();
    const bool has_config = config < roles.size() && !arguments[config].starts_with(kHostPrefix);
    std::vector<std::string> assignments;
    Json translated = Json::array();
    size_t document_at = 0;
    for (size_t at = 0; at < arguments.size(); ++at) {
        const std::string& argument = arguments[at];
        const bool has_value = at + 1 < end_of_options(arguments);
        if (argument == "--set" && has_value && has_config) {
            assignments.push_back(arguments[++at]);
        } else if ((argument == "--set" || argument == "--sweep") && has_value) {
            const std::string& value = arguments[++at];
            translated.push_back(argument);
            translated.push_back(argument == "--set" ? translator.translate_assignment(value)
                                                     : translator.translate_sweep(value));
        } else if (roles[at] == Role::Data || roles[at] == Role::File) {
            for (const Json& file : translator.translate_file(
                     argument, roles[at] == Role::Data ? "data.train" : "rewards.0.file"))
                translated.push_back(file);
        } else {
            if (at == config) document_at = translated.size();
            translated.push_back(roles[at] == Role::Other ? argument : translator.translate_folder(argument));
        }
    }
    if (has_config) {
        Json document = load(expand_home(arguments[config]), assignments);
        translator.translate(document, "");
        translated[document_at] = document;
    }
    return translated;
}

// As on this machine, a command that runs a run's rewards uses their current source. The user's own --set
// comes later, and so overrides these.
void add_newer_rewards(SshLink& link, PathTranslator& translator, const std::vector<std::string>& arguments,
                       Json& translated) {
    const std::string& command = arguments[0];
    const std::vector<size_t> positionals = positional_indices(arguments);
    if ((command != "resume" && command != "fork" && command != "eval" && command != "rescore") ||
        positionals.size() != 1)
        return;
    // A saved evaluation is ranked with the run's own, so it keeps the source that the run trained with.
    if (std::ranges::count(arguments, "--save") > 0) return;
    const auto step = std::ranges::find(arguments, "--step");
    const bool of_checkpoint = command == "fork" || command == "eval";
    link.send(to_line({{"rewards_of", translator.translate_folder(arguments[positionals[0]])},
                       {"if_ended", command == "resume"},
                       {"of_checkpoint", of_checkpoint},
                       {"step", arguments.end() - step > 1 ? Json(step[1]) : Json()}}));
    const std::optional<Json> reply = link.receive();
    if (!reply) return;
    for (const std::string& assignment : translator.newer_rewards(reply->value("files", Json::object())))
        translated.insert(translated.begin() + 1, {"--set", assignment});
}

void send_copy(SshLink& link, const FileCopy& copy, int64_t from) {
    if (::isatty(STDERR_FILENO) != 0)
        std::cerr << fmt::format("Copying {} ({}).\n", copy.source.string(), format_bytes(copy.size - from));
    std::ifstream in(copy.source, std::ios::binary);
    in.seekg(from);
    std::string block;
    for (int64_t left = copy.size - from; left > 0; left -= std::ssize(block)) {
        block.resize(std::min<int64_t>(left, 1 << 16));
        if (!in.read(block.data(), std::ssize(block)))
            throw std::runtime_error(copy.source.string() + " changed while it was copied. Try again.");
        if (!link.send(block)) return;
    }
}

int run_on(const SavedHost& host, const std::vector<std::string>& arguments, const ConfigLoader& load) {
    SshLink link(host);
    PathTranslator translator(link.await_greeting(), host.name);
    Json request = {{"arguments", host_arguments(arguments, load, translator)}, {"copies", Json::array()}};
    add_newer_rewards(link, translator, arguments, request["arguments"]);
    for (const FileCopy& copy : translator.copies())
        request["copies"].push_back(
            {{"place", copy.relative_path.string()}, {"size", copy.size}, {"sha256", copy.sha256}});
    // Unlike to_line(), this refuses a name that is not UTF-8, and does not change it.
    link.send(request.dump() + '\n');
    std::optional<Json> message = link.receive();
    for (; message && message->at("type") == Json("want"); message = link.receive())
        send_copy(link, translator.copies().at(message->at("copy").get<size_t>()), message->at("from"));
    if (const std::optional<int> status = link.relay()) return *status;
    const bool may_continue =
        message && survives_disconnect(arguments[0], arguments.size() > 1 ? arguments[1] : "");
    throw HostFailure(
        kHostUnreachable,
        fmt::format(
            "The link to {} dropped.{}", host.name,
            may_continue ? " The command continues there, so check its state before you repeat it." : ""));
}

}  // namespace

int with_host(const std::string& name, const std::function<int(const SavedHost&)>& use) {
    SavedHost host{name, ""};
    for (const SavedHost& saved : saved_hosts()) {
        if (saved.name == host.name) host = saved;
    }
    try {
        return use(host);
    } catch (const HostFailure& failure) {
        std::cerr << "error: " << failure.what() << '\n';
        return failure.status();
    }
}

int call_host(std::vector<std::string> arguments, const ConfigLoader& load) {
    arguments = split_option_values(arguments);
    if (arguments.size() < 3)
        throw InputError("--host", "It needs a name and a command.", "As in: reins --host gpu1 list");
    return with_host(arguments[1], [&](const SavedHost& host) {
        return run_on(host, {arguments.begin() + 2, arguments.end()}, load);
    });
}

}  // namespace reins
