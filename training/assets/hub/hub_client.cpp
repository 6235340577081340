#include "assets/hub/hub_client.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <nlohmann/json.hpp>
#include <regex>
#include <thread>

#include "formats/checksum.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

using namespace std::chrono_literals;

constexpr int kHubAttempts = 4;
constexpr size_t kMaxUntruncatedListing = 999;
constexpr int64_t kMaxHubWaitSeconds = 600;
constexpr size_t kMaxListingBytes = size_t{64} << 20;

std::optional<int64_t> parse_count(std::string_view text) {
    int64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || end != text.data() + text.size() || count < 0) return std::nullopt;
    return count;
}

std::string hub_token() {
    if (is_env_true("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
    std::string token = environment("HF_TOKEN");
    if (token.empty()) token = environment("HUGGING_FACE_HUB_TOKEN");
    if (token.empty()) {
        const fs::path chosen = path_from_environment("HF_TOKEN_PATH");
        token = last_lines(chosen.empty() ? hugging_face_home() / "token" : chosen, 2);
    }
    std::erase_if(token, [](unsigned char letter) { return letter <= ' '; });
    return token;
}

// Without the "user:password@" that an endpoint may hold.
std::string printable_endpoint(const std::string& endpoint) {
    return endpoint.substr(endpoint.rfind('@') + 1);
}

bool is_transient_failure(const HubReply& reply) {
    return !reply.failure.empty() || reply.status == 408 || reply.status == 429 || reply.status >= 500;
}

// The hub's own 429 states the wait as in `RateLimit: "api";r=0;t=55`.
int64_t requested_wait_seconds(const HubReply& reply) {
    static const std::regex spent(R"(;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d{1,9}))");
    const std::string limit = reply.header("ratelimit").substr(0, 200);
    if (std::smatch match; reply.status == 429 && std::regex_search(limit, match, spent))
        return std::stoll(match.str(1)) + 1;
    return parse_count(reply.header("retry-after")).value_or(0);
}

void back_off(const HubReply& reply, int failures, const std::function<void()>& tick) {
    const std::chrono::seconds requested(std::min(requested_wait_seconds(reply), kMaxHubWaitSeconds));
    if (requested > 10s)
        std::cerr << fmt::format("The hub is rate-limiting requests. Waiting {} s.\n", requested.count());
    const auto wait = std::max<std::chrono::milliseconds>(requested, 125ms * (1 << failures));
    for (auto waited = 0ms; waited < wait; waited += 50ms) {
        if (tick) tick();
        heartbeat::tick();
        std::this_thread::sleep_for(50ms);
    }
}

HubReply with_retries(int attempts, const std::function<HubReply()>& send) {
    for (int attempt = 1;; ++attempt) {
        HubReply reply = send();
        if (!is_transient_failure(reply) || attempt == attempts) return reply;
        back_off(reply, attempt, {});
    }
}

int64_t size_so_far(const fs::path& partial) {
    std::error_code missing;
    const auto size = fs::file_size(partial, missing);
    return missing ? 0 : static_cast<int64_t>(size);
}

}  // namespace

struct HubClient::RemoteFile {
    std::string name;
    std::string path;  // in the URL
    std::string checksum;
    int64_t size = 0;

    bool matches(const fs::path& copy) const {
        return size_so_far(copy) == size &&
               checksum == (checksum.size() == 64 ? sha256_of_file(copy) : git_sha1_of_file(copy));
    }
};

HubClient::HubClient(std::string model, DownloadProgress progress, Repository kind)
    : model_(std::move(model)),
      kind_(kind),
      progress_(std::move(progress)),
      endpoint_(environment("HF_ENDPOINT")),
      token_(hub_token()) {
    while (endpoint_.ends_with('/')) endpoint_.pop_back();
    if (endpoint_.empty()) endpoint_ = "https://huggingface.co";
}

void HubClient::refuse_listing() const {
    throw HubUnreachable("",
                         fmt::format("The reply of {} about {} is not a list of a {}'s files.",
                                     printable_endpoint(endpoint_), model_, noun()),
                         "Check HF_ENDPOINT, and whether the network requires you to sign in.");
}

std::string HubClient::get(const std::string& path, const std::string& subject, bool retry,
                           HubReply& reply) const {
    std::string body;
    HubRequest request = request_for(path, "HF_HUB_ETAG_TIMEOUT");
    request.receive = [&](long /*status*/, std::string_view bytes) {
        if (body.append(bytes).size() > kMaxListingBytes) refuse_listing();
    };
    reply = with_retries(retry ? kHubAttempts : 1, [&] {
        body.clear();
        return send_to_hub(request);
    });
    require_success(reply, subject);
    return body;
}

HubListing HubClient::list_all(HubListing listing) const {
    // Only the path of the next page's link is followed, so that the token goes only to the endpoint.
    static const std::regex next(R"(<[^>]*?(/api/[^>]*)>\s*;\s*rel="?next)");
    std::set<std::string> seen;
    std::string path = fmt::format("/api/{}s/{}/tree/{}?recursive=true", noun(), model_, listing.commit);
    while (!listing.is_complete) {
        if (!seen.insert(path).second) refuse_listing();
        HubReply reply;
        try {
            for (const auto& entry : nlohmann::json::parse(get(path, model_, true, reply))) {
                if (entry.at("type") == "file") listing.files.insert(entry.at("path").get<std::string>());
            }
        } catch (const nlohmann::json::exception&) {
            refuse_listing();
        }
        const std::string link = reply.header("link").substr(0, 4096);
        std::smatch match;
        listing.is_complete = !std::regex_search(link, match, next);
        path = match.str(1);
    }
    return listing;
}

HubListing HubClient::list(const std::string& revision, bool retry) const {
    HubReply reply;
    const std::string body =
        get(fmt::format("/api/{}s/{}/revision/{}", noun(), model_, percent_encode(revision)),
            fmt::format("{} at revision {}", model_, revision), retry, reply);
    HubListing listing;
    try {
        const auto answer = nlohmann::json::parse(body);
        listing.commit = answer.at("sha").get<std::string>();
        for (const auto& file : answer.at("siblings"))
            listing.files.insert(file.at("rfilename").get<std::string>());
    } catch (const nlohmann::json::exception&) {
        refuse_listing();
    }
    listing.is_complete = listing.files.size() <= kMaxUntruncatedListing;
    if (!is_commit(listing.commit)) refuse_listing();
    if (is_commit(revision) && listing.commit != revision) {
        throw InputError(
            "", fmt::format("The hub offers commit {} of {}, not {}.", listing.commit, model_, revision),
            "Choose that revision, or an HF_ENDPOINT that keeps older ones.");
    }
    return listing;
}

void HubClient::download(const std::string& commit, const std::string& file, const HubCache& cache) const {
    const RemoteFile remote = look_up(commit, file);
    const fs::path blob = cache.blob(remote.checksum);
    const fs::path partial = blob.string() + ".incomplete";
    Descriptor lock = cache.try_lock(remote.checksum);
    for (; !lock; lock = cache.try_lock(remote.checksum)) {
        report(file, size_so_far(partial), remote.size);
        std::this_thread::sleep_for(100ms);
    }
    if (fs::exists(cache.snapshot(commit) / file)) return;

    fs::create_directories(blob.parent_path());
    // The second attempt starts from scratch, in case the resumed partial file was damaged.
    for (int attempt = 1; !fs::exists(blob); ++attempt) {
        resume_download(remote, partial);
        if (remote.matches(partial)) {
            sync_to_disk(partial);
            fs::rename(partial, blob);
            break;
        }
        fs::remove(partial);
        if (attempt == 2) {
            throw InputError(
                "", fmt::format("{} of {} arrived twice with a wrong size or checksum.", file, model_),
                "Try again later, or without the proxy or HF_ENDPOINT mirror.");
        }
    }
    cache.link(commit, file, remote.checksum);
}

HubRequest HubClient::request_for(const std::string& path, const char* timeout_variable) const {
    const int64_t seconds = parse_count(environment(timeout_variable)).value_or(15);
    return {.url = endpoint_ + path,
            .token = token_,
            .idle_timeout = std::chrono::seconds(std::clamp<int64_t>(seconds, 1, 600))};
}

HubClient::RemoteFile HubClient::look_up(const std::string& commit, const std::string& file) const {
    std::string path =
        fmt::format("{}/{}/resolve/{}", kind_ == Repository::Model ? "" : "/datasets", model_, commit);
    path += percent_encode_path(file);
    HubRequest request = request_for(path, "HF_HUB_ETAG_TIMEOUT");
    request.head = true;
    const HubReply reply = with_retries(kHubAttempts, [&] { return send_to_hub(request); });
    require_success(reply, fmt::format("{} of {}", file, model_));

    const auto either = [&](const char* linked, const char* own) {
        return reply.header(linked).empty() ? reply.header(own) : reply.header(linked);
    };
    std::string checksum = either("x-linked-etag", "etag");
    if (checksum.starts_with("W/")) checksum.erase(0, 2);
    std::erase(checksum, '"');
    const auto size = parse_count(either("x-linked-size", "content-length"));
    if (!size || !(is_hexadecimal(checksum, 40) || is_hexadecimal(checksum, 64))) {
        throw InputError(
            "", fmt::format("The hub sent no size and checksum for {} of {}.", file, model_),
            "Use a proxy or HF_ENDPOINT mirror that passes on the hub's ETag and Content-Length.");
    }
    return {file, path, checksum, *size};
}

// Returns once the partial file has the full size, or the hub sends nothing more.
void HubClient::resume_download(const RemoteFile& remote, const fs::path& partial) const {
    struct TooLong : std::exception {};
    const Descriptor to = open_file(partial, O_WRONLY | O_CREAT | O_APPEND);
    int64_t done = size_so_far(partial);
    bool first_chunk = true;
    HubRequest request = request_for(remote.path, "HF_HUB_DOWNLOAD_TIMEOUT");
    request.tick = [&] { report(remote.name, std::min(done, remote.size), remote.size); };
    request.receive = [&](long status, std::string_view bytes) {
        if (std::exchange(first_chunk, false) && status == 200) {  // a server may ignore Range
            fs::resize_file(partial, 0);
            done = 0;
        }
        write_all(to, bytes, partial);
        done += std::ssize(bytes);
        if (done > remote.size) throw TooLong();
    };

    int64_t furthest = done;
    for (int failures = 0; done < remote.size;) {
        first_chunk = true;
        request.from_byte = done;
        HubReply reply;
        try {
            reply = send_to_hub(request);
        } catch (const TooLong&) {
            return;
        }
        if (done == remote.size || reply.status == 416) break;
        // A long download over a poor connection may break often, so only attempts that make no progress
        // count.
        failures = done > furthest ? 0 : failures + 1;
        furthest = std::max(furthest, done);
        if (!is_transient_failure(reply) || failures == kHubAttempts) {
            require_success(reply, fmt::format("{} of {}", remote.name, model_));
            return;
        }
        back_off(reply, failures, request.tick);
    }
    request.tick();
}

void HubClient::report(const std::string& file, int64_t done, int64_t total) const {
    if (progress_ && !progress_(file, done, total)) throw DownloadCancelled();
}

void HubClient::require_success(const HubReply& reply, const std::string& subject) const {
    if (is_transient_failure(reply)) {
        const std::string cause =
            reply.failure.empty() ? fmt::format("HTTP {}", reply.status) : reply.failure;
        throw HubUnreachable(
            "", fmt::format("Cannot get {} from {}: {}.", subject, printable_endpoint(endpoint_), cause),
            std::string("Check the network, proxy and HF_ENDPOINT and try again, or use ") +
                (kind_ == Repository::Model ? "a folder that contains the model."
                                            : "the path of a local copy."));
    }
    if (reply.status < 400) return;
    const char* no_folder = kind_ == Repository::Model ? ", and there is no such folder" : "";
    if (reply.status == 404) {
        const Problem missing{"", fmt::format("The hub has no {} (HTTP 404){}.", subject, no_folder),
                              "Check the spelling of the name and the revision."};
        const std::string code = reply.header("x-error-code");
        if (code == "RevisionNotFound" || code == "EntryNotFound") throw InputError({missing});
        throw HubUnreachable({missing});
    }
    throw HubUnreachable(
        "",
        fmt::format("The hub refused {} (HTTP {}): the {} is gated, private or does not exist{}.", subject,
                    reply.status, noun(), no_folder),
        is_env_true("HF_HUB_DISABLE_IMPLICIT_TOKEN")
            ? "Check the name. HF_HUB_DISABLE_IMPLICIT_TOKEN keeps your token from being sent."
        : token_.empty()
            ? fmt::format(
                  "Check the name. For a gated or private {}, ask for access on its page and set HF_TOKEN.",
                  noun())
            : "Check the name, and that your token (HF_TOKEN or the token file) is valid and has access.");
}

}  // namespace reins
