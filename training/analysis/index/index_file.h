// The index on disk: chunks in the order of samples.jsonl, their blocks of texts, and a table of words. Any
// number of these, in any threads and programs, may read and extend one file.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "analysis/index/chunk.h"
#include "analysis/index/sqlite.h"

namespace reins::index {

// A chunk's place in the index and in samples.jsonl. Chunks count from 1; the default stands before the
// first.
struct ChunkMark {
    int64_t number = 0;
    int64_t begin = 0;
    int64_t end = 0;
    int64_t end_sample = 0;
    int64_t lines_check = 0;
    int64_t history = 0;  // a checksum of this chunk's lines and all before them

    bool operator==(const ChunkMark&) const = default;
};

class IndexFile {
public:
    IndexFile(const fs::path& database, fs::path samples);

    // Drops the chunks that samples.jsonl no longer has. Unless `thorough`, a file that has only grown or
    // shrunk is trusted up to the last chunk that is still there. True if any was dropped.
    bool drop_stale(bool thorough = false);
    // Drops what is stale, and adds a chunk. False once no whole line is left.
    bool extend();
    int64_t file_bytes() const;
    int64_t bytes_behind() const { return file_bytes() - last_mark().end; }

    // What follows is read under one of these.
    Transaction snapshot() const { return {database_, Transaction::Purpose::Reading}; }
    std::optional<ChunkMark> mark(int64_t number) const;
    using ChunkVisitor = std::function<void(const ChunkMark&, std::span<Entry>, const Summary&)>;
    void read_chunks_after(int64_t number, const ChunkVisitor& visit) const;
    // Empty if the chunk has none of that name.
    std::string block(int64_t chunk, const std::string& name) const;
    // The samples from `first` on that have each of the words in one of these blocks, in rising order.
    SampleNumbers with_words(const std::vector<std::string>& words, const std::vector<std::string>& blocks,
                             SampleNumber first) const;

private:
    ChunkMark last_mark() const;
    bool is_still_there(const ChunkMark& chunk) const;
    void drop_after(int64_t number);
    void write_words(const std::map<std::string, std::string>& blocks, int64_t first, int64_t end,
                     bool removing);

    Database database_;
    fs::path samples_;
    mutable std::optional<Statement> block_reader_;
};

}  // namespace reins::index
