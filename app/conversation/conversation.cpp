#include "app/conversation/conversation.h"

#include <algorithm>

#include "app/widgets/formatting.h"
#include "schema/records/transcript.h"

namespace reins::app {
namespace {

QString start_of_text(const QString& text, qsizetype max_chars) {
    if (text.size() <= max_chars) return one_line(text);
    return one_line(text.left(text[max_chars].isLowSurrogate() ? max_chars - 1 : max_chars)) + "…";
}

ConversationCall to_conversation_call(const RecordedCall& recorded) {
    ConversationCall call{.name = qt(recorded.name)};
    for (const auto& [name, value] : recorded.arguments) call.arguments.emplace_back(qt(name), qt(value));
    if (recorded.result == nullptr) return call;
    call.result = qt(turn_content(*recorded.result));
    call.seconds = recorded.result->seconds;
    call.failure = qt(recorded.result->failure);
    call.truncated = recorded.result->truncated;
    return call;
}

}  // namespace

bool ConversationCall::is_short() const {
    constexpr qsizetype max_chars = 400;
    constexpr qsizetype max_line_breaks = 5;
    QString text = result.value_or("").left(max_chars + 1);
    for (const auto& argument : arguments) text += '\n' + argument.second.left(max_chars + 1);
    return text.size() <= max_chars && text.count(u'\n') <= max_line_breaks;
}

bool ConversationCall::contains(const QString& text) const {
    return result.value_or("").contains(text, Qt::CaseInsensitive) ||
           std::ranges::any_of(arguments, [&](const auto& argument) {
               return argument.second.contains(text, Qt::CaseInsensitive);
           });
}

QString ConversationCall::summary() const {
    constexpr qsizetype max_chars = 28;
    QStringList parts;
    for (const auto& [key, value] : arguments) parts << key + '=' + value.left(max_chars + 1);
    const QString given = start_of_text(parts.join(", "), max_chars);
    return result ? (given + " → " + start_of_text(*result, max_chars)).trimmed() : given;
}

int Conversation::call_count() const {
    int count = 0;
    for (const ConversationTurn& turn : turns) {
        for (const ConversationCall& call : turn.calls) count += call.name.isEmpty() ? 0 : 1;
    }
    return count;
}

int Conversation::sampled_tokens() const {
    int count = 0;
    for (const ConversationTurn& turn : turns) count += turn.end - turn.begin;
    return count;
}

bool Conversation::ended_early() const {
    return (!finish.isEmpty() && finish != "end" && finish != "stop") || !turns.back().failure.isEmpty();
}

QString Conversation::ending() const {
    if (finish == "max_turns") return "Ended at the limit on turns.";
    if (finish == "timeout") return "Ended by a timeout, so it has no reward.";
    if (finish == "crash") return "Ended by a crash of the environment, so it has no reward.";
    if (is_truncated) return "Truncated at the limit on tokens, which covers all turns and results.";
    if (finish == "length") return "Ended because the last results did not fit the limit on tokens.";
    if (!turns.back().failure.isEmpty()) return "Ended by a call that could not be parsed.";
    if (finish.isEmpty()) return {};
    return turns.back().calls.empty() ? "Ended by the policy's answer." : "Ended by the environment.";
}

TokenStats Conversation::policy_tokens(const TokenStats& all) const {
    if (all.size() == 0) return all;
    if (all.size() < turns.back().end || sampled_tokens() == 0)
        return {.missing_reason = "This sample's tokens do not match its turns."};
    TokenStats kept;
    for (const ConversationTurn& turn : turns) {
        const auto keep = [&](const std::vector<double>& from, std::vector<double>& to) {
            if (!from.empty()) to.insert(to.end(), from.begin() + turn.begin, from.begin() + turn.end);
        };
        kept.texts += all.texts.mid(turn.begin, turn.end - turn.begin);
        keep(all.reference_logprobs, kept.reference_logprobs);
        for (size_t i = 0; i < all.metrics.size(); ++i) keep(all.metrics.at(i), kept.metrics.at(i));
    }
    return kept;
}

SharedConversation to_conversation(const std::vector<Turn>& turns, const std::string& finish,
                                   const QString& cause) {
    Conversation conversation{
        .finish = qt(finish), .cause = cause, .is_truncated = is_truncated(finish, turns)};
    int64_t end = 0;
    for (const Exchange& exchange : exchanges_of(turns)) {
        // The spans must ascend, whatever the file says.
        const int64_t begin = std::clamp<int64_t>(exchange.policy->begin, end, INT32_MAX);
        end = std::clamp<int64_t>(exchange.policy->end, begin, INT32_MAX);
        conversation.turns.push_back({.reasoning = qt(turn_reasoning(*exchange.policy)),
                                      .content = qt(turn_content(*exchange.policy)),
                                      .begin = static_cast<int>(begin),
                                      .end = static_cast<int>(end),
                                      .failure = qt(exchange.policy->failure)});
        for (const RecordedCall& call : exchange.calls)
            conversation.turns.back().calls.push_back(to_conversation_call(call));
    }
    if (conversation.turns.empty()) return nullptr;
    return std::make_shared<const Conversation>(std::move(conversation));
}

QString format_call_seconds(double seconds) {
    return seconds < 0.001 ? "< 1 ms" : format_seconds(seconds);
}

QString format_failure(const QString& failure) {
    if (failure == "timeout") return "timed out";
    return failure == "crash" ? "crashed" : one_line(failure).replace('_', ' ');
}

}  // namespace reins::app
