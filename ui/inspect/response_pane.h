// A response below a title and a note.
#pragma once

#include <QWidget>

#include "ui/conversation/conversation_text.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

class ResponsePane : public QWidget {
public:
    explicit ResponsePane(const QString& name)
        : title(make_label({}, "strong")), note(make_label({}, "muted")), text(new ConversationText(name)) {
        title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
        QHBoxLayout* heading = make_row(nullptr, {0, 0, 2, 0});
        heading->addWidget(title, 1);
        heading->addWidget(note);
        QVBoxLayout* column = make_column(this, {}, 4);
        column->addLayout(heading);
        column->addWidget(text, 1);
    }

    // Shows `reason` instead of the text.
    void clear(const QString& reason) const {
        note->clear();
        text->set_response({});
        text->setPlaceholderText(reason);
    }

    void show_response(const QString& note_text, const QString& response, const app::TokenStats& tokens = {},
                       const app::SharedConversation& conversation = {}) const {
        note->setText(note_text);
        text->set_response(response, tokens, conversation);
        text->setPlaceholderText("The response is empty.");
    }

    QLabel* const title;
    QLabel* const note;
    ConversationText* const text;
};

}  // namespace reins::ui
