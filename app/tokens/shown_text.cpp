#include "app/tokens/shown_text.h"

#include <algorithm>

namespace reins::app {
namespace {

// A view lays out a whole paragraph to show any of it, and spends time on each paragraph that it is given.
constexpr qsizetype kLongParagraph = 2000;
constexpr qsizetype kLongestParagraph = 2400;
constexpr qsizetype kManyLines = 1000;
constexpr qsizetype kJoinedLines = 200;  // characters

// Joiners and direction marks stay, since scripts and emoji need them. Overrides would reorder the text.
bool needs_escape(char16_t c) {
    if (c < 0x7F) return c < 0x20 && c != '\n' && c != '\t';
    return c <= 0x9F || c == 0xAD || c == 0x200B || (c >= 0x2028 && c <= 0x202E) ||
           (c >= 0x2060 && c <= 0x2069) || (c >= 0xFDD0 && c <= 0xFDEF) || c == 0xFEFF ||
           (c >= 0xFFF9 && c <= 0xFFFC) || c >= 0xFFFE;
}

void append_escape(QString& text, char16_t c) {
    text += QLatin1String(c < 0x100 ? "\\x" : "\\u");
    for (int shift = c < 0x100 ? 4 : 12; shift >= 0; shift -= 4)
        text += QLatin1Char("0123456789abcdef"[(c >> shift) & 0xF]);
}

}  // namespace

ShownText::ShownText(const QStringList& pieces) {
    qsizetype lines = 0;
    for (const QString& piece : pieces) lines += piece.count(u'\n');
    const qsizetype shortest = lines > kManyLines ? kJoinedLines : 0;
    const auto end = [this] { return static_cast<int>(text.size()); };
    int paragraph = 0;
    for (const QString& piece : pieces) {
        for (const QChar c : piece) {
            const qsizetype length = end() - paragraph;
            if (length >= kLongParagraph && c != u'\n' && !c.isLowSurrogate() &&
                (length >= kLongestParagraph || text.back() == u' ')) {
                stand_ins.push_back({end(), 1, {}});
                text += u'\n';
                paragraph = end();
            }
            if (needs_escape(c.unicode())) {
                const int start = end();
                append_escape(text, c.unicode());
                stand_ins.push_back({start, end() - start, c});
            } else if (c != u'\n') {
                text += c;
            } else if (length < shortest) {
                text += QChar::LineSeparator;
            } else {
                text += c;
                paragraph = end();
            }
        }
        starts.push_back(end());
    }
}

std::vector<ShownText::StandIn>::const_iterator ShownText::stand_in_from(int position) const {
    return std::partition_point(stand_ins.begin(), stand_ins.end(), [position](const StandIn& each) {
        return each.start + each.length <= position;
    });
}

QString ShownText::original(int from, int to) const {
    QString result;
    const auto take_until = [&](int position) {
        if (position > from) result += text.mid(from, position - from).replace(QChar::LineSeparator, u'\n');
    };
    for (auto each = stand_in_from(from); each != stand_ins.end() && each->start < to; ++each) {
        take_until(each->start);
        result += each->original;
        from = each->start + each->length;
    }
    take_until(to);
    return result;
}

bool ShownText::ends_line_at(int position) const {
    if (position < 0 || position >= text.size()) return false;
    if (text[position] != u'\n') return text[position] == QChar::LineSeparator;
    const auto next = stand_in_from(position);
    return next == stand_ins.end() || next->start != position;
}

}  // namespace reins::app
