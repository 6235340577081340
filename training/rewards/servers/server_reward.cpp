#include "rewards/servers/server_reward.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.h"
#include "base/text/utf8.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

constexpr std::chrono::milliseconds kFirstBackOff(500);
constexpr std::chrono::milliseconds kMaxBackOff(30'000);
constexpr std::chrono::seconds kMaxRetryAfter(120);
constexpr std::chrono::milliseconds kTickEvery(200);
// Fewer consecutive failures may be caused by one group's samples.
constexpr size_t kMinOutageFailures = 16;
constexpr int kMaxReplyDepth = 64;

// The delay before the retry with this index, from 0.
std::chrono::milliseconds back_off(int retry) {
    return std::min(kFirstBackOff * (1 << retry), kMaxBackOff);
}

std::string reply_excerpt(const std::string& body) {
    constexpr size_t kLength = 300;
    std::string text = repair_utf8(std::string_view(body).substr(0, kLength));
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < ' '; }, ' ');
    return body.size() > kLength ? text + "…" : text;
}

std::string failure_of(const PostReply& reply) {
    if (reply.transport_error != PostReply::TransportError::None) return reply.cause;
    return fmt::format("the server answered {}{}", reply.status,
                       reply.body.empty() ? "" : " (" + reply_excerpt(reply.body) + ")");
}

const char* fix_for_status(long status) {
    if (status == 401 || status == 403)
        return "Set token_variable to the name of a variable that holds a valid token.";
    if (status / 100 == 3) return "Redirects are not followed: use the address that it redirects to.";
    return "Check the address, the protocol or model, and the server's log.";
}

// Python servers write NaN and Infinity, which are not JSON. They are read as null.
Json parse_reply(std::string_view body) {
    std::string text;
    bool is_quoted = false;
    int depth = 0;
    while (!body.empty()) {
        for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
            if (is_quoted || !body.starts_with(word)) continue;
            text += "null";
            body.remove_prefix(word.size());
        }
        const std::string_view next = body.substr(0, body.starts_with('\\') ? 2 : 1);
        if (next == "\"") is_quoted = !is_quoted;
        if (!is_quoted) depth += next == "[" || next == "{" ? 1 : next == "]" || next == "}" ? -1 : 0;
        if (depth > kMaxReplyDepth) throw MalformedReply("is nested too deeply");
        text += next;
        body.remove_prefix(next.size());
    }
    Json reply = Json::parse(text, nullptr, false);
    if (!reply.is_object()) throw MalformedReply("is not a JSON object");
    return reply;
}

}  // namespace

ServerReward::ServerReward(RewardConfig config, const RewardContext& context, const Endpoint& endpoint,
                           size_t batch, const std::vector<std::string>& reserved_fields)
    : config_(std::move(config)),
      address_(endpoint.base + endpoint.path),
      batch_(batch),
      concurrency_(std::max(
          1,
          (config_.fields.at("concurrency").get<int>() + context.ranks - 1 - context.rank) / context.ranks)),
      retries_(config_.fields.at("retries")),
      pool_(endpoint, std::chrono::duration<double>(config_.fields.at("timeout_seconds").get<double>())) {
    for (const std::string& field : reserved_fields) {
        if (config_.fields.at("arguments").contains(field))
            throw InputError(config_.key + ".arguments", field + " is set by Reins.", "Remove it.");
    }
    if (const Json& rate = config_.fields.at("requests_per_minute"); !rate.is_null()) {
        const std::chrono::duration<double> turn(std::min(60 / rate.get<double>(), 1e6));
        interval_ = std::chrono::ceil<Clock::duration>(turn * context.ranks);
        offset_ = std::chrono::ceil<Clock::duration>(turn * context.rank);
    }
}

void ServerReward::Round::fail(const Request& request, const std::string& why) {
    std::fill_n(&scores.at(request.first), request.count, Score::failed(why));
}

std::vector<Score> ServerReward::score(std::span<const RewardInput> inputs) {
    pool_.cancel_all();  // requests left over from an exception
    next_start_ = std::max(next_start_, Clock::now() + offset_);
    Round round{.inputs = inputs, .scores = std::vector<Score>(inputs.size())};
    for (size_t first = 0; first < inputs.size(); first += batch_)
        round.waiting.push_back({first, std::min(batch_, inputs.size() - first)});
    while (!round.waiting.empty() || !round.sent.empty()) {
        throw_if_interrupted();
        const auto max_wait = std::chrono::ceil<std::chrono::milliseconds>(send_due_requests(round));
        for (const PostReply& reply : pool_.collect(std::min(max_wait, kInterruptEvery))) {
            heartbeat::tick();
            handle_reply(round, reply);
        }
    }
    return std::move(round.scores);
}

ServerReward::Clock::duration ServerReward::send_due_requests(Round& round) {
    while (!round.waiting.empty() && pool_.running() < concurrency_) {
        const auto now = Clock::now();
        const auto next = std::ranges::min_element(round.waiting, {}, &Request::not_before);
        if (const auto due = std::max(next->not_before, next_start_); due > now) {
            heartbeat::tick();  // a deliberate wait is not a stall
            return std::min<Clock::duration>(due - now, kTickEvery);
        }
        Json body = request_for(round.inputs.subspan(next->first, next->count));
        for (const auto& [field, value] : config_.fields.at("arguments").items()) {
            body[field] = value;
            if (value.is_null()) body.erase(field);
        }
        pool_.start(next->first, to_line(body));
        round.sent[next->first] = *next;
        round.waiting.erase(next);
        next_start_ = now + interval_;
    }
    return kTickEvery;
}

void ServerReward::handle_reply(Round& round, const PostReply& reply) {
    const Request request = round.sent.extract(reply.id).mapped();
    const long status = reply.status;
    if (reply.transport_error == PostReply::TransportError::Timeout ||
        reply.transport_error == PostReply::TransportError::Connection || status == 408 || status == 429 ||
        status >= 500)
        return handle_failure(round, request, reply);
    round.consecutive_failures = 0;
    if (status / 100 == 2) return handle_scores(round, request, reply.body);
    if (status != 400 && status != 413 && status != 422)
        throw RewardBroken(fmt::format("At {}, {}. {}", address_, failure_of(reply), fix_for_status(status)));
    if (request.count == 1) return round.fail(request, failure_of(reply));
    // The batch may be too large, or hold one sample that the server refuses.
    const size_t half = request.count / 2;
    round.waiting.push_back({request.first, half, request.failures});
    round.waiting.push_back({request.first + half, request.count - half, request.failures});
}

void ServerReward::handle_scores(Round& round, const Request& request, const std::string& body) {
    const auto broken = [&](const std::string& reason) {
        return RewardBroken(fmt::format("The reply of {} {}: {}\nCheck the address and the protocol.",
                                        address_, reason, reply_excerpt(body)));
    };
    try {
        std::ranges::move(parse_scores(parse_reply(body), round.inputs.subspan(request.first, request.count)),
                          &round.scores.at(request.first));
    } catch (const MalformedReply& reason) {
        throw broken(reason.what());
    } catch (const Json::exception& error) {
        throw broken(fmt::format("has an unexpected format ({})", parse_failure(error)));
    }
}

void ServerReward::handle_failure(Round& round, Request request, const PostReply& reply) {
    const auto now = Clock::now();
    if (round.consecutive_failures++ == 0) round.failing_since = now;
    // A pause that the server requests applies to every request.
    if (reply.status == 429 || reply.retry_after.count() > 0) {
        const int waves = static_cast<int>((round.consecutive_failures - 1) / concurrency_);
        const auto pause = reply.retry_after.count() > 0
                               ? std::min(reply.retry_after, kMaxRetryAfter)
                               : back_off(std::min(waves, std::max(retries_ - 1, 0)));
        next_start_ = std::max(next_start_, now + pause);
    }
    if (request.failures == retries_) {
        round.fail(request, retries_ == 0
                                ? failure_of(reply)
                                : fmt::format("{} on the last of {} tries", failure_of(reply), retries_ + 1));
        for (Score& score : std::span(round.scores).subspan(request.first, request.count))
            score.server_unreachable = reply.transport_error == PostReply::TransportError::Connection;
    } else {
        request.not_before = now + back_off(request.failures++);
        // One sample may be the slow one, or may crash the server's handler. Sent separately, only that
        // sample fails.
        const bool splits_batch = reply.transport_error == PostReply::TransportError::Timeout ||
                                  (reply.status == 500 && request.failures == retries_);
        const size_t size = splits_batch ? 1 : request.count;
        for (size_t at = 0; at < request.count; at += size)
            round.waiting.push_back({request.first + at, size, request.failures, request.not_before});
    }
    if (!seems_down(round)) return;
    const std::string why = fmt::format("{} requests in a row had failed, the last because {}",
                                        round.consecutive_failures, failure_of(reply));
    for (const Request& unsent : std::exchange(round.waiting, {})) round.fail(unsent, why);
}

// Whether the server has failed as often and for as long as a full set of requests with all their retries
// would.
bool ServerReward::seems_down(const Round& round) const {
    Clock::duration back_offs{0};
    for (int retry = 0; retry < retries_; ++retry) back_offs += back_off(retry);
    return round.consecutive_failures >= std::max(kMinOutageFailures, (retries_ + 1) * concurrency_) &&
           Clock::now() - round.failing_since >= back_offs;
}

}  // namespace reins
