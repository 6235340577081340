#include "rewards/answer_column.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/problem.h"
#include "schema/config/text_template.h"

namespace reins {

const Json& required_answer(const RewardConfig& reward, const Json& columns) {
    if (const Json* answer = find_answer(reward, columns)) return *answer;
    std::vector<std::string> names;
    for (const auto& column : columns.items()) {
        if (!column.value().is_null()) names.push_back(column.key());
    }
    const Json& chosen = reward.fields.at("answer_column");
    throw InputError(reward.key + ".answer_column",
                     chosen.is_null() ? "The row has no answer, solution, label or ground_truth."
                                      : fmt::format("The row has no value in the column {}.", chosen.dump()),
                     names.empty() ? "Use data that has a column with the correct answer."
                                   : fmt::format("Name the column with the correct answer; this row has {}.",
                                                 fmt::join(names, ", ")));
}

Json optional_answer(const RewardConfig& reward, const Json& columns) {
    const Json& chosen = reward.fields.at("answer_column");
    if (!chosen.is_null() && find_column(columns, chosen.get<std::string>()) == nullptr)
        return required_answer(reward, columns);
    const Json* answer = find_answer(reward, columns);
    return answer != nullptr ? *answer : Json();
}

}  // namespace reins
