// A response. An episode appears as a conversation: the policy's turns, and calls that fold to one line.
#pragma once

#include "app/conversation/conversation_layout.h"
#include "ui/tokens/token_text.h"

namespace reins::ui {

class ConversationText : public TokenText {
    Q_OBJECT

public:
    explicit ConversationText(const QString& name);

    // Shows `response` if there is no conversation. Of an episode, stats() has only the policy's tokens.
    void set_response(const QString& response, const app::TokenStats& stats = {},
                      app::SharedConversation conversation = {});
    // Unfolds the calls that contain `text`, and scrolls to the first. Call it after color_by().
    void reveal(const QString& text);
    // In viewport coordinates. Empty if the call's heading is out of view.
    QRectF heading_of(int call) const;

protected:
    void show_text() override;
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    QRectF area_of(const std::vector<Line>& lines, int begin_piece, int end_piece) const;
    // Both are −1 for none.
    int call_at(int position) const;
    int heading_at(const QPointF& point) const;
    void apply_styles();
    void go_to_call(int call);
    void step_to_call(bool forwards);
    void toggle(int call);
    void set_all_unfolded(bool unfolded);
    void refold(int call);

    app::SharedConversation conversation_;
    std::vector<const app::ConversationCall*> calls_;
    std::vector<bool> unfolded_;
    app::ConversationLayout layout_;  // without its pieces
};

}  // namespace reins::ui
