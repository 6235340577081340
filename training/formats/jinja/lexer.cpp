#include "formats/jinja/lexer.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text/utf8.h"
#include "formats/jinja/error.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

bool is_name_start(char character) {
    return character == '_' || (character >= 'a' && character <= 'z') ||
           (character >= 'A' && character <= 'Z');
}

class Lexer {
public:
    // Jinja converts every line ending to \n, and drops a trailing one.
    explicit Lexer(std::string_view source) : source_(replaced(replaced(source, "\r\n", "\n"), "\r", "\n")) {
        if (source_.ends_with('\n')) source_.pop_back();
    }

    std::vector<Lexeme> read_all() {
        while (at_ < source_.size()) {
            read_text();
            if (at_ < source_.size()) read_tag();
        }
        add(Lexeme::Kind::End, "");
        return std::move(lexemes_);
    }

private:
    std::string_view rest() const { return std::string_view(source_).substr(at_); }
    char ahead(size_t count) const { return count < rest().size() ? rest()[count] : '\0'; }
    void add(Lexeme::Kind kind, std::string_view text) {
        lexemes_.push_back({kind, std::string(text), line_});
    }
    void skip_space() { advance(rest().size() - strip_left(rest()).size()); }

    std::string_view advance(size_t count) {
        const std::string_view consumed = rest().substr(0, count);
        line_ += static_cast<int>(std::ranges::count(consumed, '\n'));
        at_ += consumed.size();
        return consumed;
    }

    void read_text() {
        const auto opens_tag = [&](size_t at) {
            return ahead(at) == '{' && std::string_view("{%#").find(ahead(at + 1)) != std::string_view::npos;
        };
        size_t size = 0;
        while (size < rest().size() && !opens_tag(size)) ++size;
        std::string_view text = rest().substr(0, size);
        if (ahead(size + 2) == '-') {
            text = strip_right(text);
        } else if (opens_tag(size) && ahead(size + 1) != '{' && ahead(size + 2) != '+') {
            const size_t last_line = text.rfind('\n') + 1;
            const bool starts_line = last_line > 0 || at_ == 0 || source_[at_ - 1] == '\n';
            if (starts_line && strip_left(text.substr(last_line)).empty()) text = text.substr(0, last_line);
        }
        if (!text.empty()) add(Lexeme::Kind::Text, text);
        advance(size);
    }

    void read_tag() {
        const int first_line = line_;
        const std::string_view open = advance(2);
        const std::string close = open == "{{" ? "}}" : std::string{open[1], '}'};
        const bool comment = open == "{#";
        if (ahead(0) == '-' || ahead(0) == '+') advance(1);
        if (!comment) add(Lexeme::Kind::Symbol, open);
        braces_ = 0;
        while (true) {
            if (!comment) skip_space();
            if (rest().empty()) throw TemplateError(fmt::format("{} has no {}", open, close), first_line);
            const char control = ahead(0) == '-' || (ahead(0) == '+' && open != "{{") ? ahead(0) : '\0';
            const size_t control_size = control == '\0' ? 0 : 1;
            if (braces_ == 0 && rest().substr(control_size).starts_with(close)) {
                if (!comment) add(Lexeme::Kind::Symbol, close);
                advance(control_size + close.size());
                if (control == '-') skip_space();
                if (control == '\0' && open != "{{" && ahead(0) == '\n') advance(1);
                return;
            }
            if (comment) {
                advance(1);
            } else {
                read_word();
            }
        }
    }

    void read_word() {
        if (ahead(0) == '"' || ahead(0) == '\'') return read_string();
        if (is_digit(ahead(0))) return read_number();
        if (is_name_start(ahead(0))) {
            size_t size = 1;
            while (is_name_start(ahead(size)) || is_digit(ahead(size))) ++size;
            return add(Lexeme::Kind::Name, advance(size));
        }
        for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
            if (rest().starts_with(pair)) return add(Lexeme::Kind::Symbol, advance(2));
        }
        if (std::string_view("+-*/%~<>=()[]{}.,:|").find(ahead(0)) == std::string_view::npos) {
            throw TemplateError(fmt::format("the character {} is not allowed in a tag",
                                            characters(rest().substr(0, 4)).front()),
                                line_);
        }
        if (ahead(0) == '{') ++braces_;
        if (ahead(0) == '}' && braces_ > 0) --braces_;
        add(Lexeme::Kind::Symbol, advance(1));
    }

    void read_number() {
        const auto past_digits = [&](size_t at) {
            while (is_digit(ahead(at)) || (ahead(at) == '_' && is_digit(ahead(at + 1)))) ++at;
            return at;
        };
        const size_t integer_size = past_digits(0);
        size_t size = integer_size;
        if (source_[at_ - 1] != '.') {  // a.0.1 holds two indices
            if (ahead(size) == '.' && is_digit(ahead(size + 1))) size = past_digits(size + 1);
            const size_t exponent = size + (ahead(size + 1) == '-' || ahead(size + 1) == '+' ? 2 : 1);
            if ((ahead(size) == 'e' || ahead(size) == 'E') && is_digit(ahead(exponent)))
                size = past_digits(exponent);
        }
        add(size == integer_size ? Lexeme::Kind::Integer : Lexeme::Kind::Float,
            replaced(advance(size), "_", ""));
    }

    void read_string() {
        const int first_line = line_;
        const char quote = advance(1).front();
        std::string text;
        while (ahead(0) != quote) {
            if (rest().empty()) throw TemplateError("a string has no closing quote", first_line);
            const std::string_view next = advance(1);
            text += next == "\\" ? read_escape() : next;
        }
        advance(1);
        lexemes_.push_back({Lexeme::Kind::String, text, first_line});
    }

    // Reads what follows a backslash, by Python's rules.
    std::string read_escape() {
        const char letter = ahead(0);
        if (const size_t position = std::string_view("\\'\"abfnrtv\n").find(letter);
            position != std::string_view::npos) {
            advance(1);
            return std::string(std::string_view("\\'\"\a\b\f\n\r\t\v").substr(position, 1));
        }
        if (letter == 'N') throw unsupported("the escape \\N", line_);
        const bool octal = letter >= '0' && letter <= '7';
        const size_t width = octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
        if (width == 0) return "\\";
        const std::string_view digits = rest().substr(octal ? 0 : 1, width);
        uint32_t codepoint = 0;
        const size_t read =
            std::from_chars(digits.begin(), digits.end(), codepoint, octal ? 8 : 16).ptr - digits.begin();
        if ((!octal && read != width) || codepoint > 0x10FFFF || (codepoint >= 0xD800 && codepoint < 0xE000))
            throw TemplateError(fmt::format("the escape \\{} is not a valid character", letter), line_);
        advance(read + (octal ? 0 : 1));
        return to_utf8(std::u32string(1, codepoint));
    }

    std::string source_;
    size_t at_ = 0;
    int line_ = 1;
    int braces_ = 0;  // while a mapping is open, }} does not close the tag
    std::vector<Lexeme> lexemes_;
};

}  // namespace

Lexemes::Lexemes(std::string_view source) : all_(Lexer(source).read_all()) {}

const Lexeme& Lexemes::peek(size_t ahead) const {
    return all_[std::min(at_ + ahead, all_.size() - 1)];
}

const Lexeme& Lexemes::take() {
    const Lexeme& next = peek();
    ++at_;
    return next;
}

bool Lexemes::next_is(std::string_view word, size_t ahead) const {
    const Lexeme& next = peek(ahead);
    return (next.kind == Lexeme::Kind::Symbol || next.kind == Lexeme::Kind::Name) && next.text == word;
}

bool Lexemes::accept(std::string_view word) {
    if (!next_is(word)) return false;
    take();
    return true;
}

void Lexemes::expect(std::string_view word) {
    if (!accept(word)) fail(fmt::format("\"{}\"", word));
}

std::string Lexemes::take_name() {
    if (peek().kind != Lexeme::Kind::Name) fail("a name");
    return take().text;
}

void Lexemes::fail(const std::string& expected) const {
    const std::string found = peek().kind == Lexeme::Kind::End      ? "the end"
                              : peek().kind == Lexeme::Kind::String ? "a string"
                                                                    : '"' + peek().text + '"';
    throw TemplateError(fmt::format("expected {}, found {}", expected, found), peek().line);
}

}  // namespace reins::jinja
