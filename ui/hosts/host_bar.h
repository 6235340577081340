// The bottom of the sidebar: each host with its connection state, and a button to add or edit hosts.
#pragma once

#include <QWidget>

#include "app/hosts/host_list.h"
#include "ui/widgets/state_badge.h"

class QVBoxLayout;

namespace reins::ui {

Badge link_badge(const app::LinkState& link);

class HostBar : public QWidget {
public:
    explicit HostBar(app::HostList& hosts);

private:
    void show_hosts();

    app::HostList& hosts_;
    QVBoxLayout* rows_;
};

}  // namespace reins::ui
