// Over the plots: how they are drawn, and the key to their marks.
#pragma once

#include <QWidget>

#include "ui/widgets/state_badge.h"

class QCheckBox;
class QHBoxLayout;

namespace reins::app {
class CurveView;
}

namespace reins::ui {

class Choice;

class CurveTools : public QWidget {
public:
    explicit CurveTools(app::CurveView& view);

private:
    void show_what_applies();

    app::CurveView& view_;
    Choice* unit_;
    QWidget* split_;
    QCheckBox* spread_;
};

// Only what the run has.
class CurveKeys : public QWidget {
public:
    explicit CurveKeys(const app::CurveView& view);

    const QList<Mark>& keys() const { return keys_; }

private:
    void list_keys();

    const app::CurveView& view_;
    QHBoxLayout* row_;
    QList<Mark> keys_;
};

}  // namespace reins::ui
