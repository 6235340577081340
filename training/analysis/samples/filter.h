// A request's filter and sort order for samples.
#pragma once

#include <array>

#include "analysis/index/chunk.h"
#include "schema/replies/request_fields.h"

namespace reins::index {

struct Search {
    std::vector<std::string> needles;  // case-folded; a sample must contain all of them
    bool whole_words = false;
    std::vector<std::string> blocks;

    bool operator==(const Search&) const = default;
};

inline constexpr std::array kFailureChoices = {
    "any", "none", "exception", "unknown_tool", "malformed_call", "timeout", "crash"};

struct Filter {
    Search search;
    Range step;
    Range reward;
    Range length;
    Range rank;
    Range pass;
    Range group;
    Range row;
    Range turns;
    Range calls;
    std::optional<std::string> tool;
    std::optional<std::string> failure;  // one of kFailureChoices; with `tool`, of a call to that tool
    std::optional<std::string> finish;
    std::optional<bool> is_eval;
    std::optional<std::string> set;
    std::optional<uint64_t> prompt_key;
    std::optional<std::vector<uint64_t>> id_keys;  // sorted
    std::map<std::string, std::string> columns;
    std::map<std::string, Range> rewards;
    std::optional<SampleNumber> upto;

    bool operator==(const Filter&) const = default;
};

enum class SortKey {
    Position,
    Step,
    Split,
    Pass,
    Kind,
    Reward,
    Margin,
    Loss,
    Kl,
    Advantage,
    Length,
    Rank,
    Turns,
    Calls,
    Finish,
    Prompt,
    Response,
    Column,
    NamedReward
};

struct Order {
    SortKey key = SortKey::Position;
    std::string name;  // of the column or the reward
    bool descending = false;

    bool operator==(const Order&) const = default;
};

// These throw InputError. The last reads a request's "sort" and "descending".
Filter filter_from_json(const Json& json);
Order order_by(const std::string& sort, bool descending);
Order order_from_json(const Json& request);

std::string key_in_hex(uint64_t key);

}  // namespace reins::index
