#include "ui/hosts/host_bar.h"

#include <algorithm>

#include "ui/hosts/hosts_dialog.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"

namespace reins::ui {

Badge link_badge(const app::LinkState& link) {
    using enum app::LinkState::Kind;
    if (link.kind == Up) return {Icon::Check, ColorRole::Good, "connected"};
    if (link.kind == Down) return {Icon::Alert, ColorRole::Warning, "offline"};
    if (link.kind == NeedsUser) return {Icon::Cross, ColorRole::Danger, "needs action"};
    return {Icon::Ring, ColorRole::Muted, "connecting"};
}

HostBar::HostBar(app::HostList& hosts) : hosts_(hosts), rows_(make_column(nullptr, {10, 0, 10, 2}, 6)) {
    QPushButton* edit = make_button("Add…", "quiet");
    edit->setObjectName("hosts");
    edit->setAccessibleName("Hosts");
    edit->setToolTip("Run on other machines, over SSH (Ctrl+Shift+H)");
    QHBoxLayout* titles = make_row(nullptr, {10, 0, 0, 0});
    titles->addWidget(make_label("Hosts", "note"), 1);
    titles->addWidget(edit);
    QVBoxLayout* column = make_column(this, {}, 2);
    column->addWidget(make_frame("rule"));
    column->addLayout(titles);
    column->addLayout(rows_);
    connect(edit, &QPushButton::clicked, this, [this] { (new HostsDialog(hosts_, window()))->open(); });
    connect(&hosts, &app::HostList::changed, this, [this, edit] {
        edit->setText(hosts_.hosts().empty() ? "Add…" : "Edit…");
        show_hosts();
    });
}

void HostBar::show_hosts() {
    clear_layout(rows_);
    std::vector<app::ListedHost> hosts = hosts_.hosts();
    // Limited, to leave space for the run list. Hosts with a problem are listed first, so that they stay
    // visible.
    constexpr size_t max_rows = 5;
    if (hosts.size() > max_rows)
        std::ranges::stable_sort(hosts, {},
                                 [](const app::ListedHost& listed) { return listed.link.is_up(); });
    for (size_t i = 0; i < std::min(hosts.size(), max_rows); ++i) {
        const app::ListedHost& listed = hosts[i];
        auto* name = new ElidedLabel;
        name->set_text({}, listed.host.name);
        auto* state = new StateBadge(link_badge(listed.link));
        state->setObjectName("host " + listed.host.name);
        auto* entry = new QWidget;
        const QString about = listed.link.is_up() && listed.devices
                                  ? app::describe_host_devices(*listed.devices)
                                  : listed.link.error;
        entry->setToolTip(plain_tooltip((listed.host.name + '\n' + about).trimmed()));
        QHBoxLayout* row = make_row(entry);
        row->addWidget(name, 1);
        row->addWidget(state);
        rows_->addWidget(entry);
    }
    if (hosts.size() > max_rows)
        rows_->addWidget(make_label(QString("and %1 more").arg(hosts.size() - max_rows), "note"));
}

}  // namespace reins::ui
