#include "formats/tables/json_rows.h"

#include <fmt/format.h>

#include <istream>

#include "formats/tables/json_builder.h"
#include "formats/tables/size_limits.h"
#include "formats/tables/text_lines.h"

namespace reins {
namespace {

// Python's json module writes NaN and Infinity, which JSON lacks. This replaces them with null, "inf" and
// "-inf", as for a Parquet file. The input may arrive in pieces.
class NonFiniteNumbers {
public:
    std::string replaced(std::string_view piece) {
        std::string text;
        for (const char letter : piece) {
            if (!is_in_string_ && word_.size() < 16 &&
                (letter == '-' || (letter >= 'A' && letter <= 'Z') || (letter >= 'a' && letter <= 'z'))) {
                word_ += letter;
                continue;
            }
            if (!word_.empty()) text += replacement_for(std::exchange(word_, {}));
            text += letter;
            if (letter == '"' && !is_escaped_) is_in_string_ = !is_in_string_;
            is_escaped_ = letter == '\\' && !is_escaped_;
        }
        return text;
    }

private:
    static std::string replacement_for(const std::string& word) {
        return word == "NaN"         ? "null"
               : word == "Infinity"  ? "\"inf\""
               : word == "-Infinity" ? "\"-inf\""
                                     : word;
    }

    std::string word_;
    bool is_in_string_ = false;
    bool is_escaped_ = false;
};

// Streams a file to the JSON parser. Keeps every line break, so that error positions match an editor's.
class JsonText : public std::streambuf {
public:
    struct TooLong : std::exception {};

    explicit JsonText(DataFile& file) : lines_(file) {}

    void start_item() { item_bytes_ = 0; }

private:
    int_type underflow() override {
        if (item_bytes_ > kMaxRowBytes) throw TooLong();
        const bool starts_line = piece_.ends_line;
        if (!lines_.next_piece(piece_)) return traits_type::eof();
        std::string& text = piece_.text;
        if (starts_line && piece_.ends_line && piece_.is_blank) text.clear();
        if (piece_.ends_line || text.empty()) text += piece_.ends_line ? '\n' : ' ';
        text = numbers_.replaced(text);
        if (text.empty()) return underflow();
        item_bytes_ += text.size();
        setg(text.data(), text.data(), text.data() + text.size());
        return traits_type::to_int_type(text.front());
    }

    TextLines lines_;
    TextLine piece_;
    NonFiniteNumbers numbers_;
    size_t item_bytes_ = 0;
};

void read_items(DataFile& file, const RowVisitor& visit) {
    JsonText text(file);
    std::istream stream(&text);
    int64_t items = 0;
    const auto next_row = [&] { return Row{.line = items + 1, .line_unit = RowUnit::Item}; };
    const auto refuse = [&](const std::string& message, const std::string& fix) {
        refuse_row(file.name(), next_row(), {"", message, fix});
    };
    JsonBuilder builder([&](Json& item) {
        Row row = next_row();
        if (item.is_object()) {
            row.columns = std::move(item);
        } else {
            row.error = {"", fmt::format("it is a JSON {}, not an object.", item.type_name()),
                         R"(Write each item as an object, such as {"prompt": "Once upon"}.)"};
        }
        visit(row);
        ++items;
        text.start_item();
    });
    try {
        if (Json::sax_parse(stream, &builder)) return;
    } catch (const JsonText::TooLong&) {
        refuse(fmt::format("it is longer than {} MiB.", kMaxRowBytes >> 20), "Shorten it, or remove it.");
    }
    if (!builder.limit_error().empty()) refuse(builder.limit_error(), builder.fix());
    refuse(fmt::format("it is not valid JSON ({}).", builder.syntax_error()),
           "Fix the file there: it must be one list of objects.");
}

bool starts_with_array(DataFile& file) {
    TextLines lines(file);
    for (TextLine piece; lines.next_piece(piece);) {
        if (!piece.is_blank) return piece.text[piece.text.find_first_not_of(" \t")] == '[';
    }
    return false;
}

bool is_one_object_on_many_lines(DataFile& file) {
    if (TextLine first; !TextLines(file).next_non_blank(first) || Json::accept(first.text)) return false;
    JsonText text(file);
    std::istream stream(&text);
    try {
        return Json::accept(stream);
    } catch (const JsonText::TooLong&) {
        return true;
    }
}

}  // namespace

void parse_json_row(const std::string& text, Row& row) {
    JsonBuilder builder;
    const bool is_json = Json::sax_parse(text, &builder);
    if (is_json && builder.result().is_object()) {
        row.columns = std::move(builder.result());
        return;
    }
    if (!builder.limit_error().empty()) {
        row.error = {"", builder.limit_error(), builder.fix()};
        return;
    }
    if (const std::string line = text + '\n', plain = NonFiniteNumbers().replaced(line); plain != line)
        return parse_json_row(plain.substr(0, plain.size() - 1), row);
    // The parser sees only this line, so its line number is dropped.
    std::string cause = builder.syntax_error();
    if (const size_t column = cause.find("column "); column != std::string::npos)
        cause.replace(0, column, "at ");
    row.error = {"",
                 is_json ? fmt::format("it is a JSON {}, not an object.", builder.result().type_name())
                         : fmt::format("it is not valid JSON ({}).", cause),
                 text.starts_with('[')
                     ? "If the file is one list of objects, set data.format to json."
                     : R"(Write one complete JSON object on each line, such as {"prompt": "Once upon"}.)"};
}

RowScanner open_json_lines(DataFile& file) {
    return [&file](const RowVisitor& visit) {
        TextLines lines(file);
        for (TextLine line; lines.next_non_blank(line);) {
            Row row{.line = line.number};
            parse_json_row(line.text, row);
            visit(row);
        }
    };
}

RowScanner open_json(DataFile& file) {
    if (starts_with_array(file)) return [&file](const RowVisitor& visit) { read_items(file, visit); };
    if (is_one_object_on_many_lines(file)) {
        throw InputError("", file.name().string() + " holds one JSON object, not a list of rows.",
                         R"(Save only the rows, as in [{"prompt": "Once upon"}, ...].)");
    }
    return open_json_lines(file);
}

}  // namespace reins
