// Checks that data.exclude_rows names rows of this training data, and leaves some.
#include <fmt/format.h>

#include "base/counting.h"
#include "control/preflight/data_checks.h"
#include "control/runs/excluded_rows.h"

namespace reins {

void check_excluded_rows(Inspection& inspection, int64_t usable, int64_t excluded) {
    const char* key = "data.exclude_rows";
    const std::vector<int64_t>& listed = inspection.config.data.exclude_rows;
    Json& numbered_for = inspection.plan.config["data"]["exclude_rows_of"];
    if (listed.empty()) {
        numbered_for = nullptr;
        return;
    }
    const Json& train = inspection.plan.data.at("train");
    const auto file = train.at("file").get<std::string>();
    const auto rows = train.at("rows").get<int64_t>();
    const std::string fingerprint = rows_fingerprint(train);
    if (!numbered_for.is_null() && numbered_for != Json(fingerprint)) {
        return inspection.report(with_fix(
            {key,
             fmt::format(
                 "These row numbers were chosen for other data ({}), so they may hit other rows of {} "
                 "({}).",
                 numbered_for.get<std::string>(), file, fingerprint),
             "Restore that data, or empty this list. If the numbers are right for the new data, set "
             "data.exclude_rows_of to null."},
            {{key, Json::array()}, {"data.exclude_rows_of", nullptr}}));
    }
    if (listed.back() >= rows) {
        return inspection.report(
            {key, fmt::format("{} has {}, so there is no row {}.", file, counted(rows, "row"), listed.back()),
             fmt::format("Use numbers from 0 to {}, as in a sample's row.", rows - 1)});
    }
    if (usable > 0 && excluded == usable) {
        return inspection.report(
            {key, fmt::format("It leaves no row of {} to train on.", file), "Exclude fewer rows."});
    }
    numbered_for = fingerprint;
}

}  // namespace reins
