// The index on disk: chunks in the order of samples.jsonl, their text blocks, and a full-text table. Any
// number of threads and processes may read and extend one file, each through its own IndexFile.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "analysis/index/chunk.h"
#include "analysis/index/sqlite.h"
#include "base/json/json_lines.h"

namespace reins::index {

inline constexpr int64_t kChunkBytes = 4 << 20;

// A chunk's position in the index and in samples.jsonl. Chunks count from 1; the default value is the
// position before the first.
struct ChunkHeader {
    int64_t number = 0;
    int64_t begin = 0;
    int64_t end = 0;
    int64_t end_sample = 0;
    int64_t lines_checksum = 0;
    int64_t history = 0;  // a checksum of this chunk's lines and all before them

    bool operator==(const ChunkHeader&) const = default;
};

class IndexFile {
public:
    IndexFile(const fs::path& database, fs::path samples);

    // Drops the chunks that no longer match samples.jsonl, and returns true if there were any. Unless
    // `thorough`, a file that has only grown or shrunk is trusted up to the last chunk that still matches.
    bool drop_stale(bool thorough = false);
    // Drops stale chunks, and adds one chunk. Returns false once no complete line is left.
    bool extend();
    // Adds these lines of samples.jsonl as one chunk, without reading the file. Returns false, and adds
    // nothing, unless they start at indexed_bytes().
    bool append(const std::vector<FileLine>& lines);
    int64_t file_bytes() const;
    int64_t indexed_bytes() const { return last_header().end; }
    int64_t bytes_behind() const { return file_bytes() - indexed_bytes(); }

    // Call the functions below within a snapshot.
    Transaction snapshot() const { return {database_, Transaction::Mode::Reading}; }
    std::optional<ChunkHeader> header(int64_t number) const;
    using ChunkVisitor = std::function<void(const ChunkHeader&, std::span<Entry>, const Summary&)>;
    void read_chunks_after(int64_t number, const ChunkVisitor& visit) const;
    // Returns "" if the chunk has no block of that name.
    std::string block(int64_t chunk, const std::string& name) const;
    // The samples from `first` on that contain every word in one of these blocks, in ascending order.
    SampleNumbers with_words(const std::vector<std::string>& words, const std::vector<std::string>& blocks,
                             SampleNumber first) const;

private:
    ChunkHeader last_header() const;
    bool matches_samples_file(const ChunkHeader& chunk) const;
    bool append_after(const ChunkHeader& last, const std::vector<FileLine>& lines);
    void drop_after(int64_t number);
    void write_words(const std::map<std::string, std::string>& blocks, int64_t first, int64_t end,
                     bool removing);

    Database database_;
    fs::path samples_;
    mutable std::optional<Statement> block_reader_;
};

}  // namespace reins::index
