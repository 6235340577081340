// Cuts a template into plain text and the words of its tags, with trim_blocks and lstrip_blocks applied.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reins::jinja {

struct Lexeme {
    // Signs include the marks that open and close tags: {{ }} {% %}
    enum class Kind { Text, Sign, Name, String, Integer, Float, End };

    Kind kind;
    std::string text;  // for a string, with its escapes resolved
    int line;
};

// The lexemes of a template, and a parser's place in them.
class Lexemes {
public:
    explicit Lexemes(std::string_view source);

    const Lexeme& peek(size_t ahead = 0) const;
    const Lexeme& take();
    // These match a sign or a name, never a string.
    bool sees(std::string_view word, size_t ahead = 0) const;
    bool accept(std::string_view word);
    void expect(std::string_view word);
    std::string take_name();
    [[noreturn]] void fail(const std::string& wanted) const;

private:
    std::vector<Lexeme> all_;
    size_t at_ = 0;
};

}  // namespace reins::jinja
