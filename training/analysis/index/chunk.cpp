#include "analysis/index/chunk.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <functional>

#include "base/fnv_hash.h"
#include "base/text/utf8.h"

namespace reins::index {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnSummary, name, samples, is_listed, is_scalar, has_few_values, cells)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineCount, count, first)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Summary, lines, finishes, sets, rewards, columns, episodes, tools,
                                   failures, damaged, repaired)

uint64_t text_key(std::string_view text) {
    return fnv1a(text);
}

void TextPacker::set(size_t sample, std::string_view text) {
    const bool repeats = !spans_.empty() && spans_.back() == text.size() && texts_.ends_with(text);
    if (!repeats) texts_ += text;
    spans_.resize(2 * sample);
    spans_.push_back(static_cast<uint32_t>(texts_.size() - text.size()));
    spans_.push_back(static_cast<uint32_t>(text.size()));
}

std::string TextPacker::packed() const {
    const auto count = static_cast<uint32_t>(spans_.size() / 2);
    std::string block(reinterpret_cast<const char*>(&count), sizeof count);
    block.append(reinterpret_cast<const char*>(spans_.data()), spans_.size() * sizeof count);
    return block += texts_;
}

std::string_view unpacked(std::string_view block, size_t sample) {
    uint32_t count = 0;
    if (!block.empty()) std::memcpy(&count, block.data(), sizeof count);
    if (sample >= count) return {};
    std::array<uint32_t, 2> position{};
    std::memcpy(position.data(), block.data() + sizeof count + sample * sizeof position, sizeof position);
    return block.substr(sizeof count + count * sizeof position + position[0], position[1]);
}

std::string call_outcome(std::string_view tool, std::string_view failure) {
    return fmt::format("{:016x} {}\n", text_key(tool), failure.substr(0, failure.find('\n')));
}

std::string column_block(std::string_view name) {
    return std::string("column:").append(name);
}

std::string reward_block(std::string_view name) {
    return std::string("reward:").append(name);
}

std::string make_cell(CellType type, std::string_view text) {
    std::string cell(1, static_cast<char>(type));
    constexpr size_t kept = 200;
    constexpr size_t max_suffix = 24;
    if (text.size() <= kept + max_suffix) return cell += text;
    size_t end = 0;
    while (end < kept) next_character(text, end);
    return cell += fmt::format("{}… {:016x}", text.substr(0, end), text_key(text));
}

double cell_number(std::string_view cell) {
    if (cell.starts_with(static_cast<char>(CellType::Boolean))) return cell.ends_with("true") ? 1 : 0;
    double number = NAN;
    if (cell.starts_with(static_cast<char>(CellType::Number)))
        std::from_chars(cell.data() + 1, cell.data() + cell.size(), number);
    return number;
}

void ColumnSummary::add(std::string_view cell) {
    is_scalar = is_scalar && !cell.starts_with(static_cast<char>(CellType::Nested));
    if (!has_few_values || std::ranges::find(cells, cell) != cells.end()) return;
    has_few_values = is_scalar && cells.size() < kMaxColumnValues;
    if (has_few_values) cells.emplace_back(cell);
}

void LineCount::add(int64_t line) {
    constexpr size_t max_listed = 10;
    ++count;
    if (first.size() < max_listed) first.push_back(line);
}

ColumnSummary& Summary::column(std::string_view name) {
    const auto found = std::ranges::find(columns, name, &ColumnSummary::name);
    return found != columns.end() ? *found : columns.emplace_back(ColumnSummary{.name = std::string(name)});
}

void Summary::append(const Summary& later) {
    for (const auto list :
         {&Summary::finishes, &Summary::sets, &Summary::rewards, &Summary::tools, &Summary::failures}) {
        for (const std::string& name : later.*list) intern_name(this->*list, name);
    }
    for (const ColumnSummary& more : later.columns) {
        ColumnSummary& all = column(more.name);
        all.samples += more.samples;
        all.is_listed = all.is_listed && more.is_listed;
        all.is_scalar = all.is_scalar && more.is_scalar;
        all.has_few_values = all.has_few_values && more.has_few_values;
        for (const std::string& cell : more.cells) all.add(cell);
    }
    for (const auto counter : {&Summary::damaged, &Summary::repaired}) {
        const int64_t count = (this->*counter).count + (later.*counter).count;
        for (const int64_t line : (later.*counter).first) (this->*counter).add(lines + line);
        (this->*counter).count = count;
    }
    lines += later.lines;
    episodes += later.episodes;
}

uint16_t intern_name(std::vector<std::string>& names, std::string_view name) {
    const auto position = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    if (position == names.size()) names.emplace_back(name);
    return static_cast<uint16_t>(position);
}

std::string stored_summary(const Summary& summary) {
    return nlohmann::json(summary).dump();
}

Summary summary_from_stored(std::string_view stored) {
    return nlohmann::json::parse(stored).get<Summary>();
}

}  // namespace reins::index
