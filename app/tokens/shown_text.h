// Any text in a form that a text view shows truly, and lays out a screenful at a time.
#pragma once

#include <QStringList>
#include <vector>

namespace reins::app {

struct ShownText {
    // An escape such as "\x07" for a character that cannot be seen, or a break added to a long paragraph.
    struct StandIn {
        int start = 0;
        int length = 0;
        QString original;  // empty for a break
    };

    ShownText() = default;
    explicit ShownText(const QStringList& pieces);

    // What a stretch of `text` stands for.
    QString original(int from, int to) const;
    // Whether one of the original's line breaks is there.
    bool ends_line_at(int position) const;
    // The first that ends after the position.
    std::vector<StandIn>::const_iterator stand_in_from(int position) const;

    QString text;
    std::vector<int> starts{0};  // of each piece in `text`, and then its end
    std::vector<StandIn> stand_ins;
};

}  // namespace reins::app
