#include "control/records/socket_server.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "base/json/json_limits.h"

namespace reins {
namespace {

constexpr size_t kMaxRequestBytes = 1 << 16;
constexpr size_t kClientBacklog = 1 << 18;

bool starts_a_line(const fs::path& file, int64_t offset) {
    std::ifstream in(file, std::ios::binary);
    return offset == 0 || (offset > 0 && in.seekg(offset - 1).get() == '\n');
}

}  // namespace

RuntimeFolder::RuntimeFolder() {
    constexpr size_t max_parent_length = sizeof(sockaddr_un::sun_path) - sizeof("/reins-XXXXXX/socket");
    for (const std::string& parent : {environment("XDG_RUNTIME_DIR"), std::string("/tmp")}) {
        std::string name = parent + "/reins-XXXXXX";
        if (!parent.starts_with('/') || parent.size() > max_parent_length ||
            ::mkdtemp(name.data()) == nullptr)
            continue;
        path_ = name;
        return;
    }
    throw std::system_error(errno, std::generic_category(),
                            "Cannot create a folder for the socket in XDG_RUNTIME_DIR or /tmp");
}

RuntimeFolder::~RuntimeFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

void RuntimeFolder::renew() {
    RuntimeFolder other;
    std::swap(path_, other.path_);
}

SocketServer::SocketServer(const fs::path& socket, const RunFolder& run, OnCommand on_command, OnSet on_set)
    : run_(run), on_command_(std::move(on_command)), on_set_(std::move(on_set)) {
    listen_at(socket);
}

void SocketServer::listen_at(const fs::path& socket) {
    Descriptor listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    socket.string().copy(address.sun_path, sizeof address.sun_path - 1);
    if (!listener ||
        ::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::chmod(socket.c_str(), S_IRUSR | S_IWUSR) != 0 || ::listen(listener.get(), SOMAXCONN) != 0) {
        throw std::system_error(errno, std::generic_category(), "Cannot listen at " + socket.string());
    }
    if (listener_) serve();  // accepts the clients that are still queued at the old address
    listener_ = std::move(listener);
}

void SocketServer::drop_subscribers() {
    clients_.remove_if([](const Client& client) { return client.offsets.has_value(); });
}

void SocketServer::publish(const Status& status) {
    status_line_ = to_line(protocol::status(status));
    for (Client& client : clients_) client.has_status = false;
}

void SocketServer::add_descriptors(std::vector<pollfd>& descriptors) const {
    descriptors.push_back({listener_.get(), POLLIN, 0});
    for (const Client& client : clients_) {
        const bool reads = !client.done_sending && client.outgoing.size() < 2 * kClientBacklog;
        descriptors.push_back(
            {client.socket.get(),
             static_cast<short>((reads ? POLLIN : 0) | (client.outgoing.empty() ? 0 : POLLOUT)), 0});
    }
}

void SocketServer::serve() {
    // Descriptors are finite, and the run's own files come first.
    constexpr size_t max_clients = 256;
    while (Descriptor socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
        if (clients_.size() == max_clients) continue;
        clients_.push_back(
            {.socket = std::move(socket), .outgoing = to_line(protocol::hello(run_.root(), ::getpid()))});
    }
    for (Client& client : clients_) {
        fill(client);
        read_from(client);
        const ssize_t sent =
            ::send(client.socket.get(), client.outgoing.data(), client.outgoing.size(), MSG_NOSIGNAL);
        if (sent > 0) client.outgoing.erase(0, sent);
        if (sent < 0 && errno != EAGAIN && errno != EINTR) client.gone = true;
        fill(client);
    }
    clients_.remove_if([](const Client& client) { return client.gone; });
}

void SocketServer::read_from(Client& client) {
    // A client that sends without reading its replies is blocked, so that it cannot fill memory.
    if (client.done_sending || client.outgoing.size() >= 2 * kClientBacklog) return;
    std::array<char, kMaxRequestBytes> block;
    const ssize_t got = ::recv(client.socket.get(), block.data(), block.size(), 0);
    client.done_sending = got == 0;
    if (got <= 0) return;
    client.incoming.append({block.data(), static_cast<size_t>(got)});
    while (const auto line = client.incoming.next()) {
        client.outgoing += to_line(protocol::reply(handle(client, json_or_discarded(*line))));
    }
    if (client.incoming.pending_bytes() > kMaxRequestBytes) {
        client.outgoing +=
            to_line(protocol::reply(fmt::format("A request is limited to {} bytes.", kMaxRequestBytes)));
        client.gone = true;
    }
}

std::string SocketServer::handle(Client& client, const Json& request) {
    if (!request.is_object() || !request.contains("type"))
        return "A request is one JSON object with a type, on one line.";
    if (request["type"] == "command" && request.contains("command") && request["command"].is_string()) {
        if (on_set_ && request["command"] == Json("set")) return on_set_(request.value("settings", Json()));
        return on_command_(request["command"]);
    }
    if (request["type"] != "subscribe") return "A request is a subscribe, or a command with its name.";
    if (request.contains("from") && !request["from"].is_object())
        return "\"from\" holds an offset by stream.";
    protocol::Offsets offsets{};
    for (const Stream stream : kStreams) {
        const std::string name = to_string(stream);
        if (!request.contains("from") || !request["from"].contains(name)) continue;
        const Json& offset = request["from"][name];
        if (!offset.is_number_integer() || !starts_a_line(run_.stream(stream), offset)) {
            return fmt::format("No line of {}.jsonl starts at that offset. Pass 0, or a record's \"next\".",
                               name);
        }
        offsets.at(static_cast<size_t>(stream)) = offset;
    }
    client.offsets = offsets;
    return "";
}

void SocketServer::fill(Client& client) const {
    if (client.outgoing.size() >= kClientBacklog) return;
    // Samples come last, so that a long history of them does not delay the plots.
    for (const Stream stream : {Stream::Metrics, Stream::Events, Stream::Samples}) {
        if (!client.offsets || client.outgoing.size() >= kClientBacklog) break;
        int64_t& offset = client.offsets->at(static_cast<size_t>(stream));
        for (const FileLine& line : read_lines(run_.stream(stream), offset, kClientBacklog)) {
            client.outgoing += protocol::record_line(stream, line);
            offset = line.next;
        }
    }
    if (!std::exchange(client.has_status, true)) client.outgoing += status_line_;
}

void SocketServer::drain() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    for (serve(); std::chrono::steady_clock::now() < deadline; serve()) {
        if (std::ranges::all_of(clients_, [](const Client& client) { return client.outgoing.empty(); }))
            return;
        std::vector<pollfd> descriptors;
        add_descriptors(descriptors);
        ::poll(descriptors.data(), descriptors.size(), 50);
    }
}

}  // namespace reins
