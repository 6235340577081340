#include "control/records/socket_server.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <stdexcept>

#include "base/sockets/unix_socket.h"

namespace reins {
namespace {

constexpr size_t kMaxRequestBytes = 1 << 16;
constexpr size_t kClientBacklog = 1 << 18;

bool starts_a_line(const fs::path& file, int64_t offset) {
    std::ifstream in(file, std::ios::binary);
    return offset == 0 || (offset > 0 && in.seekg(offset - 1).get() == '\n');
}

}  // namespace

TemporaryFolder RuntimeFolder::create() {
    constexpr size_t max_parent_length = sizeof(sockaddr_un::sun_path) - sizeof("/reins-XXXXXX/socket");
    try {
        const std::string parent = environment("XDG_RUNTIME_DIR");
        if (parent.starts_with('/') && parent.size() <= max_parent_length)
            return TemporaryFolder(parent + "/reins-");
    } catch (const std::system_error&) {
        // The folder is removed at logout.
    }
    return TemporaryFolder("/tmp/reins-");
}

SocketServer::SocketServer(const fs::path& socket, const RunFolder& run, OnCommand on_command, OnSet on_set)
    : run_(run), on_command_(std::move(on_command)), on_set_(std::move(on_set)) {
    listen_at(socket);
}

void SocketServer::listen_at(const fs::path& socket) {
    Descriptor listener = listen_on_unix(socket);
    if (listener_) serve();  // accepts the clients that are still queued at the old address
    listener_ = std::move(listener);
}

void SocketServer::drop_subscribers() {
    serve();  // a subscriber may have sent a command, such as stop
    clients_.remove_if([](const Client& client) { return !client.streams.empty(); });
}

void SocketServer::publish(const Status& status) {
    status_ = status;
    for (Client& client : clients_) client.has_status = false;
}

void SocketServer::push(Stream stream, int64_t offset, std::string_view lines) {
    for (Client& client : clients_) {
        const auto found = client.streams.find(stream);
        if (found == client.streams.end()) continue;
        StreamPosition& position = found->second;
        std::string_view rest = lines;
        const bool is_next = position.offset == offset;
        while (is_next && !rest.empty() && client.outgoing.size() < kClientBacklog) {
            const protocol::Record record{stream, position.offset, rest.substr(0, rest.find('\n'))};
            client.outgoing += protocol::encode(record);
            position.offset = record.next();
            rest.remove_prefix(std::min(rest.size(), record.text.size() + 1));
        }
        position.is_behind = !is_next || !rest.empty();
    }
}

void SocketServer::add_descriptors(std::vector<pollfd>& descriptors) const {
    descriptors.push_back({listener_.get(), POLLIN, 0});
    for (const Client& client : clients_) {
        const bool reads = !client.done_sending && client.outgoing.size() < 2 * kClientBacklog;
        const bool writes = !client.outgoing.empty() || !client.has_status;
        descriptors.push_back(
            {client.socket.get(), static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0)), 0});
    }
}

void SocketServer::serve() {
    // Descriptors are finite, and the run's own files come first.
    constexpr size_t max_clients = 256;
    while (Descriptor socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
        if (clients_.size() == max_clients) continue;
        clients_.push_back(
            {.socket = std::move(socket),
             .outgoing = protocol::encode(protocol::Hello{.run = run_.root(), .pid = ::getpid()})});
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
        client.outgoing += protocol::encode(protocol::Reply{handle(client, *line)});
    }
    if (client.incoming.pending_bytes() > kMaxRequestBytes) {
        client.outgoing += protocol::encode(
            protocol::Reply{fmt::format("A request is limited to {} bytes.", kMaxRequestBytes)});
        client.gone = true;
    }
}

std::string SocketServer::handle(Client& client, std::string_view line) {
    protocol::Request request;
    try {
        request = protocol::parse_request(line);
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
    const auto* command = std::get_if<protocol::Command>(&request);
    if (command == nullptr) return subscribe(client, std::get<protocol::Subscribe>(request));
    return on_set_ && command->name == "set" ? on_set_(command->settings) : on_command_(command->name);
}

std::string SocketServer::subscribe(Client& client, const protocol::Subscribe& request) const {
    std::map<Stream, StreamPosition> streams;
    for (const Stream stream : request.streams) {
        const int64_t offset = request.from.at(static_cast<size_t>(stream));
        if (!starts_a_line(run_.stream(stream), offset)) {
            return fmt::format("No line of {}.jsonl starts at that offset. Pass 0, or a record's \"next\".",
                               to_string(stream));
        }
        streams[stream].offset = offset;
    }
    client.streams = std::move(streams);
    return "";
}

void SocketServer::fill(Client& client) const {
    if (client.outgoing.size() >= kClientBacklog) return;
    // Samples come last, so that a long history of them does not delay the plots.
    for (const Stream stream : {Stream::Metrics, Stream::Events, Stream::Samples}) {
        const auto found = client.streams.find(stream);
        if (found == client.streams.end() || !found->second.is_behind ||
            client.outgoing.size() >= kClientBacklog)
            continue;
        StreamPosition& position = found->second;
        const int64_t start = position.offset;
        for (const FileLine& line : read_lines(run_.stream(stream), start, kClientBacklog)) {
            client.outgoing += protocol::encode(protocol::Record{stream, line.offset, line.text});
            position.offset = line.next;
        }
        position.is_behind = static_cast<size_t>(position.offset - start) >= kClientBacklog;
    }
    if (!std::exchange(client.has_status, true) && status_) client.outgoing += protocol::encode(*status_);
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
