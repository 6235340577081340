#include "ui/hosts/hosts_dialog.h"

#include <QApplication>
#include <QGridLayout>
#include <QLineEdit>
#include <QScrollArea>
#include <algorithm>

#include "app/widgets/formatting.h"
#include "ui/hosts/host_bar.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

HostsDialog::HostsDialog(app::HostList& hosts, QWidget* parent)
    : QDialog(parent),
      hosts_(hosts),
      name_(new ComboBox),
      program_(new QLineEdit),
      add_(make_button("Add", "primary")),
      error_banner_(new Banner),
      cards_(make_column(new QWidget, {}, 8)) {
    setObjectName("hosts dialog");
    setWindowTitle("Hosts");
    setAttribute(Qt::WA_DeleteOnClose);
    resize(660, 480);
    QPushButton* close = make_button("Close");
    close->setObjectName("close hosts");
    close->setAutoDefault(false);
    QScrollArea* scroll_area = make_scroll_area(cards_->parentWidget());
    scroll_area->setFocusPolicy(Qt::NoFocus);
    QVBoxLayout* column = make_column(this, {kPageMargin, 16, kPageMargin, 16});
    column->addWidget(make_label("Hosts", "title"));
    column->addWidget(
        make_paragraph("Machines to run on, through your own ssh, keys and configuration. Each "
                       "needs the Reins backend, and a login without prompts.",
                       "muted"));
    column->addLayout(make_form());
    column->addWidget(error_banner_);
    column->addWidget(scroll_area, 1);
    column->addWidget(close, 0, Qt::AlignRight);

    connect(close, &QPushButton::clicked, this, &QDialog::accept);
    connect(add_, &QPushButton::clicked, this, &HostsDialog::add);
    connect(name_, &QComboBox::editTextChanged, this, &HostsDialog::show_add_button);
    connect(&hosts, &app::HostList::changed, this, &HostsDialog::show_hosts);
    connect(&hosts, &app::HostList::refused, this, [this](const QString& message) {
        error_banner_->show_message(message);
        if (name_->currentText().isEmpty()) name_->setEditText(sent_name_);
        if (program_->text().isEmpty()) program_->setText(sent_program_);
    });
    show_hosts();
    name_->setFocus();
    hosts.reload();
}

QLayout* HostsDialog::make_form() {
    name_->setObjectName("host name");
    name_->setAccessibleName("Name of the host");
    name_->setEditable(true);
    name_->setInsertPolicy(QComboBox::NoInsert);
    name_->lineEdit()->setPlaceholderText("From ~/.ssh/config, or user@address");
    program_->setObjectName("host program");
    program_->setAccessibleName("Path of reins on the host");
    program_->setPlaceholderText("If it is not on the PATH");
    add_->setObjectName("add host");
    add_->setDefault(true);
    auto* form = new QGridLayout;
    form->setHorizontalSpacing(8);
    form->setVerticalSpacing(4);
    form->addWidget(make_label("Name", "note"), 0, 0);
    form->addWidget(make_label("Path of reins on the host", "note"), 0, 1);
    form->addWidget(name_, 1, 0);
    form->addWidget(program_, 1, 1);
    form->addWidget(add_, 1, 2);
    form->setColumnStretch(0, 6);
    form->setColumnStretch(1, 5);
    return form;
}

void HostsDialog::add() {
    error_banner_->show_message({});
    sent_name_ = name_->currentText().trimmed();
    sent_program_ = program_->text().trimmed();
    hosts_.add(sent_name_, sent_program_);
    name_->clearEditText();
    program_->clear();
    name_->setFocus();
}

void HostsDialog::show_add_button() {
    const app::Host typed{name_->currentText().trimmed()};
    add_->setEnabled(!typed.is_local());
    add_->setText(std::ranges::count(hosts_.hosts(), typed, &app::ListedHost::host) > 0 ? "Save" : "Add");
}

void HostsDialog::show_hosts() {
    const std::vector<app::ListedHost> hosts = hosts_.hosts();
    QStringList names = hosts_.ssh_hosts();
    for (const app::ListedHost& listed : hosts) names.removeAll(listed.host.name);
    if (names != std::exchange(suggested_names_, names)) {
        const QString typed = name_->currentText();
        name_->clear();
        name_->addItems(names);
        name_->setCurrentIndex(-1);
        name_->setEditText(typed);
    }
    show_add_button();

    // Otherwise the focus could move, unnoticed, to another host's Remove button.
    if (cards_->parentWidget()->isAncestorOf(QApplication::focusWidget())) name_->setFocus();
    clear_layout(cards_);
    for (const app::ListedHost& listed : hosts) cards_->addWidget(make_card(listed));
    if (hosts.empty())
        cards_->addWidget(make_paragraph("No host has been added. Choose or type a name above.", "note"));
    cards_->addStretch(1);
    chain_tab_order(cards_, add_);
}

QWidget* HostsDialog::make_card(const app::ListedHost& listed) {
    auto* name = new ElidedLabel;
    name->setFont(scaled_font(1, QFont::DemiBold));
    name->set_text({}, listed.host.name);
    QHBoxLayout* heading = make_row();
    heading->addWidget(name, 1);
    heading->addWidget(new StateBadge(link_badge(listed.link), StateBadge::Shape::Pill));
    const auto add_button = [&](const QString& title, const std::function<void()>& callback) {
        QPushButton* button = make_button(title, "quiet");
        button->setObjectName(title.toLower() + ' ' + listed.host.name);
        button->setAutoDefault(true);
        connect(button, &QPushButton::clicked, this, callback);
        heading->addWidget(button);
    };
    if (!listed.link.error.isEmpty())
        add_button("Try again", [this, listed] { hosts_.retry_now(listed.host); });
    add_button("Change path", [this, listed] {
        name_->setEditText(listed.host.name);
        program_->setText(listed.program);
        program_->setFocus();
    });
    add_button("Remove", [this, listed] { hosts_.remove(listed.host); });

    QStringList details;
    if (listed.devices) details << app::describe_host_devices(*listed.devices);
    if (!listed.program.isEmpty()) details << listed.program;
    QFrame* card = make_frame("card");
    QVBoxLayout* column = make_column(card, {14, 10, 10, 12}, 4);
    column->addLayout(heading);
    if (!details.isEmpty()) column->addWidget(make_paragraph(details.join("  ·  "), "note"));
    if (!listed.link.error.isEmpty()) column->addWidget(make_paragraph(listed.link.error));
    return card;
}

}  // namespace reins::ui
