// Prepares arbitrary text for a text view: escapes invisible characters, and sizes paragraphs for fast
// layout.
#pragma once

#include <QStringList>
#include <vector>

namespace reins::app {

struct DisplayText {
    // An escape such as "\x07" for an invisible character, or a line break inserted into a long paragraph.
    struct Placeholder {
        int start = 0;
        int length = 0;
        QString original;  // empty for a break
    };

    DisplayText() = default;
    explicit DisplayText(const QStringList& pieces);

    // The original text for a range of `text`.
    QString original(int from, int to) const;
    // Whether the original has a line break at this position of `text`.
    bool ends_line_at(int position) const;
    // The first placeholder that ends after the position.
    std::vector<Placeholder>::const_iterator placeholder_from(int position) const;

    QString text;
    std::vector<int> starts{0};  // offset of each piece in `text`, followed by the end offset
    std::vector<Placeholder> placeholders;
};

}  // namespace reins::app
