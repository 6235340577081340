// Asks for a live run's new learning rate or KL coefficient, and passes it to `reins set`.
#pragma once

#include <QDialog>
#include <vector>

class QLineEdit;
class QPushButton;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class Banner;

// Deletes itself when it closes. `run` must outlive `parent`.
class LiveChangeDialog : public QDialog {
    Q_OBJECT

public:
    // The field of `first_setting` gets the focus.
    LiveChangeDialog(app::AttachedRun& run, const QString& first_setting, QWidget* parent);

signals:
    void changed(const QString& message);

private:
    void apply();

    app::AttachedRun& run_;
    std::vector<QLineEdit*> fields_;  // each field's object name is its setting's key
    Banner* error_banner_;
    QPushButton* apply_;
};

}  // namespace reins::ui
