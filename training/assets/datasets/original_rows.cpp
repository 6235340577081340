#include "assets/datasets/original_rows.h"

#include "assets/datasets/dataset.h"
#include "schema/config/config_file.h"
#include "schema/config/migration.h"

namespace reins {

void visit_original_rows(const RunFolder& run, const std::set<int64_t>& rows,
                         const std::function<void(const Json&)>& visit) {
    const Config config = typed_config(resolve_config(read_run_config(run)).document);
    const DataSource& source = config.data.train;
    const Json manifest = read_json_file(run.manifest());
    const Json* recorded = find_value(manifest, "data.train.sha256");
    with_setting_key("data.train", [&] {
        if (source.empty() || recorded == nullptr)
            throw InputError("", "The run does not record which data it read.",
                             "Export its samples instead.");
        if (*recorded != Json(sha256_of_data(source))) {
            throw InputError("",
                             source.name() + " has changed since the run read it, so its rows may differ.",
                             "Restore it, or export the prompts' samples instead.");
        }
        Dataset dataset(source, config.data);
        const char* text_column = config.algorithm.spec().is_offline() ? "text" : "prompt";
        int64_t number = 0;
        dataset.each([&](const Row& row) {
            if (rows.contains(number++))
                visit(dataset.has_columns() ? row.columns : Json::object({{text_column, row.prompt}}));
        });
    });
}

}  // namespace reins
