// A sample's stats, each reward with its fields, and its row's data columns, as wrapping plain text.
#pragma once

#include <QTextEdit>
#include <optional>

#include "app/run/run_records.h"

namespace reins::ui {

class SampleInfoView : public QTextEdit {
public:
    static constexpr int kWidth = 300;

    SampleInfoView();

    // Null clears the view.
    void show_sample(const app::Sample* sample);

private:
    enum class RowStyle { Heading, Total, Value, Field };

    void write();
    void add_episode(const app::Conversation& conversation);
    void add(const QString& name, const QString& value, RowStyle style = RowStyle::Value);

    std::optional<app::Sample> sample_;
};

}  // namespace reins::ui
