#include "rewards/code/code_tests.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/json/json_limits.h"
#include "base/problem.h"
#include "rewards/captures.h"
#include "schema/config/text_template.h"

namespace reins {
namespace {

InputError unreadable_tests(const RewardConfig& reward, const std::string& message) {
    return {reward.key + ".tests_column", message,
            "Name a column with a list of asserts, a test script, or inputs and outputs. To skip some rows, "
            "use the reward's `when`."};
}

const Json& tests_value(const RewardConfig& reward, const Json& columns) {
    std::vector<std::string> names = {"test_list",      "tests",
                                      "test",           "test_cases",
                                      "input_output",   "verification_info",
                                      "official_tests", "reward_model.ground_truth"};
    if (const Json& chosen = reward.fields.at("tests_column"); !chosen.is_null())
        names = {chosen.get<std::string>()};
    for (const std::string& name : names) {
        if (const Json* value = find_column(columns, name); value != nullptr && !value->empty())
            return *value;
    }
    throw unreadable_tests(reward, fmt::format("The row has no tests in {}.", fmt::join(names, ", ")));
}

// A string, or a list of lines. Empty for anything else.
std::optional<std::string> joined_lines(const Json& value) {
    if (value.is_string()) return value.get<std::string>();
    if (!value.is_array()) return std::nullopt;
    std::string text;
    for (const Json& line : value) {
        if (line.is_structured()) return std::nullopt;
        text += (line.is_string() ? line.get<std::string>() : line.dump()) + "\n";
    }
    return text;
}

std::string text_field(const Json& object, const char* name) {
    return joined_lines(object.value(name, Json())).value_or("");
}

bool add_case(const Json& input, const Json& output, CodeTests& tests) {
    if (!tests.function.empty()) {
        tests.cases.push_back({{"input", input}, {"output", output}});
        return input.is_array() || input.is_string();
    }
    const std::optional<std::string> given = joined_lines(input);
    const std::optional<std::string> expected = joined_lines(output);
    if (given && expected) tests.cases.push_back({{"input", *given}, {"output", *expected}});
    return given && expected;
}

// A script, {"input", "output"}, or {"inputs", "outputs"}. False for anything else.
bool add_test(const Json& test, CodeTests& tests) {
    if (test.is_string()) {
        tests.scripts.push_back(test.get<std::string>());
        return tests.scripts.back().find('(') != std::string::npos;  // otherwise it calls nothing
    }
    if (!test.is_object()) return false;
    if (std::string name = text_field(test, "fn_name"); !name.empty()) tests.function = std::move(name);
    if (test.contains("input") && test.contains("output"))
        return add_case(test.at("input"), test.at("output"), tests);
    const Json inputs = test.value("inputs", Json());
    const Json outputs = test.value("outputs", Json());
    if (!inputs.is_array() || !outputs.is_array() || inputs.size() != outputs.size()) return false;
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (!add_case(inputs[i], outputs[i], tests)) return false;
    }
    return true;
}

// HumanEval's script only defines check(candidate).
void call_entry_point(const RewardConfig& reward, const RewardInput& input, CodeTests& tests) {
    static const Captures defines_check(R"((?m)^def check\()");
    static const Captures calls_check(R"((?m)^[ \t]*check\()");
    const std::string entry_point = text_field(input.columns, "entry_point");
    for (std::string& script : tests.scripts) {
        if (!defines_check.found_in(script) || calls_check.found_in(script)) continue;
        if (entry_point.empty()) {
            throw InputError(reward.key + ".tests_column",
                             "The row's test defines check(), but never calls it.",
                             "Add the column entry_point, with the name of the function to check.");
        }
        script += fmt::format("\ncheck({})\n", entry_point);
    }
    tests.function = entry_point;
    if (std::string prompt = plain_prompt(input);
        prompt.find("def " + entry_point + "(") != std::string::npos)
        tests.stub = std::move(prompt);
}

}  // namespace

CodeTests read_code_tests(const RewardConfig& reward, const RewardInput& input) {
    Json value = tests_value(reward, input.columns);
    if (value.is_string()) {
        if (Json parsed = json_or_discarded(value.get<std::string>()); parsed.is_structured())
            value = std::move(parsed);
    }
    if (value.is_object()) {
        if (const std::string language = text_field(value, "language");
            !language.empty() && !language.starts_with("python"))
            throw unreadable_tests(reward, fmt::format("The row's tests are for {}, not Python.", language));
        if (value.contains("test_cases")) value = Json(value.at("test_cases"));
    }
    CodeTests tests;
    const Json listed = value.is_array() ? value : Json::array({value});
    if (!std::all_of(listed.begin(), listed.end(), [&](const Json& test) { return add_test(test, tests); }) ||
        tests.scripts.empty() == tests.cases.empty()) {
        throw unreadable_tests(reward,
                               fmt::format("No tests can be read from {:.80}.",
                                           value.dump(-1, ' ', true, Json::error_handler_t::replace)));
    }
    if (tests.scripts.empty()) return tests;
    tests.setup =
        text_field(input.columns, "test_imports") + "\n" + text_field(input.columns, "test_setup_code");
    call_entry_point(reward, input, tests);
    return tests;
}

}  // namespace reins
