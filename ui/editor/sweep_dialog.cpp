#include "ui/editor/sweep_dialog.h"

#include <QLineEdit>
#include <algorithm>

#include "app/editor/config_draft.h"
#include "app/editor/sweep_proposal.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/confirmation.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

// The dialog's rows, each a setting and its values.
class SweepRows : public QWidget {
public:
    explicit SweepRows(const app::ConfigDraft& draft) : keys_(app::sweepable_keys(draft)) {
        make_column(this, {}, 6);
    }

    QLineEdit* add(const app::SweepRow& row) {
        const QString number = QString::number(rows_.size());
        auto* setting = new ComboBox;
        setting->setObjectName("sweep setting " + number);
        setting->setAccessibleName("Setting");
        setting->setFixedWidth(290);
        setting->setMaxVisibleItems(16);
        for (const std::string& key : keys_)
            setting->addItem(app::qt(find_setting(key)->label) + "  ·  " + app::qt(key), app::qt(key));
        setting->setCurrentIndex(std::max(0, setting->findData(app::qt(row.key))));
        auto* values = new QLineEdit(row.values);
        values->setObjectName("sweep values " + number);
        values->setAccessibleName("Values");
        values->setPlaceholderText("values, separated by commas");
        values->setClearButtonEnabled(true);
        connect(setting, &QComboBox::activated, this, [this] { on_change(); });
        connect(values, &QLineEdit::textChanged, this, [this] { on_change(); });
        QHBoxLayout* line = make_row();
        line->addWidget(setting);
        line->addWidget(values, 1);
        static_cast<QVBoxLayout*>(layout())->addLayout(line);
        rows_.emplace_back(setting, values);
        return values;
    }

    std::vector<app::SweepRow> rows() const {
        std::vector<app::SweepRow> typed;
        typed.reserve(rows_.size());
        for (const auto& [setting, values] : rows_)
            typed.push_back({setting->currentData().toString().toStdString(), values->text()});
        return typed;
    }

    QWidget* last_setting() const { return rows_.back().first; }

    std::function<void()> on_change;

private:
    std::vector<std::string> keys_;
    std::vector<std::pair<QComboBox*, QLineEdit*>> rows_;
};

void ask_for_sweep(QWidget* parent, app::ConfigDraft& draft, const std::function<void()>& queue) {
    const Confirmation parts = make_confirmation(parent, "Sweep", {});
    parts.dialog->setObjectName("sweep dialog");
    parts.dialog->setMinimumWidth(620);
    auto* rows = new SweepRows(draft);
    QPushButton* add = make_button("Add a setting", "quiet");
    add->setObjectName("add sweep setting");
    QLabel* summary = make_paragraph({});
    summary->setObjectName("sweep summary");
    QPushButton* keep = make_button("Add to the form");
    keep->setObjectName("keep sweep");
    QLayout* buttons = parts.dialog->layout()->itemAt(1)->layout();
    static_cast<QHBoxLayout*>(buttons)->insertWidget(buttons->indexOf(parts.confirm), keep);
    parts.body->addWidget(make_label("One run for each combination", "heading"));
    parts.body->addWidget(make_paragraph(
        "The runs share the rest of the form, and train one after another. A row without values is ignored.",
        "note"));
    parts.body->addWidget(rows);
    parts.body->addWidget(add, 0, Qt::AlignLeft);
    parts.body->addStretch();
    parts.body->addWidget(summary);
    parts.confirm->setDefault(true);

    rows->on_change = [parts, rows, summary, keep, &draft] {
        const app::SweepProposal proposal = app::propose_sweep(draft, rows->rows());
        const bool is_valid = proposal.error.isEmpty();
        const QString runs = app::counted(proposal.runs, "run");
        summary->setText(!is_valid                     ? proposal.error
                         : proposal.factors.size() > 1 ? proposal.factors.join(" × ") + " = " + runs
                                                       : runs);
        set_style_property(summary, "role", is_valid ? "strong" : "error");
        parts.confirm->setText(is_valid ? "Queue " + runs : "Queue");
        parts.confirm->setEnabled(is_valid);
        keep->setEnabled(is_valid);
    };
    QWidget* first = nullptr;
    for (const app::SweepRow& row : app::initial_sweep_rows(draft)) {
        QWidget* values = rows->add(row);
        if (first == nullptr) first = values;
    }
    rows->on_change();
    const auto order_tabs = [parts] { chain_tab_order(parts.dialog->layout(), parts.confirm); };
    QObject::connect(add, &QPushButton::clicked, rows, [rows, order_tabs] {
        rows->add({});
        order_tabs();
        rows->last_setting()->setFocus();
    });
    const auto apply = [parts, rows, &draft] {
        draft.apply(app::propose_sweep(draft, rows->rows()).changes);
        parts.dialog->accept();
    };
    QObject::connect(keep, &QPushButton::clicked, rows, apply);
    QObject::connect(parts.confirm, &QPushButton::clicked, rows, [apply, queue] {
        apply();
        queue();
    });
    order_tabs();
    if (first != nullptr) first->setFocus();
    parts.dialog->open();
}

}  // namespace reins::ui
