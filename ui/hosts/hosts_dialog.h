// The dialog that adds and removes hosts, and shows their connection errors in full.
#pragma once

#include <QDialog>

#include "app/hosts/host_list.h"

class QComboBox;
class QLineEdit;
class QPushButton;
class QVBoxLayout;

namespace reins::ui {

class Banner;

// Deletes itself when it is closed.
class HostsDialog : public QDialog {
public:
    HostsDialog(app::HostList& hosts, QWidget* parent);

private:
    QLayout* make_form();
    QWidget* make_card(const app::ListedHost& listed);
    void show_hosts();
    void show_add_button();
    void add();

    app::HostList& hosts_;
    QComboBox* name_;
    QLineEdit* program_;
    QPushButton* add_;
    Banner* error_banner_;
    QVBoxLayout* cards_;
    QStringList suggested_names_;
    // The last submitted values, restored to the fields if the host is refused.
    QString sent_name_;
    QString sent_program_;
};

}  // namespace reins::ui
