// An episode as the window shows it: the policy's turns, their calls and results, and how it ended.
#pragma once

#include <QString>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "app/tokens/token_stats.h"
#include "schema/records/turns.h"

namespace reins::app {

struct ConversationCall {
    QString name;  // empty for an agent's feedback
    std::vector<std::pair<QString, QString>> arguments;
    std::optional<QString> result;
    double seconds = 0;  // 0 if unknown
    QString failure;     // as recorded
    bool truncated = false;

    // Whether it is short enough to start unfolded.
    bool is_short() const;
    bool contains(const QString& text) const;
    // "a=2, b=3 → 5", shortened to one line.
    QString summary() const;
};

struct ConversationTurn {
    QString reasoning;
    QString content;  // without its calls
    int begin = 0;    // its tokens in the response
    int end = 0;
    QString failure;
    std::vector<ConversationCall> calls;
};

struct Conversation {
    std::vector<ConversationTurn> turns;
    QString finish;  // empty if it is unknown
    QString cause;   // of a timeout, a crash or a failure of the environment's reward
    bool is_truncated = false;

    int call_count() const;
    int sampled_tokens() const;
    // Whether a limit or a failure ended it, rather than the policy or its environment.
    bool ended_early() const;
    // A sentence on why it ended. Empty if that is unknown.
    QString ending() const;
    // Keeps only the tokens of the policy's turns, in order.
    TokenStats policy_tokens(const TokenStats& all) const;
};

using SharedConversation = std::shared_ptr<const Conversation>;

// Null for a single turn.
SharedConversation to_conversation(const std::vector<Turn>& turns, const std::string& finish,
                                   const QString& cause = {});

// "< 1 ms", "12 ms", "1.25 s"
QString format_call_seconds(double seconds);
// "unknown tool" for "unknown_tool", and so on.
QString format_failure(const QString& failure);

}  // namespace reins::app
