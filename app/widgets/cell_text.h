// The pieces of text that all tables share.
#pragma once

#include <QString>

namespace reins::app {

// Follows the title of the column that a table is sorted by.
inline QString sort_arrow(bool descending) {
    return descending ? " ↓" : " ↑";
}

// Shows the start of `text` literally, since Qt guesses whether a tool tip is rich text.
inline QString cell_tooltip(const QString& text) {
    constexpr qsizetype max_characters = 2000;
    if (text.isEmpty()) return {};
    return "<p style='white-space: pre-wrap'>" + text.left(max_characters).toHtmlEscaped() + "</p>";
}

}  // namespace reins::app
