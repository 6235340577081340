#include "control/runs/excluded_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "schema/config/config.h"
#include "schema/config/config_file.h"

namespace reins {

std::string rows_fingerprint(const Json& train) {
    return fmt::format("{} rows, sha256 {:.16}", train.value("rows", int64_t{0}), train.value("sha256", ""));
}

std::string rows_fingerprint(const RunFolder& run) {
    const Json manifest = read_json_file(run.manifest());
    const Json* train = find_value(manifest, "data.train");
    return rows_fingerprint(train != nullptr ? *train : Json::object());
}

void record_renumbering(Json& data, const Json& before, int step) {
    const Json* earlier = find_value(before, "data.train");
    if (earlier == nullptr || !data.contains("train")) return;
    const bool is_same = rows_fingerprint(*earlier) == rows_fingerprint(data["train"]);
    const int since = is_same ? std::min(step, earlier->value("since_step", 0)) : step;
    if (since > 0) data["train"]["since_step"] = since;
}

void inherit_excluded_rows(Json& document, const Json& parent_config) {
    for (const char* key : {"data.exclude_rows", "data.exclude_rows_of"}) {
        if (const Json* value = find_value(parent_config, key)) set_value(document, key, *value);
    }
}

void add_excluded_rows(Json& document, const RunFolder& parent, const std::vector<int64_t>& rows) {
    if (rows.empty()) return;
    const ResolvedConfig resolved = resolve_config(document);
    for (const Problem& problem : resolved.problems) {
        if (problem.key == "data.exclude_rows") throw InputError({problem});
    }
    const std::vector<int64_t> listed = typed_config(resolved.document).data.exclude_rows;
    std::set<int64_t> all(rows.begin(), rows.end());
    all.insert(listed.begin(), listed.end());
    set_value(document, "data.exclude_rows", all);
    set_value(document, "data.exclude_rows_of", rows_fingerprint(parent));
}

}  // namespace reins
