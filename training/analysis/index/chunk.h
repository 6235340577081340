// The unit of the index: the data kept for a range of lines in samples.jsonl.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"

namespace reins::index {

// The index is unusable and must be rebuilt. The run's own files are never the cause.
struct IndexFailure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// A sample's position in the run, from 0.
using SampleNumber = uint32_t;
using SampleNumbers = std::vector<SampleNumber>;

enum class SampleKind : uint8_t { Generated, Example, Chosen, Rejected };

// The in-memory data of one sample. Stored on disk as raw bytes. A missing value is NaN.
struct Entry {
    int64_t offset = 0;
    int64_t row = 0;
    uint64_t id_key = 0;
    uint64_t prompt_key = 0;
    double reward = NAN;
    double kl = NAN;
    double margin_or_loss = NAN;  // a pair's margin, or an example's loss
    float advantage = NAN;
    uint32_t bytes = 0;
    uint32_t line_checksum = 0;
    uint32_t response_checksum = 0;
    int32_t step = 0;
    int32_t length = -1;
    int32_t rank = 0;
    int32_t group = 0;
    int32_t episode_tokens = -1;  // with the environment's, which `length` omits
    uint16_t turns : 15 = 0;      // the policy's; 0 unless the sample is an episode
    uint16_t overflowed : 1 = 0;  // as its last Turn
    uint16_t calls = 0;
    uint16_t finish = 0;  // `finish` and `set` index a Summary's lists
    uint16_t set = 0;
    SampleKind kind = SampleKind::Generated;
    uint8_t pass = 0;
    bool is_eval = false;
    bool has_other_pass = false;

    bool is_in_pair() const { return kind == SampleKind::Chosen || kind == SampleKind::Rejected; }
    double margin() const { return is_in_pair() ? margin_or_loss : NAN; }
    double loss() const { return kind == SampleKind::Example ? margin_or_loss : NAN; }
    double known_length() const { return length < 0 ? NAN : static_cast<double>(length); }
};

// A hash that is the same on every machine.
uint64_t text_key(std::string_view text);

// Packs one string per sample of a chunk into a block of bytes. Consecutive duplicates are stored once.
class TextPacker {
public:
    // Call in ascending order of `sample`. Skipped samples get an empty string.
    void set(size_t sample, std::string_view text);
    std::string packed() const;

private:
    std::vector<uint32_t> spans_;  // (offset, size) for each sample
    std::string texts_;
};
// A sample's string in a packed block. Empty if the block is empty.
std::string_view unpacked(std::string_view block, size_t sample);

// The names of a chunk's blocks. These six hold case-folded text. Of an episode, the response is only
// what the policy wrote, including its calls.
inline constexpr const char* kResponseBlock = "response";
inline constexpr const char* kPromptBlock = "prompt";
inline constexpr const char* kColumnsBlock = "columns";
inline constexpr const char* kGistBlock = "gist";
inline constexpr const char* kCallsBlock = "calls";
inline constexpr const char* kResultsBlock = "results";
inline constexpr size_t kSortKeyBytes = 40;
// Holds a call_outcome() for each call of an episode, and for each malformed call.
inline constexpr const char* kOutcomesBlock = "outcomes";
// One line. The policy chooses the name, so it is hashed. `failure` is empty for a call that did not fail.
std::string call_outcome(std::string_view tool, std::string_view failure);
// The names of blocks that hold cells. A cell is empty if the sample has no value.
std::string column_block(std::string_view name);
std::string reward_block(std::string_view name);

// A cell is a type letter followed by text. Long text is truncated and ends in the hash of the full text. The
// result is short enough not to be truncated again.
enum class CellType : char { Text = 't', Number = 'n', Boolean = 'f', Null = '0', Nested = 'j' };
std::string make_cell(CellType type, std::string_view text);
// NaN unless the cell is a number or a boolean.
double cell_number(std::string_view cell);

inline constexpr size_t kMaxColumnValues = 50;

struct ColumnSummary {
    std::string name;
    int64_t samples = 0;
    bool is_listed = true;  // false for the other pass's text, and for a dataset sample's loss or margin
    bool is_scalar = true;
    bool has_few_values = true;
    std::vector<std::string> cells;

    void add(std::string_view cell);
};

struct LineCount {
    int64_t count = 0;
    std::vector<int64_t> first;  // numbered from 1

    void add(int64_t line);
};

// Describes one chunk, or all chunks so far.
struct Summary {
    int64_t lines = 0;
    std::vector<std::string> finishes;
    std::vector<std::string> sets = {""};
    std::vector<std::string> rewards;
    std::vector<ColumnSummary> columns;
    int64_t episodes = 0;
    std::vector<std::string> tools;  // without the names that the policy made up
    std::vector<std::string> failures;
    LineCount damaged;
    LineCount repaired;

    ColumnSummary& column(std::string_view name);
    void append(const Summary& later);
};

// Returns the index of `name`, appending it if it is new.
uint16_t intern_name(std::vector<std::string>& names, std::string_view name);

std::string stored_summary(const Summary& summary);
Summary summary_from_stored(std::string_view stored);

struct Chunk {
    std::vector<Entry> entries;
    Summary summary;
    std::map<std::string, std::string> blocks;
};

}  // namespace reins::index
