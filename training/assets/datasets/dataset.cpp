#include "assets/datasets/dataset.h"

#include <fmt/format.h>

#include <algorithm>

#include "assets/hub/dataset_splits.h"
#include "base/json/json_limits.h"
#include "formats/checksum.h"
#include "formats/tables/field_names.h"
#include "formats/tables/row_fields.h"
#include "formats/tables/size_limits.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// Shards stay open because a pipe can be opened only once and opening a table reads all of it. The limit
// saves file descriptors.
constexpr size_t kMaxOpenShards = 64;

void lower_case_names(Json& columns) {
    Json lowered = Json::object();
    for (auto& [name, value] : columns.get_ref<Json::object_t&>())
        lowered[lower_case(name)] = std::move(value);
    columns = std::move(lowered);
}

void flatten_instance(Json& columns) {
    const char* fix =
        R"(Put each instance in its own row, as in "instances": [{"input": "", "output": "Yes"}].)";
    const Json instances = required_field(columns, "instances", fix);
    if (!instances.is_array() || instances.size() != 1 || !instances[0].is_object())
        throw InputError("", R"(the field "instances" is not a list of exactly one object.)", fix);
    columns.erase("instances");
    for (const auto& [name, value] : instances[0].items()) {
        if (!columns.emplace(name, Json(value)).second)
            throw InputError("", fmt::format("the field \"{}\" is in its instance too.", name),
                             "Keep one of them.");
    }
}

// Some datasets store each chat as JSON text.
void decode_chats(Json& columns) {
    for (const char* name : {"messages", "conversations", "prompt", "completion", "chosen", "rejected"}) {
        const auto field = columns.find(name);
        if (field == columns.end() || !field->is_string() ||
            !field->get_ref<const std::string&>().starts_with('['))
            continue;
        if (Json chat = json_or_discarded(field->get_ref<const std::string&>());
            is_chat(chat) && (chat[0].contains("content") || chat[0].contains("value")))
            *field = std::move(chat);
    }
}

// A rank on another node may have to download a shard, which must not count as a stall.
bool keep_alive(const std::string& /*file*/, int64_t /*done*/, int64_t /*total*/) {
    heartbeat::tick();
    return true;
}

void add_row_error(std::vector<Problem>& errors, Problem fault) {
    // An error in a setting would repeat for every row.
    const bool is_last = !fault.key.empty() || errors.size() + 1 == kMaxRowErrors;
    errors.push_back(std::move(fault));
    if (errors.size() == kMaxRowErrors) errors.back().fix += " Later rows were not read.";
    if (is_last) throw InputError(errors);
}

}  // namespace

std::vector<Shard> shards_of(const DataSource& source) {
    std::vector<Shard> shards;
    for (const std::string& part : source.parts)
        std::ranges::move(find_dataset_files(part, source.is_eval, keep_alive).shards,
                          std::back_inserter(shards));
    return shards;
}

std::string sha256_of_data(const DataSource& source) {
    std::vector<std::string> hashes;
    for (const Shard& shard : shards_of(source)) hashes.push_back(sha256_of_file(shard.path));
    return hashes.size() == 1 ? hashes.front() : sha256_of_text(fmt::format("{}", fmt::join(hashes, "\n")));
}

Dataset::Dataset(const DataSource& source, DataConfig settings)
    : name_(source.name()), settings_(std::move(settings)), blank_rows_(source.blank_rows) {
    if (blank_rows_ > 0) return;
    std::vector<std::string> names;
    for (const std::string& part : source.parts) {
        DatasetFiles found = find_dataset_files(part, source.is_eval, keep_alive);
        std::ranges::move(found.shards, std::back_inserter(shards_));
        if (found.unassigned.empty()) continue;
        note({"",
              fmt::format("{} also contains {}, whose name matches no split, so it is not read.", part,
                          found.unassigned.front()),
              "To read it, use a pattern or a list of files."});
    }
    has_columns_ = !is_plain_text(shards_.at(0).name, settings_);
    for (const Shard& shard : shards_) {
        names.push_back(shard.name);
        if (is_plain_text(shard.name, settings_) != has_columns_) continue;
        throw InputError("",
                         fmt::format("One of {} and {} is plain text, and the other has columns.",
                                     shards_.front().name, shard.name),
                         "Use files of one kind.");
    }
    if (const std::string gap = missing_shards(names); !gap.empty())
        note({"", gap, "To read all of them, use that pattern with *, or name the dataset and its split."});
}

void Dataset::note(Problem note) {
    note.level = Problem::Level::Warning;
    if (notes_.size() < kMaxRowErrors && std::ranges::count(notes_, note.message, &Problem::message) == 0)
        notes_.push_back(std::move(note));
}

void Dataset::scan(const std::function<void(Row&, const std::string&)>& visit) {
    for (int line = 1; line <= blank_rows_; ++line) {
        Row row{.line = line, .line_unit = RowUnit::Row};
        visit(row, name_);
    }
    for (size_t at = 0; at < shards_.size(); ++at) {
        const Shard& shard = shards_[at];
        std::unique_ptr<RowFile> temporary;
        if (at >= open_.size()) temporary = std::make_unique<RowFile>(shard.name, shard.path, settings_);
        if (temporary && at < kMaxOpenShards) open_.push_back(std::exchange(temporary, nullptr));
        const RowFile& file = temporary ? *temporary : *open_[at];
        file.for_each_row([&](Row& row) {
            if (shards_.size() > 1) row.shard = &shard.name;
            try {
                if (!row.error && lower_cases_names_) lower_case_names(row.columns);
                if (!row.error && flattens_instance_) flatten_instance(row.columns);
                if (!row.error) decode_chats(row.columns);
            } catch (const InputError& error) {
                row.error = error.problems().front();
            }
            visit(row, shard.name);
        });
        for (const Problem& problem : file.warnings()) note(problem);
    }
}

void Dataset::each(const RowVisitor& visit) {
    bool has_rows = false;
    std::vector<Problem> errors;
    scan([&](Row& row, const std::string& file) {
        has_rows = true;
        const Row location{.line = row.line, .line_unit = row.line_unit};
        if (row.error) return add_row_error(errors, with_row_location(file, location, *row.error));
        try {
            visit(row);
        } catch (const InputError& error) {
            add_row_error(errors, with_row_location(file, location, error.problems().front()));
        }
    });
    if (!errors.empty()) throw InputError(errors);
    if (!has_rows) throw InputError("", name_ + " has no rows.", "Put at least one prompt in it.");
}

// Skips invalid rows, so that a later read reports them together with the rows that the layout refuses.
FieldStats Dataset::field_stats() {
    FieldStats field_stats;
    std::vector<Problem> errors;
    scan([&](const Row& row, const std::string& file) {
        if (row.error) return add_row_error(errors, with_row_location(file, row, *row.error));
        field_stats.add_row(row.columns);
        if (field_stats.fields.size() <= kMaxFields) return;
        refuse_row(file, row,
                   {"", fmt::format("with this row, the data has more than {} different fields.", kMaxFields),
                    "Use the same fields in all rows."});
    });
    if (field_stats.rows == 0) each([](const Row&) {});
    return field_stats;
}

bool Dataset::normalize_fields(const FieldNames& fields) {
    lower_cases_names_ = needs_lower_case({fields.begin(), fields.end()});
    flattens_instance_ = fields.contains("instruction") && fields.contains("instances");
    return lower_cases_names_ || flattens_instance_;
}

void Dataset::refuse_with_causes(const InputError& error) {
    each([](const Row&) {});
    std::vector<Problem> problems = error.problems();
    problems.insert(problems.end(), notes_.begin(), notes_.end());
    throw InputError(std::move(problems));
}

}  // namespace reins
