#include "ui/hosts/host_choice.h"

#include "app/backend/background.h"
#include "app/editor/config_draft.h"
#include "app/hosts/copy_notes.h"
#include "app/hosts/host_list.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/choice.h"

namespace reins::ui {

HostChoice::HostChoice(app::ConfigDraft& draft, const app::HostList& hosts)
    : draft_(draft), hosts_(hosts), choice_(new Choice), copies_(make_paragraph({}, "note")) {
    choice_->setObjectName("run on");
    choice_->setFixedWidth(200);
    QLabel* title = make_label("Run o&n");
    title->setBuddy(choice_);
    QHBoxLayout* row = make_row(this, {}, 10);
    row->addWidget(title);
    row->addWidget(choice_);
    row->addWidget(copies_, 1);
    pause_.setSingleShot(true);
    connect(&pause_, &QTimer::timeout, this, &HostChoice::show_copies);
    connect(choice_, &QComboBox::activated, this,
            [this] { draft_.set_host({choice_->currentData().toString()}); });
    connect(&hosts, &app::HostList::changed, this, &HostChoice::show_hosts);
    connect(&draft, &app::ConfigDraft::changed, this, [this] {
        if (choice_->currentData().toString() != draft_.host().name) show_hosts();
        pause_.start(300);
    });
    hide();
    QTimer::singleShot(0, this, &HostChoice::show_hosts);
}

void HostChoice::show_hosts() {
    QStringList names;
    for (const app::ListedHost& listed : hosts_.hosts()) names << listed.host.name;
    // A host that was removed stays while it is chosen: a run must not move to this machine unasked.
    if (!draft_.host().is_local() && !names.contains(draft_.host().name)) names << draft_.host().name;
    if (choice_->count() == 0 || names != names_) {
        const bool gains_first_host = names_.isEmpty() && !names.isEmpty();
        names_ = names;
        choice_->clear();
        choice_->addItem("This machine", QString());
        for (const QString& name : names) choice_->addItem(name, name);
        if (gains_first_host && !hosts_.trains_here() && draft_.host().is_local())
            draft_.set_host({names.front()});
    }
    choice_->setCurrentIndex(static_cast<int>(names.indexOf(draft_.host().name)) + 1);
    setVisible(!names.isEmpty());
}

void HostChoice::show_copies() {
    const auto show = [this, asked = ++notes_asked_](const QString& words) {
        if (asked == notes_asked_) copies_->setText(words);
    };
    app::in_background(
        this,
        [host = draft_.host(), document = draft_.first_run()] {
            return app::copies_in_words(host, document);
        },
        show, show);
}

}  // namespace reins::ui
