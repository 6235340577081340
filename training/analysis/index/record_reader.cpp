#include "analysis/index/record_reader.h"

#include <simdjson.h>

#include <algorithm>
#include <limits>

#include "analysis/index/folded_text.h"
#include "base/json/json_limits.h"
#include "base/text/utf8.h"
#include "formats/checksum.h"
#include "schema/records/records.h"
#include "schema/records/transcript.h"
#include "schema/replies/request_fields.h"

namespace reins::index {
namespace {

using Element = simdjson::dom::element;
using Field = simdjson::simdjson_result<Element>;
using Fields = simdjson::dom::object;

// The result is valid until this thread's next call.
Field parse_line(const std::string& line) {
    thread_local simdjson::dom::parser parser;
    if (parser.max_depth() != kMaxJsonDepth &&
        parser.allocate(line.size(), kMaxJsonDepth) != simdjson::SUCCESS)
        throw std::bad_alloc();
    return parser.parse(line);
}

std::string_view as_string(const Field& field) {
    std::string_view text;
    return field.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

double as_number(const Field& field) {
    double number = NAN;
    if (field.get(number) == simdjson::SUCCESS) return number;
    const std::string_view word = as_string(field);
    return word == "inf" ? INFINITY : word == "-inf" ? -INFINITY : NAN;
}

template <class Integer>
std::optional<Integer> as_count(const Field& field) {
    const double number = as_number(field);
    if (!(number >= 0 && number < static_cast<double>(std::numeric_limits<Integer>::max())))
        return std::nullopt;
    return static_cast<Integer>(number);
}

Fields as_object(const Field& field) {
    static simdjson::dom::parser parser;
    static const Fields none = parser.parse(std::string("{}")).get_object().value();
    Fields fields;
    return field.get(fields) == simdjson::SUCCESS ? fields : none;
}

bool has_sample_shape(const Field& record) {
    const auto is_absent = [](const Field& field) {
        return field.error() != simdjson::SUCCESS || field.is_null();
    };
    const auto is_text = [&](const char* key) { return is_absent(record[key]) || record[key].is_string(); };
    const auto is_object = [&](const char* key) { return is_absent(record[key]) || record[key].is_object(); };
    return record["id"].is_string() && as_count<int32_t>(record["step"]) && is_text("prompt") &&
           is_text("response") && is_object("columns") && is_object("rewards");
}

// Floats are skipped, since a search for digits would match them by chance.
void append_searchable(const Element& value, std::string& texts) {
    if (value.is_array()) {
        const simdjson::dom::array items = value.get_array().value();
        for (const Element item : items) append_searchable(item, texts);
    } else if (value.is_object()) {
        const Fields fields = value.get_object().value();
        for (const auto field : fields) append_searchable(field.value, texts);
    } else if (value.is_string()) {
        texts.append(value.get_string().value()).push_back('\0');
    } else if (value.is_int64() || value.is_bool()) {
        texts.append(simdjson::minify(value)).push_back('\0');
    }
}

std::string cell_of(const Element& value) {
    if (value.is_string()) return make_cell(CellType::Text, value.get_string().value());
    const CellType type = value.is_number() ? CellType::Number
                          : value.is_bool() ? CellType::Boolean
                          : value.is_null() ? CellType::Null
                                            : CellType::Nested;
    return make_cell(type, simdjson::minify(value));
}

std::string gist_of(const Field& record) {
    std::string gist;
    simdjson::dom::array chat;
    if (record["columns"][kChatColumn].get(chat) == simdjson::SUCCESS) {
        for (const Element message : chat) {
            if (as_string(message["role"]) != "user") continue;
            gist = as_string(message["content"]);
            simdjson::dom::array parts;
            if (message["content"].get(parts) != simdjson::SUCCESS) continue;
            for (const Element part : parts) gist += as_string(part["text"]);
        }
    }
    return gist.empty() ? std::string(as_string(record["prompt"])) : gist;
}

// Folds only the characters that start within the sort key.
std::string sort_key_of(std::string_view text) {
    size_t end = 0;
    while (end < std::min(text.size(), kSortKeyBytes)) next_character(text, end);
    return folded(text.substr(0, end));
}

SampleKind kind_of(const Field& record) {
    if (as_string(record["finish"]) != "given") return SampleKind::Generated;
    const std::string_view id = as_string(record["id"]);
    if (id.ends_with("-chosen")) return SampleKind::Chosen;
    return id.ends_with("-rejected") ? SampleKind::Rejected : SampleKind::Example;
}

bool is_listed_column(const Entry& entry, std::string_view name) {
    if (entry.is_in_pair()) return name != kPreferenceColumn && name != kMarginColumn;
    if (entry.kind == SampleKind::Example) return name != "loss";
    return !entry.has_other_pass ||
           std::ranges::count(kPassPromptColumns, name) + std::ranges::count(kPassResponseColumns, name) == 0;
}

Entry entry_of(const Field& record, const FileLine& line, Summary& summary) {
    Entry entry{.offset = line.offset,
                .row = as_count<int64_t>(record["row"]).value_or(0),
                .id_key = text_key(as_string(record["id"])),
                .prompt_key = text_key(as_string(record["prompt"])),
                .reward = as_number(record["reward"]),
                .kl = as_number(record["kl"]),
                .advantage = static_cast<float>(as_number(record["advantage"])),
                .bytes = static_cast<uint32_t>(line.text.size()),
                .line_checksum = crc32_of_text(line.text),
                .response_checksum = crc32_of_text(as_string(record["response"])),
                .step = as_count<int32_t>(record["step"]).value_or(0),
                .length = as_count<int32_t>(record["length"]).value_or(-1),
                .rank = as_count<int32_t>(record["rank"]).value_or(0),
                .group = as_count<int32_t>(record["group"]).value_or(0),
                .finish = intern_name(summary.finishes, as_string(record["finish"])),
                .set = intern_name(summary.sets, as_string(record["set"])),
                .kind = kind_of(record),
                .pass = as_count<uint8_t>(record["pass"]).value_or(0),
                .is_eval = as_string(record["split"]) == "eval"};
    simdjson::dom::array ids;
    if (entry.length < 0 && record["tokens"]["ids"].get(ids) == simdjson::SUCCESS)
        entry.length = static_cast<int32_t>(ids.size());
    const Field columns = record["columns"];
    if (entry.kind != SampleKind::Generated)
        entry.margin_or_loss = as_number(columns[entry.is_in_pair() ? kMarginColumn : "loss"]);
    const size_t other = entry.pass == 0 ? 1 : 0;
    entry.has_other_pass = columns[kPassPromptColumns.at(other)].is_string() &&
                           columns[kPassResponseColumns.at(other)].is_string();
    return entry;
}

// Empty for a single turn, and nullopt if the turns are damaged.
std::optional<std::vector<Turn>> recorded_turns(const Field& record) {
    if (record["turns"].error() != simdjson::SUCCESS) return std::vector<Turn>();
    try {
        Json fields = Json::object();
        for (const char* name : {"turns", "turn_stats"}) {
            if (Element value; record[name].get(value) == simdjson::SUCCESS)
                fields[name] = Json::parse(simdjson::minify(value));
        }
        return turns_from_record(fields);
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

// Adds to the chunk's last entry.
void add_episode(const std::vector<Turn>& turns, Chunk& chunk, std::map<std::string, TextPacker>& blocks) {
    Entry& entry = chunk.entries.back();
    std::string calls;
    std::string results;
    std::string outcomes;
    const auto add_outcome = [&](const std::string& tool, const std::string& failure) {
        outcomes += call_outcome(tool, failure);
        if (!failure.empty()) intern_name(chunk.summary.failures, failure);
    };
    for (const Exchange& exchange : exchanges_of(turns)) {
        if (entry.turns < INT16_MAX) ++entry.turns;
        entry.overflowed = exchange.policy->overflowed ? 1 : 0;
        if (!exchange.policy->failure.empty()) add_outcome("", exchange.policy->failure);
        for (const RecordedCall& call : exchange.calls) {
            entry.calls += !call.name.empty() && entry.calls < UINT16_MAX ? 1 : 0;
            calls.append(call.text()).push_back('\0');
            add_outcome(call.name, call.result != nullptr ? call.result->failure : "");
            if (call.result == nullptr) continue;
            results.append(turn_content(*call.result)).push_back('\0');
            if (!call.name.empty() && call.result->failure != "unknown_tool")
                intern_name(chunk.summary.tools, call.name);
        }
    }
    for (const Turn& turn : turns)
        entry.episode_tokens =
            static_cast<int32_t>(std::clamp<int64_t>(turn.end, entry.episode_tokens, INT32_MAX));
    ++chunk.summary.episodes;
    const size_t position = chunk.entries.size() - 1;
    blocks[kResponseBlock].set(position, folded(policy_transcript(turns)));
    blocks[kCallsBlock].set(position, folded(calls));
    blocks[kResultsBlock].set(position, folded(results));
    blocks[kOutcomesBlock].set(position, outcomes);
}

void add_sample(const Field& record, const std::vector<Turn>& turns, const FileLine& line, Chunk& chunk,
                std::map<std::string, TextPacker>& blocks) {
    const size_t position = chunk.entries.size();
    const Entry& entry = chunk.entries.emplace_back(entry_of(record, line, chunk.summary));
    std::string searchable;
    for (const auto [name, value] : as_object(record["columns"])) {
        const std::string cell = cell_of(value);
        const bool is_listed = is_listed_column(entry, name);
        ColumnSummary& column = chunk.summary.column(name);
        ++column.samples;
        column.is_listed = column.is_listed && is_listed;
        column.add(cell);
        blocks[column_block(name)].set(position, cell);
        // A chat's texts are in the prompt.
        if (is_listed && name != kChatColumn) append_searchable(value, searchable);
    }
    for (const auto [name, value] : as_object(record["rewards"])) {
        intern_name(chunk.summary.rewards, name);
        blocks[reward_block(name)].set(position, cell_of(value));
    }
    if (turns.empty()) {
        blocks[kResponseBlock].set(position, folded(as_string(record["response"])));
    } else {
        add_episode(turns, chunk, blocks);
    }
    blocks[kPromptBlock].set(position, folded(as_string(record["prompt"])));
    blocks[kColumnsBlock].set(position, folded(searchable));
    blocks[kGistBlock].set(position, sort_key_of(gist_of(record)));
}

}  // namespace

Chunk read_chunk(const std::vector<FileLine>& lines) {
    Chunk chunk;
    std::map<std::string, TextPacker> blocks;
    for (const FileLine& line : lines) {
        const int64_t number = ++chunk.summary.lines;
        if (line.text.find_first_not_of(" \t\r") == std::string::npos) continue;
        const bool is_invalid_utf8 = !simdjson::validate_utf8(line.text);
        const Field record = is_invalid_utf8 ? parse_line(repair_utf8(line.text)) : parse_line(line.text);
        const auto turns = has_sample_shape(record) ? recorded_turns(record) : std::nullopt;
        if (!turns) {
            chunk.summary.damaged.add(number);
            continue;
        }
        if (is_invalid_utf8) chunk.summary.repaired.add(number);
        add_sample(record, *turns, line, chunk, blocks);
    }
    for (const auto& [name, texts] : blocks) chunk.blocks[name] = texts.packed();
    return chunk;
}

std::string with_valid_utf8(std::string line) {
    if (!simdjson::validate_utf8(line)) line = repair_utf8(line);
    return line;
}

Json record_without_tokens(const std::string& line) {
    Json record = Json::object();
    for (const auto [name, value] : as_object(parse_line(line))) {
        if (name == "tokens") continue;
        record[std::string(name)] =
            value.is_string() ? Json(value.get_string().value()) : Json::parse(simdjson::minify(value));
    }
    return record;
}

std::string readable_response(const Json& record, size_t max_bytes) {
    const std::vector<Turn> turns = turns_from_record(record);
    return turns.empty() ? string_field(record, "response").value_or("") : transcript(turns, max_bytes);
}

std::string prompt_gist(const std::string& line) {
    return gist_of(parse_line(line));
}

}  // namespace reins::index
