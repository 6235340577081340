// A field's label, with the mark of a changed value and the links that reset and sweep it.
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

    // The link that sweeps shows only while the pointer or the focus is on the field.
    void set_active(bool active);

signals:
    void reset_wanted();
    void sweep_wanted();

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
