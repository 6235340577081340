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

// A pipe can be opened only once, and opening a table reads all of it. Descriptors are limited, though.
constexpr size_t kMostOpenShards = 64;

void lower_names(Json& columns) {
    Json lowered = Json::object();
    for (auto& [name, value] : columns.get_ref<Json::object_t&>())
        lowered[lower_case(name)] = std::move(value);
    columns = std::move(lowered);
}

void lift_instance(Json& columns) {
    const char* fix =
        R"(Give each instance a row of its own, as in "instances": [{"input": "", "output": "Yes"}].)";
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

// A rank on another machine may have to download a shard, which is no stall.
bool keep_alive(const std::string& /*file*/, int64_t /*done*/, int64_t /*total*/) {
    pulse::tick();
    return true;
}

void add_fault(std::vector<Problem>& faults, Problem fault) {
    // A setting's fault would be the same in every row.
    const bool is_last = !fault.key.empty() || faults.size() + 1 == kMostFaults;
    faults.push_back(std::move(fault));
    if (faults.size() == kMostFaults) faults.back().fix += " Later rows were not read.";
    if (is_last) throw InputError(faults);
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
    : name_(source.name()), settings_(std::move(settings)) {
    std::vector<std::string> names;
    for (const std::string& part : source.parts) {
        DatasetFiles found = find_dataset_files(part, source.is_eval, keep_alive);
        std::ranges::move(found.shards, std::back_inserter(shards_));
        if (found.unassigned.empty()) continue;
        note({"",
              fmt::format("{} also holds {}, whose name puts it in no split, so it is not read.", part,
                          found.unassigned.front()),
              "To read it, give a pattern or a list of files."});
    }
    has_columns_ = !is_plain_text(shards_.at(0).name, settings_);
    for (const Shard& shard : shards_) {
        names.push_back(shard.name);
        if (is_plain_text(shard.name, settings_) != has_columns_) continue;
        throw InputError("",
                         fmt::format("One of {} and {} is plain text, and the other has columns.",
                                     shards_.front().name, shard.name),
                         "Give files of one kind.");
    }
    if (const std::string gap = missing_shards(names); !gap.empty())
        note({"", gap, "To read all of them, give that pattern with *, or the dataset and its split."});
}

void Dataset::note(Problem note) {
    note.level = Problem::Level::Warning;
    if (notes_.size() < kMostFaults && std::ranges::count(notes_, note.message, &Problem::message) == 0)
        notes_.push_back(std::move(note));
}

void Dataset::scan(const std::function<void(Row&, const std::string&)>& visit) {
    for (size_t at = 0; at < shards_.size(); ++at) {
        const Shard& shard = shards_[at];
        std::unique_ptr<RowFile> passing;
        if (at >= open_.size()) passing = std::make_unique<RowFile>(shard.name, shard.path, settings_);
        if (passing && at < kMostOpenShards) open_.push_back(std::exchange(passing, nullptr));
        const RowFile& file = passing ? *passing : *open_[at];
        file.each([&](Row& row) {
            if (shards_.size() > 1) row.shard = &shard.name;
            try {
                if (!row.fault && lowers_names_) lower_names(row.columns);
                if (!row.fault && lifts_instance_) lift_instance(row.columns);
                if (!row.fault) decode_chats(row.columns);
            } catch (const InputError& error) {
                row.fault = error.problems().front();
            }
            visit(row, shard.name);
        });
        for (const Problem& problem : file.notes()) note(problem);
    }
}

void Dataset::each(const RowVisitor& visit) {
    bool has_rows = false;
    std::vector<Problem> faults;
    scan([&](Row& row, const std::string& file) {
        has_rows = true;
        const Row place{.line = row.line, .counted = row.counted};
        if (row.fault) return add_fault(faults, placed(file, place, *row.fault));
        try {
            visit(row);
        } catch (const InputError& error) {
            add_fault(faults, placed(file, place, error.problems().front()));
        }
    });
    if (!faults.empty()) throw InputError(faults);
    if (!has_rows) throw InputError("", name_ + " has no rows.", "Put at least one prompt in it.");
}

// Faulty rows are passed over, so that a later pass lists them together with those that the layout refuses.
FieldSurvey Dataset::survey() {
    FieldSurvey survey;
    std::vector<Problem> faults;
    scan([&](const Row& row, const std::string& file) {
        if (row.fault) return add_fault(faults, placed(file, row, *row.fault));
        survey.see(row.columns);
        if (survey.fields.size() <= kMostFields) return;
        refuse_row(file, row,
                   {"", fmt::format("with it the rows have more than {} different fields.", kMostFields),
                    "Give all rows the same fields."});
    });
    if (survey.rows == 0) each([](const Row&) {});
    return survey;
}

bool Dataset::respell(const FieldNames& fields) {
    lowers_names_ = need_lower_case({fields.begin(), fields.end()});
    lifts_instance_ = fields.contains("instruction") && fields.contains("instances");
    return lowers_names_ || lifts_instance_;
}

void Dataset::refuse_with_causes(const InputError& error) {
    each([](const Row&) {});
    std::vector<Problem> problems = error.problems();
    problems.insert(problems.end(), notes_.begin(), notes_.end());
    throw InputError(std::move(problems));
}

}  // namespace reins
