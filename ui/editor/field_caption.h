// A field's label, with a marker for a changed value and the Reset and Sweep links.
#pragma once

#include <QWidget>
#include <string>

class QPushButton;

namespace reins {
struct Setting;
namespace app {
class ConfigDraft;
}
}  // namespace reins

namespace reins::ui {

class FieldCaption : public QWidget {
    Q_OBJECT

public:
    FieldCaption(std::string key, const app::ConfigDraft& draft);

    // A field is active while it is hovered or focused. The Sweep link appears only then.
    void set_active(bool active);

signals:
    void reset_requested();
    void sweep_requested();

private:
    void refresh();

    std::string key_;
    const Setting& setting_;
    const app::ConfigDraft& draft_;
    QWidget* changed_;
    QPushButton* reset_;
    QPushButton* sweep_;
    bool active_ = false;
};

}  // namespace reins::ui
