#include "control/nodes/rendezvous.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <array>
#include <fstream>

#include "base/problem.h"
#include "base/process/process.h"
#include "base/sockets/tcp.h"
#include "control/ranks/rank_group.h"
#include "schema/run/lock_holder.h"

namespace reins {
namespace {

constexpr std::string_view kContactPrefix = "contact-";
constexpr size_t kMaxHandshakeBytes = 1024;
constexpr size_t kMaxPendingConnections = 300;
constexpr double kHandshakeSeconds = 5;

std::string keyed_hash(const std::string& key, const std::string& text) {
    std::array<unsigned char, 32> sum{};
    if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
             reinterpret_cast<const unsigned char*>(text.data()), text.size(), sum.data(),
             nullptr) == nullptr)
        throw std::runtime_error("OpenSSL could not compute an HMAC.");
    return fmt::format("{:02x}", fmt::join(sum, ""));
}

std::string handshake_field(const Json& message, const char* key) {
    return message.contains(key) && message[key].is_string() ? message[key].get<std::string>() : "";
}

// The role keeps one side's proof from serving as the other's.
std::string proof(const std::string& secret, const char* role, int rank, const std::string& challenge) {
    return keyed_hash(secret, fmt::format("{} {} {}", role, rank, challenge));
}

bool has_proof(const Json& message, const std::string& expected) {
    const std::string received = handshake_field(message, "proof");
    return received.size() == expected.size() &&
           CRYPTO_memcmp(received.data(), expected.data(), received.size()) == 0;
}

// Named after the job, so that a second job with the same folder finds its own rank 0.
fs::path contact_file(const RunFolder& run, const RankInfo& rank_info) {
    return run.file(fmt::format("{}{}.json", kContactPrefix,
                                keyed_hash(rank_info.job, std::to_string(rank_info.ranks)).substr(0, 12)));
}

Json read_contact(const fs::path& file) {
    return Json::parse(std::ifstream(file), nullptr, false);
}

void write_contact(const fs::path& file, const Json& contact) {
    const fs::path temporary = fmt::format("{}.{}.tmp", file.string(), random_token().substr(0, 8));
    try {
        const Descriptor out(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!out) throw std::system_error(errno, std::generic_category());
        write_all(out, to_pretty(contact), file);
        sync_to_disk(temporary);
        fs::rename(temporary, file);
    } catch (const std::system_error&) {
        std::error_code ignored;
        fs::remove(temporary, ignored);
        throw;
    }
}

Json await_handshake_message(Channel& channel) {
    for (const double deadline = steady_seconds() + kHandshakeSeconds; steady_seconds() < deadline;) {
        if (std::optional<Json> message = channel.receive(kMaxHandshakeBytes)) return *message;
        if (channel.is_closed()) break;
        pollfd watched = channel.watch();
        ::poll(&watched, 1, 100);
    }
    return Json::object();
}

// Returns why the handshake failed, or "".
std::string handshake_as_relay(Channel& channel, const std::string& secret, int rank) {
    const std::string theirs = handshake_field(await_handshake_message(channel), "challenge");
    if (theirs.empty()) return "is not a Reins supervisor";
    const std::string ours = random_token();
    channel.send({{"rank", rank},
                  {"host", host_name()},
                  {"challenge", ours},
                  {"proof", proof(secret, "relay", rank, theirs)}});
    const Json answer = await_handshake_message(channel);
    if (!has_proof(answer, proof(secret, "supervisor", rank, ours))) return "has a different secret";
    return answer.contains("taken") ? fmt::format("has a rank {} already", rank) : "";
}

}  // namespace

double join_seconds() {
    const std::string text = environment("REINS_JOIN_SECONDS");
    if (text.empty()) return 60;
    char* end = nullptr;
    if (const double seconds = std::strtod(text.c_str(), &end); *end == '\0' && seconds > 0) return seconds;
    throw InputError("", fmt::format("REINS_JOIN_SECONDS is \"{}\".", text), "Set it to a number above 0.");
}

std::string random_token() {
    std::array<unsigned char, 32> bytes{};
    if (RAND_bytes(bytes.data(), bytes.size()) != 1)
        throw std::runtime_error("OpenSSL has no random numbers.");
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

Rendezvous::Rendezvous(const RunFolder& run, const RankInfo& rank_info)
    : run_(run), listener_(listen_on_tcp(rank_info.on_one_node)), taken_(rank_info.ranks) {
    std::vector<std::string> addresses =
        rank_info.on_one_node ? std::vector<std::string>() : local_addresses();
    addresses.emplace_back(kLoopback);
    try {
        fs::create_directories(run.root());
        run_ = run.anchored();
        file_ = contact_file(run_, rank_info);
        write_contact(file_, {{"host", host_name()},
                              {"addresses", addresses},
                              {"port", local_endpoint(listener_).port},
                              {"secret", secret_}});
    } catch (const std::system_error& error) {
        throw InputError(
            "--out",
            fmt::format("Cannot write a run in {}: {}.", run.root().string(), error.code().message()),
            "Use a folder that every node can write to, on a disk with free space.");
    }
    taken_.front() = true;
    thread_ = std::jthread([this](const std::stop_token& stop) { accept_loop(stop); });
}

Rendezvous::~Rendezvous() {
    std::error_code ignored;
    if (handshake_field(read_contact(file_), "secret") == secret_) fs::remove(file_, ignored);
}

std::vector<JoinedRelay> Rendezvous::take_joined() {
    const std::lock_guard lock(mutex_);
    return std::exchange(joined_, {});
}

void Rendezvous::remove_stale_files() const {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(file_.parent_path(), ignored)) {
        const std::string name = entry.path().filename();
        const bool is_launch_file =
            (name.starts_with(kContactPrefix) && name.size() == file_.filename().string().size()) ||
            name.starts_with(fmt::format(".{}-", kRendezvousFile));
        if (is_launch_file && entry.path() != file_) fs::remove(entry.path(), ignored);
    }
}

void Rendezvous::accept_loop(const std::stop_token& stop) {
    std::list<PendingConnection> connections;
    while (!stop.stop_requested()) {
        std::vector<pollfd> descriptors = {{listener_.get(), POLLIN, 0}};
        for (const PendingConnection& connection : connections)
            descriptors.push_back(connection.channel.watch());
        ::poll(descriptors.data(), descriptors.size(), 100);
        connections.remove_if([&](PendingConnection& connection) { return advance_handshake(connection); });
        if (Descriptor socket = accept_tcp(listener_)) {
            // Silent connections must not exhaust the descriptors or keep a relay out. A relay that is
            // dropped reconnects.
            if (connections.size() == kMaxPendingConnections) connections.pop_front();
            connections.push_back({Channel(std::move(socket)), random_token(), steady_seconds()});
            connections.back().channel.send({{"challenge", connections.back().challenge}});
        }
    }
}

bool Rendezvous::advance_handshake(PendingConnection& connection) {
    const std::optional<Json> hello = connection.channel.receive(kMaxHandshakeBytes);
    if (!hello)
        return connection.channel.is_closed() || steady_seconds() - connection.since > kHandshakeSeconds;
    const Json claimed = hello->value("rank", Json());
    if (!claimed.is_number_unsigned() || claimed.get<size_t>() >= taken_.size()) return true;
    const auto rank = claimed.get<int>();
    if (!has_proof(*hello, proof(secret_, "relay", rank, connection.challenge))) return true;

    Json answer = {{"proof", proof(secret_, "supervisor", rank, handshake_field(*hello, "challenge"))}};
    if (taken_[rank]) answer["taken"] = true;
    connection.channel.send(answer);
    if (taken_[rank]) return true;
    taken_[rank] = true;
    const std::lock_guard lock(mutex_);
    joined_.push_back({rank, handshake_field(*hello, "host"), std::move(connection.channel)});
    return true;
}

Channel join_rendezvous(const RunFolder& run, const RankInfo& rank_info) {
    const fs::path file = contact_file(run, rank_info);
    const double timeout = join_seconds();
    std::string reason = fmt::format(
        "Rank 0 has written no address in {}. Check that it has started, and that all nodes share that "
        "folder.",
        run.root().string());
    for (const double deadline = steady_seconds() + timeout; steady_seconds() < deadline;
         std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
        refresh_folder(run.root().parent_path());
        refresh_folder(run.root());
        const Json contact = read_contact(file);
        if (!contact.contains("addresses") || !contact.contains("port")) continue;
        std::vector<std::string> answers;
        for (const Json& address : contact["addresses"]) {
            Channel channel(connect_tcp({address, contact["port"]}, 2000));
            const std::string refusal =
                channel.socket()
                    ? handshake_as_relay(channel, handshake_field(contact, "secret"), rank_info.rank)
                    : "does not answer";
            if (refusal.empty()) return channel;
            answers.push_back(fmt::format("{} {}", address.get<std::string>(), refusal));
            if (read_contact(file) != contact) break;
        }
        reason = fmt::format(
            "{} names port {} on {}, but {}. The file may be from an earlier start, or a firewall may be "
            "blocking the port.",
            file.string(), contact["port"].dump(), handshake_field(contact, "host"),
            fmt::join(answers, ", "));
    }
    throw std::runtime_error(fmt::format("Rank {} found no supervisor within {} s (REINS_JOIN_SECONDS). {}",
                                         rank_info.rank, timeout, reason));
}

}  // namespace reins
