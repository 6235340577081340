// The methods of Python's str and dict. Those that change a value are barred in transformers too.
#include <algorithm>

#include "formats/jinja/builtins.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

std::optional<std::string_view> text_or_none(const Value& value) {
    if (value.is(Type::None)) return std::nullopt;
    return value.text();
}

Value list_of_texts(const std::vector<std::string_view>& parts) {
    Values items;
    for (const std::string_view part : parts) items.emplace_back(std::string(part));
    return Value(std::move(items));
}

template <bool left, bool right>
Value strip_method(const Value& self, const Arguments& given) {
    std::string_view text = self.text();
    if (left) text = strip_left(text, text_or_none(given[0]));
    if (right) text = strip_right(text, text_or_none(given[0]));
    return std::string(text);
}

template <auto split>
Value split_method(const Value& self, const Arguments& given) {
    return list_of_texts(split(self.text(), text_or_none(given[0]), given[1].integer()));
}

Value splitlines_method(const Value& self, const Arguments& /*given*/) {
    return list_of_texts(split_lines(self.text()));
}

template <bool at_start>
Value has_affix(const Value& self, const Arguments& given) {
    const Values affixes = given[0].is(Shape::Tuple) ? given[0].items() : given.positional;
    return std::ranges::any_of(affixes, [&](const Value& affix) {
        return at_start ? self.text().starts_with(affix.text()) : self.text().ends_with(affix.text());
    });
}

template <bool at_start>
Value remove_affix(const Value& self, const Arguments& given) {
    const size_t size = given[0].text().size();
    if (!has_affix<at_start>(self, given).truth()) return self;
    return self.text().substr(at_start ? size : 0, self.text().size() - size);
}

template <bool first>
Value find_text(const Value& self, const Arguments& given) {
    const std::string_view text = self.text();
    const size_t place = first ? find_first(text, given[0].text()) : find_last(text, given[0].text());
    return place == std::string_view::npos ? int64_t{-1} : count_characters(text.substr(0, place));
}

Value count_method(const Value& self, const Arguments& given) {
    if (given[0].text().empty()) return self.length() + 1;
    return std::ssize(split_left(self.text(), given[0].text(), -1)) - 1;
}

Value replace_method(const Value& self, const Arguments& given) {
    return replaced(self.text(), given[0].text(), given[1].text(), given[2].integer());
}

Value join_method(const Value& self, const Arguments& given) {
    std::string text;
    bool first = true;
    for (const Value& item : given[0].elements()) {
        if (!std::exchange(first, false)) text += self.text();
        append_checked(text, item.text());
    }
    return text;
}

template <std::string (*change)(std::string_view)>
Value case_method(const Value& self, const Arguments& /*given*/) {
    return change(self.text());
}

Value title_method(const Value& self, const Arguments& /*given*/) {
    std::string result;
    std::string word;
    for (const std::string_view character : characters(self.text())) {
        word += character;
        if (!is_cased(character)) result += capitalized(std::exchange(word, ""));
    }
    return result + capitalized(word);
}

Value get_method(const Value& self, const Arguments& given) {
    const Value* found = self.find(given[0]);
    return found != nullptr ? *found : given[1];
}

template <bool keys, bool values>
Value view_method(const Value& self, const Arguments& /*given*/) {
    Values items;
    for (const auto& [key, item] : self.entries())
        items.push_back(keys && values ? Value(Values{key, item}, Shape::Tuple) : keys ? key : item);
    return Value(std::move(items), Shape::View);
}

}  // namespace

const Builtins& text_methods() {
    static const std::vector<Parameter> part = {{"part"}};
    static const std::vector<Parameter> among = {{"chars", None{}}};
    static const std::vector<Parameter> splitting = {{"sep", None{}}, {"maxsplit", -1}};
    static const Builtins table = {
        {"capitalize", {{}, case_method<capitalized>}},
        {"count", {part, count_method}},
        {"endswith", {part, has_affix<false>}},
        {"find", {part, find_text<true>}},
        {"join", {{{"iterable"}}, join_method}},
        {"lower", {{}, case_method<lower_case>}},
        {"lstrip", {among, strip_method<true, false>}},
        {"removeprefix", {part, remove_affix<true>}},
        {"removesuffix", {part, remove_affix<false>}},
        {"replace", {{{"old"}, {"new"}, {"count", -1}}, replace_method}},
        {"rfind", {part, find_text<false>}},
        {"rsplit", {splitting, split_method<split_right>}},
        {"rstrip", {among, strip_method<false, true>}},
        {"split", {splitting, split_method<split_left>}},
        {"splitlines", {{}, splitlines_method}},
        {"startswith", {part, has_affix<true>}},
        {"strip", {among, strip_method<true, true>}},
        {"title", {{}, title_method}},
        {"upper", {{}, case_method<upper_case>}},
    };
    return table;
}

const Builtins& mapping_methods() {
    static const Builtins table = {
        {"get", {{{"key"}, {"default", None{}}}, get_method}},
        {"items", {{}, view_method<true, true>}},
        {"keys", {{}, view_method<true, false>}},
        {"values", {{}, view_method<false, true>}},
    };
    return table;
}

}  // namespace reins::jinja
