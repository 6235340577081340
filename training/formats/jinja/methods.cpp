// The methods of Python's str and dict. Mutating methods are omitted; transformers forbids them too.
#include <algorithm>

#include "formats/jinja/builtins.h"
#include "formats/jinja/strings.h"

namespace reins::jinja {
namespace {

std::optional<std::string_view> text_or_none(const Value& value) {
    if (value.is(Type::None)) return std::nullopt;
    return value.text();
}

Value list_of_strings(const std::vector<std::string_view>& parts) {
    Values items;
    for (const std::string_view part : parts) items.emplace_back(std::string(part));
    return Value(std::move(items));
}

template <bool left, bool right>
Value strip_method(const Value& self, const Arguments& args) {
    std::string_view text = self.text();
    if (left) text = strip_left(text, text_or_none(args[0]));
    if (right) text = strip_right(text, text_or_none(args[0]));
    return std::string(text);
}

template <auto split>
Value split_method(const Value& self, const Arguments& args) {
    return list_of_strings(split(self.text(), text_or_none(args[0]), args[1].integer()));
}

Value splitlines_method(const Value& self, const Arguments& /*args*/) {
    return list_of_strings(split_lines(self.text()));
}

template <bool at_start>
Value has_affix(const Value& self, const Arguments& args) {
    const Values affixes = args[0].is(SequenceKind::Tuple) ? args[0].items() : args.positional;
    return std::ranges::any_of(affixes, [&](const Value& affix) {
        return at_start ? self.text().starts_with(affix.text()) : self.text().ends_with(affix.text());
    });
}

template <bool at_start>
Value remove_affix(const Value& self, const Arguments& args) {
    const size_t size = args[0].text().size();
    if (!has_affix<at_start>(self, args).truthy()) return self;
    return self.text().substr(at_start ? size : 0, self.text().size() - size);
}

template <bool first>
Value find_text(const Value& self, const Arguments& args) {
    const std::string_view text = self.text();
    const size_t position = first ? find_first(text, args[0].text()) : find_last(text, args[0].text());
    return position == std::string_view::npos ? int64_t{-1} : count_characters(text.substr(0, position));
}

Value count_method(const Value& self, const Arguments& args) {
    if (args[0].text().empty()) return self.length() + 1;
    return std::ssize(split_left(self.text(), args[0].text(), -1)) - 1;
}

Value replace_method(const Value& self, const Arguments& args) {
    return replaced(self.text(), args[0].text(), args[1].text(), args[2].integer());
}

Value join_method(const Value& self, const Arguments& args) {
    std::string text;
    bool first = true;
    for (const Value& item : args[0].elements()) {
        if (!std::exchange(first, false)) text += self.text();
        append_checked(text, item.text());
    }
    return text;
}

template <std::string (*change)(std::string_view)>
Value case_method(const Value& self, const Arguments& /*args*/) {
    return change(self.text());
}

Value title_method(const Value& self, const Arguments& /*args*/) {
    std::string result;
    std::string word;
    for (const std::string_view character : characters(self.text())) {
        word += character;
        if (!is_cased(character)) result += capitalized(std::exchange(word, ""));
    }
    return result + capitalized(word);
}

Value get_method(const Value& self, const Arguments& args) {
    const Value* found = self.find(args[0]);
    return found != nullptr ? *found : args[1];
}

template <bool keys, bool values>
Value view_method(const Value& self, const Arguments& /*args*/) {
    Values items;
    for (const auto& [key, item] : self.entries())
        items.push_back(keys && values ? Value(Values{key, item}, SequenceKind::Tuple) : keys ? key : item);
    return Value(std::move(items), SequenceKind::View);
}

}  // namespace

const Builtins& string_methods() {
    static const std::vector<Parameter> part = {{"part"}};
    static const std::vector<Parameter> chars = {{"chars", None{}}};
    static const std::vector<Parameter> splitting = {{"sep", None{}}, {"maxsplit", -1}};
    static const Builtins table = {
        {"capitalize", {{}, case_method<capitalized>}},
        {"count", {part, count_method}},
        {"endswith", {part, has_affix<false>}},
        {"find", {part, find_text<true>}},
        {"join", {{{"iterable"}}, join_method}},
        {"lower", {{}, case_method<lower_case>}},
        {"lstrip", {chars, strip_method<true, false>}},
        {"removeprefix", {part, remove_affix<true>}},
        {"removesuffix", {part, remove_affix<false>}},
        {"replace", {{{"old"}, {"new"}, {"count", -1}}, replace_method}},
        {"rfind", {part, find_text<false>}},
        {"rsplit", {splitting, split_method<split_right>}},
        {"rstrip", {chars, strip_method<false, true>}},
        {"split", {splitting, split_method<split_left>}},
        {"splitlines", {{}, splitlines_method}},
        {"startswith", {part, has_affix<true>}},
        {"strip", {chars, strip_method<true, true>}},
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
