// A field for a number or a range of numbers. A text that is neither is marked, and leaves the range as it
// was.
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
    // Only when the user changes them.
    void bounds_edited();

protected:
    void focusOutEvent(QFocusEvent* event) override;

private:
    void mark_refused(bool refused);

    bool is_signed_;
    app::Bounds bounds_;
    QAction* warning_;
};

}  // namespace reins::ui
