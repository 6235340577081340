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
constexpr size_t kLongestGreeting = 1024;
constexpr size_t kMostCallers = 300;
constexpr double kGreetingSeconds = 5;

std::string keyed_hash(const std::string& key, const std::string& text) {
    std::array<unsigned char, 32> sum{};
    if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
             reinterpret_cast<const unsigned char*>(text.data()), text.size(), sum.data(),
             nullptr) == nullptr)
        throw std::runtime_error("OpenSSL could not compute an HMAC.");
    return fmt::format("{:02x}", fmt::join(sum, ""));
}

std::string text_in(const Json& message, const char* key) {
    return message.contains(key) && message[key].is_string() ? message[key].get<std::string>() : "";
}

// The role keeps one side's proof from serving as the other's.
std::string proof(const std::string& secret, const char* role, int rank, const std::string& challenge) {
    return keyed_hash(secret, fmt::format("{} {} {}", role, rank, challenge));
}

bool has_proof(const Json& message, const std::string& expected) {
    const std::string given = text_in(message, "proof");
    return given.size() == expected.size() && CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

// Named after the job, so that a second job that is given the same folder meets its own rank 0.
fs::path contact_file(const RunFolder& run, const Seat& seat) {
    return run.file(fmt::format("{}{}.json", kContactPrefix,
                                keyed_hash(seat.job, std::to_string(seat.ranks)).substr(0, 12)));
}

Json read_contact(const fs::path& file) {
    return Json::parse(std::ifstream(file), nullptr, false);
}

void write_contact(const fs::path& file, const Json& contact) {
    const fs::path draft = fmt::format("{}.{}.tmp", file.string(), random_token().substr(0, 8));
    try {
        const Descriptor out(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!out) throw std::system_error(errno, std::generic_category());
        write_all(out, to_pretty(contact), file);
        sync_to_disk(draft);
        fs::rename(draft, file);
    } catch (const std::system_error&) {
        std::error_code ignored;
        fs::remove(draft, ignored);
        throw;
    }
}

Json await_greeting(Channel& channel) {
    for (const double deadline = steady_seconds() + kGreetingSeconds; steady_seconds() < deadline;) {
        if (std::optional<Json> message = channel.receive(kLongestGreeting)) return *message;
        if (channel.is_closed()) break;
        pollfd watched = channel.watch();
        ::poll(&watched, 1, 100);
    }
    return Json::object();
}

// Returns why it was not let in, or "".
std::string ask_entry(Channel& channel, const std::string& secret, int rank) {
    const std::string theirs = text_in(await_greeting(channel), "challenge");
    if (theirs.empty()) return "is no Reins supervisor";
    const std::string ours = random_token();
    channel.send({{"rank", rank},
                  {"host", host_name()},
                  {"challenge", ours},
                  {"proof", proof(secret, "relay", rank, theirs)}});
    const Json answer = await_greeting(channel);
    if (!has_proof(answer, proof(secret, "supervisor", rank, ours))) return "has another secret";
    return answer.contains("taken") ? fmt::format("has a rank {} already", rank) : "";
}

}  // namespace

double join_seconds() {
    const std::string text = environment("REINS_JOIN_SECONDS");
    if (text.empty()) return 60;
    char* end = nullptr;
    if (const double seconds = std::strtod(text.c_str(), &end); *end == '\0' && seconds > 0) return seconds;
    throw InputError("", fmt::format("REINS_JOIN_SECONDS is \"{}\".", text), "Give a number above 0.");
}

std::string random_token() {
    std::array<unsigned char, 32> bytes{};
    if (RAND_bytes(bytes.data(), bytes.size()) != 1)
        throw std::runtime_error("OpenSSL has no random numbers.");
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

Gate::Gate(const RunFolder& run, const Seat& seat)
    : run_(run), listener_(listen_on_tcp(seat.on_one_machine)), taken_(seat.ranks) {
    std::vector<std::string> addresses = seat.on_one_machine ? std::vector<std::string>() : own_addresses();
    addresses.emplace_back(kLoopback);
    try {
        fs::create_directories(run.root());
        run_ = run.anchored();
        file_ = contact_file(run_, seat);
        write_contact(file_, {{"host", host_name()},
                              {"addresses", addresses},
                              {"port", own_end(listener_).port},
                              {"secret", secret_}});
    } catch (const std::system_error& error) {
        throw InputError(
            "--out",
            fmt::format("Cannot write a run in {}: {}.", run.root().string(), error.code().message()),
            "Give a folder that every machine can write to, on a disk with room.");
    }
    taken_.front() = true;
    thread_ = std::jthread([this](const std::stop_token& stop) { attend(stop); });
}

Gate::~Gate() {
    std::error_code ignored;
    if (text_in(read_contact(file_), "secret") == secret_) fs::remove(file_, ignored);
}

std::vector<Arrival> Gate::take_arrivals() {
    const std::lock_guard lock(mutex_);
    return std::exchange(arrivals_, {});
}

void Gate::remove_stale_files() const {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(file_.parent_path(), ignored)) {
        const std::string name = entry.path().filename();
        const bool is_of_a_start =
            (name.starts_with(kContactPrefix) && name.size() == file_.filename().string().size()) ||
            name.starts_with(fmt::format(".{}-", kRendezvousFile));
        if (is_of_a_start && entry.path() != file_) fs::remove(entry.path(), ignored);
    }
}

void Gate::attend(const std::stop_token& stop) {
    std::list<Caller> callers;
    while (!stop.stop_requested()) {
        std::vector<pollfd> descriptors = {{listener_.get(), POLLIN, 0}};
        for (const Caller& caller : callers) descriptors.push_back(caller.channel.watch());
        ::poll(descriptors.data(), descriptors.size(), 100);
        callers.remove_if([&](Caller& caller) { return examine(caller); });
        if (Descriptor socket = accept_tcp(listener_)) {
            // Silent callers must not use up the descriptors, nor keep a relay out. One that loses its turn
            // calls again.
            if (callers.size() == kMostCallers) callers.pop_front();
            callers.push_back({Channel(std::move(socket)), random_token(), steady_seconds()});
            callers.back().channel.send({{"challenge", callers.back().challenge}});
        }
    }
}

bool Gate::examine(Caller& caller) {
    const std::optional<Json> greeting = caller.channel.receive(kLongestGreeting);
    if (!greeting) return caller.channel.is_closed() || steady_seconds() - caller.since > kGreetingSeconds;
    const Json claimed = greeting->value("rank", Json());
    if (!claimed.is_number_unsigned() || claimed.get<size_t>() >= taken_.size()) return true;
    const auto rank = claimed.get<int>();
    if (!has_proof(*greeting, proof(secret_, "relay", rank, caller.challenge))) return true;

    Json answer = {{"proof", proof(secret_, "supervisor", rank, text_in(*greeting, "challenge"))}};
    if (taken_[rank]) answer["taken"] = true;
    caller.channel.send(answer);
    if (taken_[rank]) return true;
    taken_[rank] = true;
    const std::lock_guard lock(mutex_);
    arrivals_.push_back({rank, text_in(*greeting, "host"), std::move(caller.channel)});
    return true;
}

Channel pass_gate(const RunFolder& run, const Seat& seat) {
    const fs::path file = contact_file(run, seat);
    const double patience = join_seconds();
    std::string obstacle = fmt::format(
        "Rank 0 has left no address in {}. See whether it has started, and whether all machines share that "
        "folder.",
        run.root().string());
    for (const double deadline = steady_seconds() + patience; steady_seconds() < deadline;
         std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
        refresh_folder(run.root().parent_path());
        refresh_folder(run.root());
        const Json contact = read_contact(file);
        if (!contact.contains("addresses") || !contact.contains("port")) continue;
        std::vector<std::string> answers;
        for (const Json& address : contact["addresses"]) {
            Channel channel(connect_tcp({address, contact["port"]}, 2000));
            const std::string refusal = channel.socket()
                                            ? ask_entry(channel, text_in(contact, "secret"), seat.rank)
                                            : "does not answer";
            if (refusal.empty()) return channel;
            answers.push_back(fmt::format("{} {}", address.get<std::string>(), refusal));
            if (read_contact(file) != contact) break;
        }
        obstacle = fmt::format(
            "{} names port {} on {}, but {}. The file may be from an earlier start, or a firewall may be in "
            "the way.",
            file.string(), contact["port"].dump(), text_in(contact, "host"), fmt::join(answers, ", "));
    }
    throw std::runtime_error(fmt::format("Rank {} found no supervisor within {} s (REINS_JOIN_SECONDS). {}",
                                         seat.rank, patience, obstacle));
}

}  // namespace reins
