// Splits a template into plain text and the lexemes of its tags, with trim_blocks and lstrip_blocks applied.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reins::jinja {

struct Lexeme {
    // Symbols are operators, brackets and the tag delimiters {{ }} {% %}
    enum class Kind { Text, Symbol, Name, String, Integer, Float, End };

    Kind kind;
    std::string text;  // for a string, with its escapes resolved
    int line;
};

// The lexemes of a template, and a parser's position in them.
class Lexemes {
public:
    explicit Lexemes(std::string_view source);

    const Lexeme& peek(size_t ahead = 0) const;
    const Lexeme& take();
    // These match a symbol or a name, never a string.
    bool next_is(std::string_view word, size_t ahead = 0) const;
    bool accept(std::string_view word);
    void expect(std::string_view word);
    std::string take_name();
    [[noreturn]] void fail(const std::string& expected) const;

private:
    std::vector<Lexeme> all_;
    size_t at_ = 0;
};

}  // namespace reins::jinja
