#include "analysis/index/sqlite.h"

#include <sqlite3.h>

#include "analysis/index/chunk.h"

namespace reins::index {
namespace {

constexpr int kBusyTimeoutMs = 60'000;

void check_sqlite(int status) {
    if (status != SQLITE_OK) throw IndexFailure(sqlite3_errstr(status));
}

}  // namespace

Database::Database(const fs::path& file) : connection_(nullptr, sqlite3_close) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(
        file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(opened);
    check_sqlite(status);
    sqlite3_busy_timeout(opened, kBusyTimeoutMs);
    run("PRAGMA page_size = 16384");
    // SQLite ignores the busy timeout here when two processes create the file at once, so retry.
    constexpr int pause_ms = 20;
    const auto enable_wal = [&] {
        return sqlite3_exec(opened, "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
    };
    int outcome = enable_wal();
    for (int tries = 0; outcome == SQLITE_BUSY && tries < 100; ++tries) {
        sqlite3_sleep(pause_ms);
        outcome = enable_wal();
    }
    check_sqlite(outcome);
    run("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 33554432");
}

void Database::run(const char* statements) const {
    check_sqlite(sqlite3_exec(get(), statements, nullptr, nullptr, nullptr));
}

Statement::Statement(const Database& database, const char* sql) : statement_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* prepared = nullptr;
    check_sqlite(sqlite3_prepare_v2(database.get(), sql, -1, &prepared, nullptr));
    statement_.reset(prepared);
}

bool Statement::step() {
    const int status = sqlite3_step(statement_.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) check_sqlite(status);
    return status == SQLITE_ROW;
}

int64_t Statement::integer(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

std::string_view Statement::bytes(int column) const {
    const void* start = sqlite3_column_blob(statement_.get(), column);
    return {static_cast<const char*>(start),
            static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Statement::reset() {
    sqlite3_reset(statement_.get());
}

void Statement::bind(int position, int64_t value) {
    check_sqlite(sqlite3_bind_int64(statement_.get(), position, value));
}

void Statement::bind(int position, std::string_view value) {
    check_sqlite(sqlite3_bind_text64(statement_.get(), position, value.empty() ? "" : value.data(),
                                     value.size(), SQLITE_STATIC, SQLITE_UTF8));
}

Transaction::Transaction(const Database& database, Mode mode) : database_(database) {
    database_.run(mode == Mode::Writing ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
    if (sqlite3_get_autocommit(database_.get()) == 0)
        sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace reins::index
