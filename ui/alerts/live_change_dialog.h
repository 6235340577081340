// Asks for a live run's new learning rate, KL coefficient or reward weights, and passes them to `reins set`.
// For a run that is not training, it only previews weights, and offers a fork with them.
#pragma once

#include <QDialog>
#include <QMap>
#include <vector>

#include "base/json/json.h"
#include "schema/config/live_settings.h"

class QLineEdit;
class QPushButton;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class Banner;
class WeightsPreview;

// Deletes itself when it closes. `run` must outlive `parent`.
class LiveChangeDialog : public QDialog {
    Q_OBJECT

public:
    // The field of `first_setting` gets the focus.
    LiveChangeDialog(app::AttachedRun& run, const QString& first_setting, QWidget* parent);

signals:
    void changed(const QString& message);
    // `weights` maps each reward's name to its weight.
    void fork_requested(const QMap<QString, double>& weights);

private:
    struct Field {
        LiveSetting setting;
        QLineEdit* edit = nullptr;

        Json value() const;
    };

    QWidget* make_fields(bool is_live);
    QLineEdit* add_field(const LiveSetting& setting, const QString& label);
    void preview_weights();
    // The typed values, by key. Empty, with the error shown, if there is none or one is invalid.
    Json checked_change();
    void apply();
    void fork();

    app::AttachedRun& run_;
    Json config_;
    std::vector<Field> fields_;  // each field's object name is its setting's key
    WeightsPreview* preview_ = nullptr;
    Banner* error_banner_;
    QPushButton* apply_;
};

// Whether the run has reward weights, and groups that show their effect.
bool can_preview_weights(const app::AttachedRun& run);

}  // namespace reins::ui
