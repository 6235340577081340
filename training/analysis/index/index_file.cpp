#include "analysis/index/index_file.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "analysis/index/folded_text.h"
#include "analysis/index/record_reader.h"
#include "base/json/json_lines.h"
#include "base/problem.h"

namespace reins::index {
namespace {

constexpr int64_t kChunkBytes = 4 << 20;

// The words table keeps no text and no positions. Its rowid is the sample's number.
constexpr const char* kTables = R"(
    CREATE TABLE IF NOT EXISTS chunks (number INTEGER PRIMARY KEY, begin_offset, end_offset, end_sample,
                                       lines_check, history, own_check, summary, entries);
    CREATE TABLE IF NOT EXISTS blocks (chunk, name, own_check, texts, PRIMARY KEY (chunk, name));
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(response, prompt, columns, content = '', detail = column,
                                                        columnsize = 0, tokenize = 'ascii');
    CREATE TABLE IF NOT EXISTS checked_file (one INTEGER PRIMARY KEY, inode, size, modified);
)";

struct FileStamp {
    int64_t inode = 0;
    int64_t size = 0;
    int64_t modified = 0;

    bool operator==(const FileStamp&) const = default;
};

// A run that is starting has no such file yet.
FileStamp stamp_of(const fs::path& file) {
    struct stat facts {};
    if (::stat(file.c_str(), &facts) != 0 && errno == ENOENT) return {};
    if (::access(file.c_str(), R_OK) != 0) {
        throw InputError("", fmt::format("Cannot read {}: {}.", file.string(), std::strerror(errno)),
                         "Check its permissions.");
    }
    return {static_cast<int64_t>(facts.st_ino), facts.st_size,
            facts.st_mtim.tv_sec * 1'000'000'000 + facts.st_mtim.tv_nsec};
}

int64_t chained_check(int64_t before, std::string_view bytes) {
    return static_cast<int64_t>(static_cast<uint64_t>(before) * 0x100000001B3 + checksum(bytes));
}

int64_t check_of_lines(const std::vector<FileLine>& lines) {
    int64_t check = 0;
    for (const FileLine& line : lines) check = chained_check(check, line.text);
    return check;
}

int64_t check_of_chunk(const ChunkMark& mark, std::string_view summary, std::string_view entries) {
    const int64_t check = chained_check(0, {reinterpret_cast<const char*>(&mark), sizeof mark});
    return chained_check(chained_check(check, summary), entries);
}

ChunkMark mark_in(const Statement& row) {
    return {row.whole(0), row.whole(1), row.whole(2), row.whole(3), row.whole(4), row.whole(5)};
}

}  // namespace

IndexFile::IndexFile(const fs::path& database, fs::path samples)
    : database_(database), samples_(std::move(samples)) {
    if (!Statement(database_, "SELECT 1 FROM sqlite_schema WHERE name = 'checked_file'").step()) {
        Transaction making(database_, Transaction::Purpose::Writing);
        database_.run(kTables);
        making.commit();
    }
    block_reader_.emplace(database_, "SELECT own_check, texts FROM blocks WHERE chunk = ? AND name = ?");
}

int64_t IndexFile::file_bytes() const {
    return stamp_of(samples_).size;
}

std::optional<ChunkMark> IndexFile::mark(int64_t number) const {
    if (number == 0) return ChunkMark();
    Statement row(database_,
                  "SELECT number, begin_offset, end_offset, end_sample, lines_check, history FROM chunks "
                  "WHERE number = ?");
    return row.with(number).step() ? std::optional(mark_in(row)) : std::nullopt;
}

ChunkMark IndexFile::last_mark() const {
    Statement row(database_,
                  "SELECT number, begin_offset, end_offset, end_sample, lines_check, history FROM chunks "
                  "ORDER BY number DESC LIMIT 1");
    return row.step() ? mark_in(row) : ChunkMark();
}

bool IndexFile::is_still_there(const ChunkMark& chunk) const {
    return check_of_lines(read_lines(samples_, chunk.begin, chunk.end - chunk.begin)) == chunk.lines_check;
}

bool IndexFile::drop_stale(bool thorough) {
    const FileStamp now = stamp_of(samples_);
    const auto last_checked = [&] {
        Statement row(database_, "SELECT inode, size, modified FROM checked_file");
        return row.step() ? FileStamp{row.whole(0), row.whole(1), row.whole(2)} : FileStamp();
    };
    const FileStamp before = last_checked();
    if (!thorough && now == before) return false;

    // The reading is done before the lock is taken, since it can be long.
    const ChunkMark last = last_mark();
    const auto holds = [&](int64_t number) {
        const std::optional<ChunkMark> chunk = mark(number);
        return chunk && is_still_there(*chunk);
    };
    int64_t kept = 0;
    if (thorough || now.inode != before.inode || now.size == before.size) {
        while (kept < last.number && holds(kept + 1)) ++kept;
    } else {
        kept = last.number;
        while (kept > 0 && !holds(kept)) --kept;
    }

    Transaction writing(database_, Transaction::Purpose::Writing);
    if (mark(last.number) != last) return true;  // another has been here
    if (kept < last.number) drop_after(kept);
    Statement(database_, "REPLACE INTO checked_file VALUES (1, ?, ?, ?)")
        .with(now.inode, now.size, now.modified)
        .step();
    writing.commit();
    return kept < last.number;
}

void IndexFile::drop_after(int64_t number) {
    const int64_t last = last_mark().number;
    if (number <= last / 2) {
        // Indexing the rest again is quicker than taking these words out.
        number = 0;
        database_.run("INSERT INTO words (words) VALUES ('delete-all')");
    }
    for (int64_t chunk = number + 1; number > 0 && chunk <= last; ++chunk) {
        std::map<std::string, std::string> blocks;
        for (const char* name : {kResponseBlock, kPromptBlock, kColumnsBlock})
            blocks[name] = block(chunk, name);
        const std::optional<ChunkMark> before = mark(chunk - 1);
        const std::optional<ChunkMark> own = mark(chunk);
        if (!before || !own) throw IndexFailure("a chunk is missing");
        write_words(blocks, before->end_sample, own->end_sample, true);
    }
    Statement(database_, "DELETE FROM chunks WHERE number > ?").with(number).step();
    Statement(database_, "DELETE FROM blocks WHERE chunk > ?").with(number).step();
}

// A table that keeps no text forgets a row only when it is given the row's words again.
void IndexFile::write_words(const std::map<std::string, std::string>& blocks, int64_t first, int64_t end,
                            bool removing) {
    Statement insert(database_,
                     removing ? "INSERT INTO words (words, rowid, response, prompt, columns) "
                                "VALUES ('delete', ?, ?, ?, ?)"
                              : "INSERT INTO words (rowid, response, prompt, columns) VALUES (?, ?, ?, ?)");
    for (int64_t sample = first; sample < end; ++sample) {
        const auto words = [&](const char* name) {
            return for_word_index(unpacked(blocks.at(name), sample - first));
        };
        insert.with(sample, words(kResponseBlock), words(kPromptBlock), words(kColumnsBlock)).step();
    }
}

bool IndexFile::extend() {
    drop_stale();
    const ChunkMark last = last_mark();
    if (file_bytes() <= last.end) return false;
    const std::vector<FileLine> lines = read_lines(samples_, last.end, kChunkBytes);
    if (lines.empty()) return false;
    // If the file was truncated and has grown again, a valid chunk on top would hide the stale ones.
    if (last.number > 0 && !is_still_there(last)) {
        drop_stale(true);
        return true;
    }
    const Chunk chunk = read_chunk(lines);
    ChunkMark mark{.number = last.number + 1,
                   .begin = last.end,
                   .end = lines.back().next,
                   .end_sample = last.end_sample + std::ssize(chunk.entries),
                   .lines_check = check_of_lines(lines)};
    mark.history = chained_check(last.history, std::to_string(mark.lines_check));
    const std::string summary = stored_summary(chunk.summary);
    const std::string_view entries(reinterpret_cast<const char*>(chunk.entries.data()),
                                   chunk.entries.size() * sizeof(Entry));

    Transaction writing(database_, Transaction::Purpose::Writing);
    if (last_mark() != last) return true;  // another was quicker
    Statement(database_, "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, CAST(? AS BLOB), CAST(? AS BLOB))")
        .with(mark.number, mark.begin, mark.end, mark.end_sample, mark.lines_check, mark.history,
              check_of_chunk(mark, summary, entries), summary, entries)
        .step();
    Statement insert(database_, "INSERT INTO blocks VALUES (?, ?, ?, CAST(? AS BLOB))");
    for (const auto& [name, texts] : chunk.blocks)
        insert.with(mark.number, name, chained_check(0, texts), texts).step();
    write_words(chunk.blocks, last.end_sample, mark.end_sample, false);
    writing.commit();
    return mark.end - mark.begin >= kChunkBytes;
}

void IndexFile::read_chunks_after(int64_t number, const ChunkVisitor& visit) const {
    Statement rows(database_, "SELECT * FROM chunks WHERE number > ? ORDER BY number");
    std::vector<Entry> entries;
    for (rows.with(number); rows.step();) {
        const ChunkMark mark = mark_in(rows);
        const std::string_view summary = rows.bytes(7);
        const std::string_view stored = rows.bytes(8);
        if (mark.number != ++number || check_of_chunk(mark, summary, stored) != rows.whole(6))
            throw IndexFailure("a chunk is damaged");
        entries.resize(stored.size() / sizeof(Entry));
        if (!stored.empty()) std::memcpy(entries.data(), stored.data(), stored.size());
        visit(mark, entries, summary_from_stored(summary));
    }
}

std::string IndexFile::block(int64_t chunk, const std::string& name) const {
    if (!block_reader_->with(chunk, name).step()) return {};
    std::string texts(block_reader_->bytes(1));
    const bool is_sound = chained_check(0, texts) == block_reader_->whole(0);
    block_reader_->with();  // lets go of the snapshot
    if (!is_sound) throw IndexFailure("a block of texts is damaged");
    return texts;
}

SampleNumbers IndexFile::with_words(const std::vector<std::string>& words,
                                    const std::vector<std::string>& blocks, SampleNumber first) const {
    // A word has only letters and digits, so nothing can end its quotes.
    const std::string query =
        fmt::format(R"({{{}}}: ("{}"))", fmt::join(blocks, " "), fmt::join(words, R"(" AND ")"));
    Statement rows(database_, "SELECT rowid FROM words WHERE words MATCH ? AND rowid >= ? ORDER BY rowid");
    SampleNumbers found;
    for (rows.with(query, first); rows.step();) found.push_back(static_cast<SampleNumber>(rows.whole(0)));
    return found;
}

}  // namespace reins::index
