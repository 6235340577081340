#include "remote/host_call.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>

#include "contract/assignment.h"
#include "contract/config_file.h"
#include "contract/host_paths.h"
#include "contract/json_limits.h"
#include "contract/status.h"
#include "remote/copies.h"
#include "remote/ssh_failures.h"
#include "remote/ssh_link.h"

namespace reins {
namespace {

// Turns this machine's paths into the host's, and notes what must be copied for that.
class PathMover {
public:
    PathMover(const Json& greeting, std::string host)
        : host_(std::move(host)),
          home_(greeting.at("home").get<std::string>()),
          copies_there_(greeting.at("copies").get<std::string>()),
          resources_(greeting.at("resources").get<std::string>()) {}

    const std::vector<FileCopy>& copies() const { return copies_; }

    // False if the value holds no path.
    bool move(Json& value, const std::string& key) {
        const std::vector<NamedPath> paths = named_paths(value, key);
        if (const std::string note = note_on_uncopied(paths, host_); !note.empty())
            std::cerr << "note: " << note << '\n';
        for (const NamedPath& path : paths) *path.value = place_there(path).string();
        return !paths.empty();
    }

    std::string move_assignment(const std::string& text) {
        Assignment assignment = parse_assignment(text);
        if (!move(assignment.value, assignment.table_key)) return text;
        return assignment.key + '=' + assignment.value.dump();
    }

    // One that is not 'KEY=[V1,V2]' is left for the host to refuse.
    std::string move_sweep(const std::string& text) {
        const std::string start = text.substr(0, text.find('=') + 1);
        Json values = json_or_discarded(text.substr(start.size()));
        if (start.empty() || !values.is_array()) return text;
        for (Json& value : values) {
            if (Assignment one = parse_assignment(start + value.dump()); move(one.value, one.table_key))
                value = one.value;
        }
        return start + values.dump();
    }

private:
    fs::path place_there(const NamedPath& path) {
        if (path.fate == NamedPath::Fate::NotCopied) return path.text();
        if (path.fate == NamedPath::Fate::Shipped)
            return resources_ / fs::path(path.text()).lexically_relative(resource_folder());
        if (path.fate == NamedPath::Fate::OfTheHost) {
            const std::string text = path.text().substr(kHostPrefix.size());
            return home_ / (text.starts_with("~/") ? text.substr(2) : text);
        }
        const std::vector<FileCopy> planned = plan_copies(files_to_copy(path));
        copies_.insert(copies_.end(), planned.begin(), planned.end());
        return copies_there_ / planned.front().place;
    }

    std::string host_;
    fs::path home_;
    fs::path copies_there_;
    fs::path resources_;
    std::vector<FileCopy> copies_;
};

// "--set=X" as "--set", "X".
std::vector<std::string> with_values_apart(const std::vector<std::string>& arguments) {
    std::vector<std::string> apart;
    for (const std::string& argument : arguments) {
        const std::string flag = argument.substr(0, argument.find('='));
        const bool is_text = std::ranges::count(apart, "--") > 0;
        if (!is_text && flag != argument && (flag == "--host" || flag == "--set" || flag == "--sweep")) {
            apart.insert(apart.end(), {flag, argument.substr(flag.size() + 1)});
        } else {
            apart.push_back(argument);
        }
    }
    return apart;
}

// After "--" nothing is an option.
size_t end_of_options(const std::vector<std::string>& arguments) {
    return std::ranges::find(arguments, "--") - arguments.begin();
}

// Where a command's CONFIG or data FILE stands. Empty if it has none.
std::optional<size_t> place_of_file(const std::vector<std::string>& arguments) {
    constexpr std::array<std::string_view, 6> commands = {"check", "data",    "dry-run",
                                                          "score", "rescore", "train"};
    constexpr std::array<std::string_view, 7> without_value = {"--",     "--descending", "--detach", "--help",
                                                               "--json", "--quick",      "-h"};
    if (arguments[0] != "queue" && std::ranges::count(commands, arguments[0]) == 0) return std::nullopt;
    std::vector<size_t> words;
    for (size_t at = 1; at < arguments.size(); ++at) {
        const std::string& argument = arguments[at];
        if (at > end_of_options(arguments) || !argument.starts_with('-')) {
            words.push_back(at);
        } else if (argument.find('=') == std::string::npos &&
                   std::ranges::count(without_value, argument) == 0) {
            ++at;
        }
    }
    // It follows the "add" of `queue`, and the RUN of `rescore`.
    const size_t before = arguments[0] == "queue" || arguments[0] == "rescore" ? 1 : 0;
    if (words.size() <= before || (arguments[0] == "queue" && arguments[words[0]] != "add"))
        return std::nullopt;
    return words[before];
}

// A configuration stands among them as an object, with --set applied.
Json arguments_there(const std::vector<std::string>& arguments, PathMover& mover) {
    const std::optional<size_t> file = place_of_file(arguments);
    const bool has_config = file && arguments[0] != "data";
    Json document = has_config ? load_config(arguments[*file]) : Json();
    Json there = Json::array();
    size_t document_at = 0;
    for (size_t at = 0; at < arguments.size(); ++at) {
        const std::string& argument = arguments[at];
        const bool has_value = at + 1 < end_of_options(arguments);
        if (argument == "--set" && has_value && has_config) {
            apply_assignment(document, arguments[++at]);
        } else if ((argument == "--set" || argument == "--sweep") && has_value) {
            const std::string& value = arguments[++at];
            there.push_back(argument);
            there.push_back(argument == "--set" ? mover.move_assignment(value) : mover.move_sweep(value));
        } else if (at == file && !has_config) {
            Assignment data = parse_assignment("data.train=" + Json(argument).dump());
            mover.move(data.value, data.table_key);
            there.push_back(data.value);
        } else {
            if (at == file) document_at = there.size();
            there.push_back(argument);
        }
    }
    if (has_config) {
        mover.move(document, "");
        there[document_at] = document;
    }
    return there;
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

int run_on(const SavedHost& host, const std::vector<std::string>& arguments) {
    SshLink link(host);
    PathMover mover(link.await_greeting(), host.name);
    Json request = {{"arguments", arguments_there(arguments, mover)}, {"copies", Json::array()}};
    for (const FileCopy& copy : mover.copies())
        request["copies"].push_back(
            {{"place", copy.place.string()}, {"size", copy.size}, {"sha256", copy.sha256}});
    // Unlike to_line(), this refuses a name that is not UTF-8, and does not change it.
    link.send(request.dump() + '\n');
    std::optional<Json> message = link.receive();
    for (; message && message->at("type") == Json("want"); message = link.receive())
        send_copy(link, mover.copies().at(message->at("copy").get<size_t>()), message->at("from"));
    if (const std::optional<int> status = link.relay()) return *status;
    const bool may_go_on = message && is_seen_through(arguments[0], arguments.size() > 1 ? arguments[1] : "");
    throw HostFailure(
        kHostUnreachable,
        fmt::format("The link to {} dropped.{}", host.name,
                    may_go_on ? " The command goes on there, so look before you repeat it." : ""));
}

}  // namespace

int call_host(std::vector<std::string> arguments) {
    arguments = with_values_apart(arguments);
    if (arguments.size() < 3)
        throw InputError("--host", "It needs a name and a command.", "As in: reins --host gpu1 list");
    SavedHost host{arguments[1], ""};
    for (const SavedHost& saved : saved_hosts()) {
        if (saved.name == host.name) host = saved;
    }
    try {
        return run_on(host, {arguments.begin() + 2, arguments.end()});
    } catch (const HostFailure& failure) {
        std::cerr << "error: " << failure.what() << '\n';
        return failure.status();
    }
}

}  // namespace reins
