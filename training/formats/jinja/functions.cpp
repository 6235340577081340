// The functions that every template can call.
#include <fmt/format.h>

#include "formats/jinja/builtins.h"
#include "formats/jinja/printing.h"

namespace reins::jinja {
namespace {

Value range_function(const Arguments& args) {
    constexpr size_t max_length = 100'000;  // as in Jinja's sandbox
    const Values bounds = bind_arguments("range", {{"start"}, {"stop"}, {"step", 1}}, args);
    const bool from_zero = args.positional.size() == 1;
    const int64_t stop = bounds[from_zero ? 0 : 1].integer();
    const int64_t step = bounds[2].integer();
    if (step == 0) throw TemplateError("a range has a step of zero");
    Values numbers;
    for (int64_t number = from_zero ? 0 : bounds[0].integer(); step > 0 ? number < stop : number > stop;) {
        if (numbers.size() == max_length)
            throw TemplateError(fmt::format("a range is longer than {}", max_length));
        numbers.emplace_back(number);
        if (__builtin_add_overflow(number, step, &number)) break;
    }
    return Value(std::move(numbers), SequenceKind::View);
}

Value dict_function(const Arguments& args) {
    if (args.positional.size() > 1) throw TemplateError("dict and namespace accept only one mapping");
    Entries entries = args.positional.empty() ? Entries() : args[0].entries();
    for (const auto& [name, value] : args.named) set_entry(entries, name, value);
    return Value(std::move(entries));
}

Value namespace_function(const Arguments& args) {
    const Value mapping = dict_function(args);
    Variables attributes;
    for (const auto& [name, value] : mapping.entries()) attributes[name.text()] = value;
    return Value(std::move(attributes));
}

Value raise_function(const Arguments& args) {
    throw TemplateError(to_text(bind_arguments("raise_exception", {{"message"}}, args)[0]), 0,
                        TemplateError::Kind::Raised);
}

// Always in English, since Python ignores the user's locale too.
std::string formatted_time(const std::string& format, const std::tm& time) {
    static const locale_t c_locale = ::newlocale(LC_ALL_MASK, "C", nullptr);
    check_size(format.size(), 32);
    std::string text(format.size() * 32, '\0');
    text.resize(::strftime_l(text.data(), text.size(), format.c_str(), &time, c_locale));
    return text;
}

}  // namespace

Variables global_functions(const std::tm& now) {
    const auto strftime_now = [now](const Arguments& args) -> Value {
        return formatted_time(bind_arguments("strftime_now", {{"format"}}, args)[0].text(), now);
    };
    return {
        {"dict", Value(Function(dict_function))},
        {"namespace", Value(Function(namespace_function))},
        {"raise_exception", Value(Function(raise_function))},
        {"range", Value(Function(range_function))},
        {"strftime_now", Value(Function(strftime_now))},
    };
}

}  // namespace reins::jinja
