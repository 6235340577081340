#include "formats/tables/text_lines.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <cstring>

#include "base/text/utf8.h"
#include "formats/tables/row.h"
#include "formats/tables/size_limits.h"

namespace reins {
namespace {

constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kMaxPieceBytes = size_t{1} << 17;

// Describes a text up to its first invalid character.
struct TextScan {
    int64_t characters = 0;
    bool is_invalid = false;
    bool has_content = false;
};

TextScan scan_text(const std::string& text) {
    TextScan scan;
    const auto* at = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    for (const auto* end = at + text.size(); at < end; ++scan.characters) {
        if (*at < 0x80) {
            scan.has_content |= *at++ > ' ';
            continue;
        }
        utf8proc_int32_t character = 0;
        const auto length = utf8proc_iterate(at, end - at, &character);
        scan.is_invalid = length < 0;
        if (scan.is_invalid) break;
        scan.has_content = scan.has_content || utf8proc_category(character) != UTF8PROC_CATEGORY_ZS;
        at += length;
    }
    return scan;
}

}  // namespace

TextLines::TextLines(DataFile& file) : file_(file), bytes_(file.from_start(), file.name()) {
    bytes_.read(buffer_);
    if (const std::string& chosen = file.settings().file.encoding; chosen != "auto") {
        converter_.emplace(chosen);
        encoding_ = chosen;
    }
    // A byte order mark overrides the setting, which may apply to several files.
    if (std::string marked = encoding_from_bom(buffer_); !marked.empty()) {
        encoding_ = std::move(marked);
        converter_.reset();
        if (encoding_ != "UTF-8") converter_.emplace(encoding_);
    }
    if (!converter_) return;
    unconverted_.swap(buffer_);
    converter_->convert(unconverted_, false, buffer_);
}

TextLines::TextLines(DataFile& file, const Descriptor& from) : file_(file), bytes_(from, file.name()) {}

bool TextLines::fill() {
    if (has_ended_) return false;
    buffer_.erase(0, std::exchange(at_, 0));
    has_ended_ = !bytes_.read(converter_ ? unconverted_ : buffer_);
    if (converter_) converter_->convert(unconverted_, has_ended_, buffer_);
    return true;
}

bool TextLines::next_piece(TextLine& piece) {
    size_t length = 0;
    // Read one byte past a line break, since it may be the LF of a CRLF.
    do {
        length += std::strcspn(buffer_.c_str() + at_ + length, "\r\n");
    } while (at_ + length + 1 >= buffer_.size() && length <= kMaxPieceBytes && fill());
    if (at_ == buffer_.size()) return false;

    piece.number = number_;
    piece.ends_line = length <= kMaxPieceBytes;
    if (!piece.ends_line) {
        length = kMaxPieceBytes;
        while (length > kMaxPieceBytes - 3 && continues_character(buffer_[at_ + length])) --length;
    }
    std::string_view text(buffer_.data() + at_, length);
    at_ += length;
    if (piece.ends_line && at_ < buffer_.size()) {
        if (buffer_[at_] == 0) refuse_encoding("it holds a zero byte, so the file is binary or UTF-16");
        at_ += buffer_[at_] == '\r' && buffer_[at_ + 1] == '\n' ? 2 : 1;
    }
    // Concatenating files leaves byte order marks on later lines too.
    while (column_ == 1 && text.starts_with(kUtf8ByteOrderMark))
        text.remove_prefix(kUtf8ByteOrderMark.size());
    piece.text = text;
    check(piece);
    if (piece.ends_line) {
        ++number_;
        column_ = 1;
    }
    return true;
}

void TextLines::check(TextLine& piece) {
    const TextScan scan = scan_text(piece.text);
    column_ += scan.characters;
    if (scan.is_invalid) refuse_encoding(fmt::format("character {} is not valid {}", column_, encoding_));
    piece.is_blank = !scan.has_content;
}

void TextLines::refuse_encoding(const std::string& cause) const {
    refuse_line(file_.name(), number_, cause,
                "Save the file as UTF-8 text, or set data.encoding to its encoding, such as windows-1252.");
}

bool TextLines::next(TextLine& line) {
    if (!next_piece(line)) return false;
    for (TextLine piece; !line.ends_line && next_piece(piece);) {
        line.text += piece.text;
        line.is_blank = line.is_blank && piece.is_blank;
        line.ends_line = piece.ends_line;
        if (line.text.size() > kMaxRowBytes) {
            refuse_line(file_.name(), line.number,
                        fmt::format("it is longer than {} MiB", kMaxRowBytes >> 20),
                        "Put each row on a line of its own. For one JSON array, set data.format to json.");
        }
    }
    return true;
}

bool TextLines::next_non_blank(TextLine& line) {
    while (next(line)) {
        if (!line.is_blank) return true;
    }
    return false;
}

}  // namespace reins
