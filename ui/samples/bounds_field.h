// A line edit for a number or a range. Invalid text is flagged, and leaves the range unchanged.
#pragma once

#include <QLineEdit>

#include "app/samples/sample_search.h"

namespace reins::ui {

class BoundsField : public QLineEdit {
    Q_OBJECT

public:
    BoundsField(const QString& noun, bool is_signed);

    const app::Bounds& bounds() const { return bounds_; }
    void set_bounds(const app::Bounds& bounds);

signals:
    // Emitted only for edits by the user, not by set_bounds().
    void bounds_edited();

protected:
    void focusOutEvent(QFocusEvent* event) override;

private:
    void set_invalid(bool invalid);

    bool is_signed_;
    app::Bounds bounds_;
    QAction* warning_;
};

}  // namespace reins::ui
