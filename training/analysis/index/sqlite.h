// RAII wrappers for SQLite's connections, statements and transactions. Failures throw IndexFailure.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/files/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace reins::index {

// For one thread at a time.
class Database {
public:
    explicit Database(const fs::path& file);

    void run(const char* statements) const;
    sqlite3* get() const { return connection_.get(); }

private:
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

class Statement {
public:
    Statement(const Database& database, const char* sql);

    // Resets the statement and binds these values. Strings are bound as TEXT, and must outlive the steps.
    template <class... Values>
    Statement& bind_all(const Values&... values) {
        reset();
        [[maybe_unused]] int position = 0;
        (bind(++position, values), ...);
        return *this;
    }
    // Returns false after the last row.
    bool step();
    int64_t integer(int column) const;
    // Valid until the next step.
    std::string_view bytes(int column) const;

private:
    void reset();
    void bind(int position, int64_t value);
    void bind(int position, std::string_view value);

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

// Rolls back unless committed. A read transaction sees the database as it was at its first statement.
class Transaction {
public:
    enum class Mode { Reading, Writing };

    Transaction(const Database& database, Mode mode);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    void commit() { database_.run("COMMIT"); }

private:
    const Database& database_;
};

}  // namespace reins::index
