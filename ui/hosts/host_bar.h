// The foot of the sidebar: each host with its state, and the way to add one.
#pragma once

#include <QWidget>

#include "app/hosts/host_list.h"
#include "ui/widgets/state_badge.h"

class QVBoxLayout;

namespace reins::ui {

Mark link_mark(const app::LinkState& link);

class HostBar : public QWidget {
public:
    explicit HostBar(app::HostList& hosts);

private:
    void show_hosts();

    app::HostList& hosts_;
    QVBoxLayout* rows_;
};

}  // namespace reins::ui
