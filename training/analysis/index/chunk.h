// The unit of the index: what is kept of a stretch of samples.jsonl.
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

// The index cannot be used as it is. It is never the run's fault.
struct IndexFailure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// A sample's place in the run, from 0.
using SampleNumber = uint32_t;
using SampleNumbers = std::vector<SampleNumber>;

enum class SampleKind : uint8_t { Generated, Example, Chosen, Rejected };

// All that is held in memory of a sample. It is stored as it lies there. A figure that it lacks is NaN.
struct Entry {
    int64_t offset = 0;
    int64_t row = 0;
    uint64_t id_key = 0;
    uint64_t prompt_key = 0;
    double reward = NAN;
    double kl = NAN;
    double given_figure = NAN;  // a pair's margin, or an example's loss
    float advantage = NAN;
    uint32_t bytes = 0;
    uint32_t line_check = 0;
    uint32_t response_check = 0;
    int32_t step = 0;
    int32_t length = -1;
    int32_t rank = 0;
    int32_t group = 0;
    uint16_t finish = 0;  // these two are places in a Summary's lists
    uint16_t set = 0;
    SampleKind kind = SampleKind::Generated;
    uint8_t pass = 0;
    bool held_out = false;
    bool has_other_pass = false;

    bool is_of_pair() const { return kind == SampleKind::Chosen || kind == SampleKind::Rejected; }
    double margin() const { return is_of_pair() ? given_figure : NAN; }
    double loss() const { return kind == SampleKind::Example ? given_figure : NAN; }
    double known_length() const { return length < 0 ? NAN : static_cast<double>(length); }
};

// The same on every machine.
uint64_t text_key(std::string_view text);
// Faster, and only for telling whether bytes have changed.
uint64_t checksum(std::string_view bytes);

// A text for each sample of a chunk, in one block of bytes. One that repeats the last is stored once.
class TextPacker {
public:
    // In rising order. Those passed over are empty.
    void set(size_t sample, std::string_view text);
    std::string packed() const;

private:
    std::vector<uint32_t> places_;  // a start and a size for each
    std::string texts_;
};
// An empty block has empty texts.
std::string_view unpacked(std::string_view block, size_t sample);

// The names of a chunk's blocks. These four are folded.
inline constexpr const char* kResponseBlock = "response";
inline constexpr const char* kPromptBlock = "prompt";
inline constexpr const char* kColumnsBlock = "columns";
inline constexpr const char* kGistBlock = "gist";
inline constexpr size_t kSortedBytes = 40;
// Of cells. Each is empty where a sample has none.
std::string column_block(std::string_view name);
std::string reward_block(std::string_view name);

// A cell is its type's letter and then its text. A long text is cut, and ends in the key of the whole; it
// is then short enough not to be cut again.
enum class CellType : char { Text = 't', Number = 'n', Flag = 'f', Null = '0', Nested = 'j' };
std::string make_cell(CellType type, std::string_view text);
// NaN unless it is a number or a flag.
double cell_number(std::string_view cell);

inline constexpr size_t kMostColumnValues = 50;

struct ColumnSummary {
    std::string name;
    int64_t samples = 0;
    bool is_listed = true;  // false for a pass's text, and for a given text's own figures
    bool is_scalar = true;
    bool has_few_values = true;
    std::vector<std::string> cells;

    void note(std::string_view cell);
};

struct LineCount {
    int64_t count = 0;
    std::vector<int64_t> first;  // numbered from 1

    void note(int64_t line);
};

// Of a chunk, or of all so far.
struct Summary {
    int64_t lines = 0;
    std::vector<std::string> finishes;
    std::vector<std::string> sets = {""};
    std::vector<std::string> rewards;
    std::vector<ColumnSummary> columns;
    LineCount damaged;
    LineCount repaired;

    ColumnSummary& column(std::string_view name);
    void append(const Summary& later);
};

// Adds it if it is new.
uint16_t place_of_name(std::vector<std::string>& names, std::string_view name);

std::string stored_summary(const Summary& summary);
Summary summary_from_stored(std::string_view stored);

struct Chunk {
    std::vector<Entry> entries;
    Summary summary;
    std::map<std::string, std::string> blocks;
};

}  // namespace reins::index
