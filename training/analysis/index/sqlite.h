// Owners of SQLite's connections, statements and transactions. Every failure is an IndexFailure.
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

    // Starts it again with these values. A text is bound as text, and must outlive the steps.
    template <class... Values>
    Statement& with(const Values&... values) {
        reset();
        [[maybe_unused]] int place = 0;
        (bind(++place, values), ...);
        return *this;
    }
    // False after the last row.
    bool step();
    int64_t whole(int column) const;
    // Lasts until the next step.
    std::string_view bytes(int column) const;

private:
    void reset();
    void bind(int place, int64_t value);
    void bind(int place, std::string_view value);

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

// Undone unless it is committed. A reading one sees the database as it was at its first statement.
class Transaction {
public:
    enum class Purpose { Reading, Writing };

    Transaction(const Database& database, Purpose purpose);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    void commit() { database_.run("COMMIT"); }

private:
    const Database& database_;
};

}  // namespace reins::index
