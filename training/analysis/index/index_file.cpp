#include "analysis/index/index_file.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "analysis/index/folded_text.h"
#include "analysis/index/record_reader.h"
#include "base/json/json_lines.h"
#include "base/problem.h"
#include "formats/checksum.h"

namespace reins::index {
namespace {

// The words table keeps no text and no positions. Its rowid is the sample's number.
constexpr const char* kTables = R"(
    CREATE TABLE IF NOT EXISTS chunks (number INTEGER PRIMARY KEY, begin_offset, end_offset, end_sample,
                                       lines_check, history, own_check, summary, entries);
    CREATE TABLE IF NOT EXISTS blocks (chunk, name, own_check, texts, PRIMARY KEY (chunk, name));
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        response, prompt, columns, calls, results,
        content = '', detail = column, columnsize = 0, tokenize = 'ascii');
    CREATE TABLE IF NOT EXISTS checked_file (one INTEGER PRIMARY KEY, inode, size, modified);
)";

struct FileStamp {
    int64_t inode = 0;
    int64_t size = 0;
    int64_t modified = 0;

    bool operator==(const FileStamp&) const = default;
};

// Returns zeros if the file does not exist yet, as when a run is starting.
FileStamp stamp_of(const fs::path& file) {
    struct stat info {};
    if (::stat(file.c_str(), &info) != 0 && errno == ENOENT) return {};
    if (::access(file.c_str(), R_OK) != 0) {
        throw InputError("", fmt::format("Cannot read {}: {}.", file.string(), std::strerror(errno)),
                         "Check its permissions.");
    }
    return {static_cast<int64_t>(info.st_ino), info.st_size,
            info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec};
}

int64_t chained_checksum(int64_t before, std::string_view bytes) {
    return static_cast<int64_t>(static_cast<uint64_t>(before) * 0x100000001B3 + crc32_of_text(bytes));
}

int64_t lines_checksum_of(const std::vector<FileLine>& lines) {
    int64_t sum = 0;
    for (const FileLine& line : lines) sum = chained_checksum(sum, line.text);
    return sum;
}

int64_t chunk_checksum(const ChunkHeader& header, std::string_view summary, std::string_view entries) {
    const int64_t sum = chained_checksum(0, {reinterpret_cast<const char*>(&header), sizeof header});
    return chained_checksum(chained_checksum(sum, summary), entries);
}

ChunkHeader header_from_row(const Statement& row) {
    return {row.integer(0), row.integer(1), row.integer(2), row.integer(3), row.integer(4), row.integer(5)};
}

}  // namespace

IndexFile::IndexFile(const fs::path& database, fs::path samples)
    : database_(database), samples_(std::move(samples)) {
    if (!Statement(database_, "SELECT 1 FROM sqlite_schema WHERE name = 'checked_file'").step()) {
        Transaction creating(database_, Transaction::Mode::Writing);
        database_.run(kTables);
        creating.commit();
    }
    block_reader_.emplace(database_, "SELECT own_check, texts FROM blocks WHERE chunk = ? AND name = ?");
}

int64_t IndexFile::file_bytes() const {
    return stamp_of(samples_).size;
}

std::optional<ChunkHeader> IndexFile::header(int64_t number) const {
    if (number == 0) return ChunkHeader();
    Statement row(database_,
                  "SELECT number, begin_offset, end_offset, end_sample, lines_check, history FROM chunks "
                  "WHERE number = ?");
    return row.bind_all(number).step() ? std::optional(header_from_row(row)) : std::nullopt;
}

ChunkHeader IndexFile::last_header() const {
    Statement row(database_,
                  "SELECT number, begin_offset, end_offset, end_sample, lines_check, history FROM chunks "
                  "ORDER BY number DESC LIMIT 1");
    return row.step() ? header_from_row(row) : ChunkHeader();
}

bool IndexFile::matches_samples_file(const ChunkHeader& chunk) const {
    return lines_checksum_of(read_lines(samples_, chunk.begin, chunk.end - chunk.begin)) ==
           chunk.lines_checksum;
}

bool IndexFile::drop_stale(bool thorough) {
    const FileStamp now = stamp_of(samples_);
    const auto last_checked = [&] {
        Statement row(database_, "SELECT inode, size, modified FROM checked_file");
        return row.step() ? FileStamp{row.integer(0), row.integer(1), row.integer(2)} : FileStamp();
    };
    const FileStamp before = last_checked();
    if (!thorough && now == before) return false;

    // Read before taking the write lock, since reading can be slow.
    const ChunkHeader last = last_header();
    const auto is_current = [&](int64_t number) {
        const std::optional<ChunkHeader> chunk = header(number);
        return chunk && matches_samples_file(*chunk);
    };
    int64_t kept = 0;
    if (thorough || now.inode != before.inode || now.size == before.size) {
        while (kept < last.number && is_current(kept + 1)) ++kept;
    } else {
        kept = last.number;
        while (kept > 0 && !is_current(kept)) --kept;
    }

    Transaction writing(database_, Transaction::Mode::Writing);
    if (header(last.number) != last) return true;  // another writer changed the index
    if (kept < last.number) drop_after(kept);
    Statement(database_, "REPLACE INTO checked_file VALUES (1, ?, ?, ?)")
        .bind_all(now.inode, now.size, now.modified)
        .step();
    writing.commit();
    return kept < last.number;
}

void IndexFile::drop_after(int64_t number) {
    const int64_t last = last_header().number;
    if (number <= last / 2) {
        // Reindexing the kept chunks is faster than deleting the dropped chunks' words.
        number = 0;
        database_.run("INSERT INTO words (words) VALUES ('delete-all')");
    }
    for (int64_t chunk = number + 1; number > 0 && chunk <= last; ++chunk) {
        std::map<std::string, std::string> blocks;
        for (const char* name : {kResponseBlock, kPromptBlock, kColumnsBlock, kCallsBlock, kResultsBlock})
            blocks[name] = block(chunk, name);
        const std::optional<ChunkHeader> before = header(chunk - 1);
        const std::optional<ChunkHeader> current = header(chunk);
        if (!before || !current) throw IndexFailure("a chunk is missing");
        write_words(blocks, before->end_sample, current->end_sample, true);
    }
    Statement(database_, "DELETE FROM chunks WHERE number > ?").bind_all(number).step();
    Statement(database_, "DELETE FROM blocks WHERE chunk > ?").bind_all(number).step();
}

// A contentless FTS5 table can delete a row only when given the row's words again.
void IndexFile::write_words(const std::map<std::string, std::string>& blocks, int64_t first, int64_t end,
                            bool removing) {
    Statement insert(database_,
                     removing ? "INSERT INTO words (words, rowid, response, prompt, columns, calls, results) "
                                "VALUES ('delete', ?, ?, ?, ?, ?, ?)"
                              : "INSERT INTO words (rowid, response, prompt, columns, calls, results) "
                                "VALUES (?, ?, ?, ?, ?, ?)");
    for (int64_t sample = first; sample < end; ++sample) {
        const auto words = [&](const char* name) {
            const auto block = blocks.find(name);
            return for_word_index(block != blocks.end() ? unpacked(block->second, sample - first) : "");
        };
        insert
            .bind_all(sample, words(kResponseBlock), words(kPromptBlock), words(kColumnsBlock),
                      words(kCallsBlock), words(kResultsBlock))
            .step();
    }
}

bool IndexFile::extend() {
    drop_stale();
    const ChunkHeader last = last_header();
    if (file_bytes() <= last.end) return false;
    const std::vector<FileLine> lines = read_lines(samples_, last.end, kChunkBytes);
    if (lines.empty()) return false;
    // If the file was truncated and has grown again, a valid chunk on top would hide the stale ones.
    if (last.number > 0 && !matches_samples_file(last)) {
        drop_stale(true);
        return true;
    }
    return !append_after(last, lines) || lines.back().next - last.end >= kChunkBytes;
}

bool IndexFile::append(const std::vector<FileLine>& lines) {
    const ChunkHeader last = last_header();
    return !lines.empty() && lines.front().offset == last.end && append_after(last, lines);
}

bool IndexFile::append_after(const ChunkHeader& last, const std::vector<FileLine>& lines) {
    const Chunk chunk = read_chunk(lines);
    ChunkHeader header{.number = last.number + 1,
                       .begin = last.end,
                       .end = lines.back().next,
                       .end_sample = last.end_sample + std::ssize(chunk.entries),
                       .lines_checksum = lines_checksum_of(lines)};
    header.history = chained_checksum(last.history, std::to_string(header.lines_checksum));
    const std::string summary = stored_summary(chunk.summary);
    const std::string_view entries(reinterpret_cast<const char*>(chunk.entries.data()),
                                   chunk.entries.size() * sizeof(Entry));

    Transaction writing(database_, Transaction::Mode::Writing);
    if (last_header() != last) return false;  // another writer got there first
    Statement(database_, "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, CAST(? AS BLOB), CAST(? AS BLOB))")
        .bind_all(header.number, header.begin, header.end, header.end_sample, header.lines_checksum,
                  header.history, chunk_checksum(header, summary, entries), summary, entries)
        .step();
    Statement insert(database_, "INSERT INTO blocks VALUES (?, ?, ?, CAST(? AS BLOB))");
    for (const auto& [name, texts] : chunk.blocks)
        insert.bind_all(header.number, name, chained_checksum(0, texts), texts).step();
    write_words(chunk.blocks, last.end_sample, header.end_sample, false);
    writing.commit();
    return true;
}

void IndexFile::read_chunks_after(int64_t number, const ChunkVisitor& visit) const {
    Statement rows(database_, "SELECT * FROM chunks WHERE number > ? ORDER BY number");
    std::vector<Entry> entries;
    for (rows.bind_all(number); rows.step();) {
        const ChunkHeader header = header_from_row(rows);
        const std::string_view summary = rows.bytes(7);
        const std::string_view stored = rows.bytes(8);
        if (header.number != ++number || chunk_checksum(header, summary, stored) != rows.integer(6))
            throw IndexFailure("a chunk is damaged");
        entries.resize(stored.size() / sizeof(Entry));
        if (!stored.empty()) std::memcpy(entries.data(), stored.data(), stored.size());
        visit(header, entries, summary_from_stored(summary));
    }
}

std::string IndexFile::block(int64_t chunk, const std::string& name) const {
    if (!block_reader_->bind_all(chunk, name).step()) return {};
    std::string texts(block_reader_->bytes(1));
    const bool is_valid = chained_checksum(0, texts) == block_reader_->integer(0);
    block_reader_->bind_all();  // releases the snapshot
    if (!is_valid) throw IndexFailure("a block of texts is damaged");
    return texts;
}

SampleNumbers IndexFile::with_words(const std::vector<std::string>& words,
                                    const std::vector<std::string>& blocks, SampleNumber first) const {
    // A word has only letters and digits, so nothing can end its quotes.
    const std::string query =
        fmt::format(R"({{{}}}: ("{}"))", fmt::join(blocks, " "), fmt::join(words, R"(" AND ")"));
    Statement rows(database_, "SELECT rowid FROM words WHERE words MATCH ? AND rowid >= ? ORDER BY rowid");
    SampleNumbers found;
    for (rows.bind_all(query, first); rows.step();)
        found.push_back(static_cast<SampleNumber>(rows.integer(0)));
    return found;
}

}  // namespace reins::index
