// Adds and removes hosts, and says in full what is wrong with one.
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
    Banner* refusal_;
    QVBoxLayout* cards_;
    QStringList offered_;
    // What was last added, to put back if it is refused.
    QString sent_name_;
    QString sent_program_;
};

}  // namespace reins::ui
