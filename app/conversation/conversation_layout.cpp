#include "app/conversation/conversation_layout.h"

#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

class ConversationWriter {
public:
    using Style = ConversationLayout::Style;

    void add(const QString& text, Style style) {
        layout.styled.push_back({next_piece(), style});
        layout.pieces << text;
    }

    void add_gap() { add(" \n", Style::Gap); }

    void add_turn(const ConversationTurn& turn, size_t number, const QStringList& tokens) {
        add(QString("Turn %1").arg(number), Style::Heading);
        if (turn.end > turn.begin) add("  " + counted(turn.end - turn.begin, "token"), Style::Note);
        if (!turn.failure.isEmpty()) add("  ✕ " + format_failure(turn.failure), Style::Failure);
        layout.pieces << "\n";
        if (tokens.isEmpty()) {
            if (!turn.reasoning.isEmpty()) {
                add("Reasoning: ", Style::Note);
                layout.pieces << turn.reasoning << "\n";
            }
            if (!turn.content.isEmpty()) layout.pieces << turn.content << "\n";
            return;
        }
        for (int i = turn.begin; i < turn.end; ++i) {
            const qsizetype token = std::ssize(layout.token_pieces);
            layout.token_pieces.push_back(next_piece());
            layout.pieces << tokens.at(token);
        }
        layout.pieces << "\n";
    }

    void add_call(const ConversationCall& call, bool is_unfolded) {
        ConversationLayout::Card card{.begin = next_piece(), .has_failed = !call.failure.isEmpty()};
        add(is_unfolded ? "▾ " : "▸ ", Style::Arrow);
        add(call.name.isEmpty() ? "Environment" : one_line(call.name), Style::Name);
        if (!call.result) add("  no result", Style::Note);
        if (call.seconds > 0) add("  " + format_call_seconds(call.seconds), Style::Note);
        if (card.has_failed) add("  ✕ " + format_failure(call.failure), Style::Failure);
        if (call.truncated) add("  truncated", Style::Warning);
        if (!is_unfolded) layout.pieces << "   " + call.summary();
        layout.pieces << "\n";
        card.body = next_piece();
        for (size_t i = 0; is_unfolded && i < call.arguments.size(); ++i) {
            const auto& [name, value] = call.arguments[i];
            add(one_line(name) + (value.contains(u'\n') ? ":\n" : ": "), Style::Note);
            add_text(value);
        }
        card.result = next_piece();
        if (is_unfolded && call.result) {
            add("→ ", Style::Arrow);
            if (call.result->isEmpty()) add("an empty result", Style::Note);
            add_text(*call.result);
        }
        card.end = next_piece();
        layout.cards.push_back(card);
    }

    void add_text(const QString& text) {
        constexpr qsizetype max_chars = 100'000;
        if (text.size() <= max_chars) {
            layout.pieces << (text.endsWith(u'\n') ? text : text + '\n');
            return;
        }
        layout.pieces << text.left(max_chars);
        add("… and " + counted(text.size() - max_chars, "more character") + ", which an export includes.\n",
            Style::Note);
    }

    ConversationLayout layout;

private:
    int next_piece() const { return static_cast<int>(layout.pieces.size()); }
};

}  // namespace

ConversationLayout lay_out_conversation(const Conversation& conversation, const QStringList& tokens,
                                        const std::vector<bool>& unfolded) {
    using Style = ConversationLayout::Style;
    ConversationWriter writer;
    for (size_t turn = 0; turn < conversation.turns.size(); ++turn) {
        writer.add_turn(conversation.turns[turn], turn + 1, tokens);
        writer.add_gap();
        for (const ConversationCall& call : conversation.turns[turn].calls) {
            writer.add_call(call, unfolded.at(writer.layout.cards.size()));
            writer.add_gap();
        }
    }
    writer.add(conversation.ending(), conversation.ended_early() ? Style::Warning : Style::Note);
    if (!conversation.cause.isEmpty()) {
        writer.layout.pieces << "\n";
        writer.add_text(conversation.cause);
    }
    return std::move(writer.layout);
}

}  // namespace reins::app
