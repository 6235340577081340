#include "app/tokens/display_text.h"

#include <algorithm>

namespace reins::app {
namespace {

// A view lays out a whole paragraph to show any of it, and also has a fixed cost per paragraph.
constexpr qsizetype kSoftParagraphLimit = 2000;
constexpr qsizetype kHardParagraphLimit = 2400;
constexpr qsizetype kManyLines = 1000;
constexpr qsizetype kMinJoinedChars = 200;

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

DisplayText::DisplayText(const QStringList& pieces) {
    qsizetype lines = 0;
    for (const QString& piece : pieces) lines += piece.count(u'\n');
    const qsizetype shortest = lines > kManyLines ? kMinJoinedChars : 0;
    const auto end = [this] { return static_cast<int>(text.size()); };
    int paragraph = 0;
    for (const QString& piece : pieces) {
        for (const QChar c : piece) {
            const qsizetype length = end() - paragraph;
            if (length >= kSoftParagraphLimit && c != u'\n' && !c.isLowSurrogate() &&
                (length >= kHardParagraphLimit || text.back() == u' ')) {
                placeholders.push_back({end(), 1, {}});
                text += u'\n';
                paragraph = end();
            }
            if (needs_escape(c.unicode())) {
                const int start = end();
                append_escape(text, c.unicode());
                placeholders.push_back({start, end() - start, c});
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

std::vector<DisplayText::Placeholder>::const_iterator DisplayText::placeholder_from(int position) const {
    return std::partition_point(
        placeholders.begin(), placeholders.end(),
        [position](const Placeholder& each) { return each.start + each.length <= position; });
}

QString DisplayText::original(int from, int to) const {
    QString result;
    const auto copy_until = [&](int position) {
        if (position > from) result += text.mid(from, position - from).replace(QChar::LineSeparator, u'\n');
    };
    for (auto each = placeholder_from(from); each != placeholders.end() && each->start < to; ++each) {
        copy_until(each->start);
        result += each->original;
        from = each->start + each->length;
    }
    copy_until(to);
    return result;
}

bool DisplayText::ends_line_at(int position) const {
    if (position < 0 || position >= text.size()) return false;
    if (text[position] != u'\n') return text[position] == QChar::LineSeparator;
    const auto next = placeholder_from(position);
    return next == placeholders.end() || next->start != position;
}

}  // namespace reins::app
