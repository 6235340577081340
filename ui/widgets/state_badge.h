// A state as a shape, a colour and a word, so that colour never stands alone.
#pragma once

#include <QWidget>
#include <vector>

#include "ui/theme/glyph.h"

namespace reins {
enum class RunState;
struct RankStatus;
}  // namespace reins

namespace reins::ui {

struct Mark {
    Glyph glyph = Glyph::Ring;
    Tone tone = Tone::Muted;
    QString word;

    bool operator==(const Mark&) const = default;
};

Mark run_mark(RunState state);
Mark rank_mark(const RankStatus& rank);
// Slow, stalled, silent or dead. One that waits is not the cause.
bool is_troubled(const RankStatus& rank);
// One for each state, the worst first: "rank 17 silent", "63 ranks waiting".
QList<Mark> rank_summary(const std::vector<RankStatus>& ranks);

class MarkLabel : public QWidget {
    Q_OBJECT

public:
    enum class Look { Plain, Pill };

    explicit MarkLabel(Mark mark = {}, Look look = Look::Plain);

    const Mark& mark() const { return mark_; }
    void set_mark(const Mark& mark);
    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Mark mark_;
    Look look_;
};

}  // namespace reins::ui
