// A sample's figures, each reward with its fields, and its row's columns, as plain text that wraps.
#pragma once

#include <QTextEdit>
#include <optional>

#include "app/run/run_records.h"

namespace reins::ui {

class SampleFacts : public QTextEdit {
public:
    static constexpr int kWidth = 300;

    SampleFacts();

    // Null for none.
    void show_sample(const app::Sample* sample);

private:
    enum class Look { Heading, Total, Figure, Field };

    void write();
    void add(const QString& name, const QString& value, Look look = Look::Figure);

    std::optional<app::Sample> sample_;
};

}  // namespace reins::ui
