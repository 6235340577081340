// Lays a conversation out as the pieces of one text, so that its cost does not grow with what is folded.
#pragma once

#include <QStringList>
#include <vector>

#include "app/conversation/conversation.h"

namespace reins::app {

struct ConversationLayout {
    enum class Style { Heading, Name, Note, Warning, Failure, Arrow, Gap };

    struct StyledPiece {
        int piece = 0;
        Style style = Style::Note;
    };

    // A call, as ranges of pieces. Each range ends with a line break.
    struct Card {
        int begin = 0;
        int body = 0;    // where its heading ends
        int result = 0;  // where its arguments end
        int end = 0;
        bool has_failed = false;
    };

    QStringList pieces;
    std::vector<int> token_pieces;    // the piece of each of the policy's tokens
    std::vector<StyledPiece> styled;  // only Reins's own words and the tools' names
    std::vector<Card> cards;
};

// `tokens` are the texts of Conversation::policy_tokens(); if it is empty, a turn shows its content.
// `unfolded` has a value for each call, in order.
ConversationLayout lay_out_conversation(const Conversation& conversation, const QStringList& tokens,
                                        const std::vector<bool>& unfolded);

}  // namespace reins::app
