#include "ui/hosts/host_picker.h"

#include "app/backend/background.h"
#include "app/editor/config_draft.h"
#include "app/hosts/copy_notes.h"
#include "app/hosts/host_list.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"

namespace reins::ui {

HostPicker::HostPicker(app::ConfigDraft& draft, const app::HostList& hosts)
    : draft_(draft), hosts_(hosts), combo_(new ComboBox), copies_(make_paragraph({}, "note")) {
    combo_->setObjectName("run on");
    combo_->setFixedWidth(200);
    QLabel* title = make_label("Run o&n");
    title->setBuddy(combo_);
    QHBoxLayout* row = make_row(this, {}, 10);
    row->addWidget(title);
    row->addWidget(combo_);
    row->addWidget(copies_, 1);
    debounce_timer_.setSingleShot(true);
    connect(&debounce_timer_, &QTimer::timeout, this, &HostPicker::show_copies);
    connect(combo_, &QComboBox::activated, this,
            [this] { draft_.set_host({combo_->currentData().toString()}); });
    connect(&hosts, &app::HostList::changed, this, &HostPicker::show_hosts);
    connect(&draft, &app::ConfigDraft::changed, this, [this] {
        if (combo_->currentData().toString() != draft_.host().name) show_hosts();
        debounce_timer_.start(300);
    });
    hide();
    QTimer::singleShot(0, this, &HostPicker::show_hosts);
}

void HostPicker::show_hosts() {
    QStringList names;
    for (const app::ListedHost& listed : hosts_.hosts()) names << listed.host.name;
    // A removed host stays listed while it is selected, so that the run does not silently move to this
    // machine.
    if (!draft_.host().is_local() && !names.contains(draft_.host().name)) names << draft_.host().name;
    if (combo_->count() == 0 || names != names_) {
        const bool gains_first_host = names_.isEmpty() && !names.isEmpty();
        names_ = names;
        combo_->clear();
        combo_->addItem("This machine", QString());
        for (const QString& name : names) combo_->addItem(name, name);
        if (gains_first_host && !hosts_.can_train_locally() && draft_.host().is_local())
            draft_.set_host({names.front()});
    }
    combo_->setCurrentIndex(static_cast<int>(names.indexOf(draft_.host().name)) + 1);
    setVisible(!names.isEmpty());
}

void HostPicker::show_copies() {
    const auto show = [this, request_id = ++last_request_id_](const QString& description) {
        if (request_id == last_request_id_) copies_->setText(description);
    };
    app::in_background(
        this,
        [host = draft_.host(), document = draft_.first_run()] {
            return app::describe_host_copies(host, document);
        },
        show, show);
}

}  // namespace reins::ui
