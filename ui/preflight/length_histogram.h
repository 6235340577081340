// A histogram of the rows' lengths in tokens, with the limit marked.
#pragma once

#include <QWidget>

#include "app/preflight/check_report.h"

namespace reins::ui {

class LengthHistogram : public QWidget {
public:
    explicit LengthHistogram(app::DataPreview preview);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    app::DataPreview preview_;
};

}  // namespace reins::ui
