// A histogram of the rows' lengths in tokens, with the limit marked.
#pragma once

#include <QWidget>

#include "schema/replies/check_reply.h"

namespace reins::ui {

class LengthHistogram : public QWidget {
public:
    explicit LengthHistogram(Preview preview);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    Preview preview_;
};

}  // namespace reins::ui
