#include "ui/samples/filter_panel.h"

#include <QFormLayout>
#include <QKeyEvent>
#include <QScrollArea>
#include <algorithm>

#include "app/samples/sample_table.h"
#include "app/widgets/formatting.h"
#include "ui/samples/bounds_field.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"

namespace reins::ui {
namespace {

constexpr int kFilterFieldWidth = 200;
constexpr int kFilterPanelHeight = 480;

}  // namespace

FilterPanel::FilterPanel(app::SampleFilter filter, const index::SampleFacts& run, QWidget* parent)
    : QFrame(parent, Qt::Popup), filter_(std::move(filter)), form_(new QFormLayout(new QWidget)) {
    setObjectName("filters");
    setProperty("role", "popup");
    setAttribute(Qt::WA_DeleteOnClose);
    setAttribute(Qt::WA_NoMouseReplay);  // otherwise the click on its button that closes it would reopen it
    form_->setContentsMargins(14, 12, 14, 12);
    form_->setHorizontalSpacing(kGap);
    form_->setVerticalSpacing(8);
    add_range("Reward", &app::SampleFilter::reward, true);
    for (const std::string& reward : run.rewards) add_reward(app::qt(reward));
    add_range("Length", &app::SampleFilter::length, false);
    add_range("Rank", &app::SampleFilter::rank, false);
    add_range("Row", &app::SampleFilter::row, false);
    add_finish(run.finishes);
    form_->addRow(make_label("Ranges: 10..20, >= 0.5 or <= 0. Length is in tokens.", "note"));
    if (run.has_episodes) add_episode_filters(run);
    if (std::ranges::any_of(run.columns, &index::ColumnFacts::is_scalar))
        form_->addRow(make_label("Data columns", "strong"));
    for (const index::ColumnFacts& column : run.columns) {
        if (column.is_scalar) add_column(column);
    }
    QScrollArea* scroll_area = make_scroll_area(form_->parentWidget());
    scroll_area->setFocusPolicy(Qt::NoFocus);
    scroll_area->viewport()->setAutoFillBackground(false);
    make_column(this)->addWidget(scroll_area);
}

void FilterPanel::popup_below(const QWidget* button) {
    ensurePolished();
    const QSize preferred = form_->parentWidget()->sizeHint() + QSize(2, 2);
    const bool scrolls = preferred.height() > kFilterPanelHeight;
    resize(preferred.width() + (scrolls ? 12 : 0), std::min(preferred.height(), kFilterPanelHeight));
    move(button->mapToGlobal(QPoint(button->width() - width(), button->height() + 2)));
    show();
    findChild<QLineEdit*>()->setFocus();
}

void FilterPanel::keyPressEvent(QKeyEvent* event) {
    if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter) return QFrame::keyPressEvent(event);
    close();
}

BoundsField* FilterPanel::add_range(const QString& label, app::Bounds app::SampleFilter::*bounds,
                                    bool is_signed) {
    auto* field = new BoundsField(label.toLower(), is_signed);
    field->set_bounds(filter_.*bounds);
    field->setMinimumWidth(kFilterFieldWidth);
    connect(field, &BoundsField::bounds_edited, this, [this, field, bounds] {
        filter_.*bounds = field->bounds();
        emit edited(filter_);
    });
    form_->addRow(make_label(label), field);
    return field;
}

void FilterPanel::add_reward(const QString& name) {
    auto* field = new BoundsField("reward " + app::one_line(name), true);
    field->setPlaceholderText("Any value");
    if (const auto current = filter_.rewards.find(name); current != filter_.rewards.end())
        field->set_bounds(current->second);
    connect(field, &BoundsField::bounds_edited, this, [this, field, name] {
        filter_.rewards.erase(name);
        if (!field->bounds().is_unbounded()) filter_.rewards[name] = field->bounds();
        emit edited(filter_);
    });
    QLabel* label = make_label(fontMetrics().elidedText(app::one_line(name), Qt::ElideMiddle, 140));
    label->setIndent(kGap);
    form_->addRow(label, field);
}

void FilterPanel::add_choice(const QString& label, const QString& noun, QString app::SampleFilter::*value,
                             const Choices& choices) {
    auto* choice = new ComboBox;
    choice->setObjectName(label.toLower() + " filter");
    choice->setAccessibleName("Filter by " + noun);
    choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    for (const auto& [text, chosen] : choices) choice->addItem(app::one_line(text), chosen);
    choice->setCurrentIndex(std::max(0, choice->findData(filter_.*value)));
    connect(choice, &QComboBox::activated, this, [this, choice, value] {
        filter_.*value = choice->currentData().toString();
        emit edited(filter_);
    });
    form_->addRow(make_label(label), choice);
}

void FilterPanel::add_finish(const std::vector<std::string>& finishes) {
    Choices choices{{"Any reason", ""}};
    for (const std::string& reason : finishes) {
        const QString finish = app::qt(reason);
        if (!finish.isEmpty()) choices.emplace_back(app::format_finish_reason(finish), finish);
    }
    add_choice("Finish", "finish reason", &app::SampleFilter::finish, choices);
}

void FilterPanel::add_episode_filters(const index::SampleFacts& run) {
    form_->addRow(make_label("Episodes", "strong"));
    add_range("Turns", &app::SampleFilter::turns, false)->setPlaceholderText("Any number");
    add_range("Calls", &app::SampleFilter::calls, false)->setPlaceholderText("Any number");
    Choices tools{{"Any tool, or none", ""}};
    for (const std::string& tool : run.tools) tools.emplace_back(app::qt(tool), app::qt(tool));
    std::sort(tools.begin() + 1, tools.end());
    if (!run.tools.empty()) add_choice("Tool", "tool", &app::SampleFilter::tool, tools);
    Choices failures{{"With or without", ""}, {"No failure", "none"}, {"Any failure", "any"}};
    for (const std::string& failure : run.failures)
        failures.emplace_back(app::format_failure(app::qt(failure)), app::qt(failure));
    add_choice("Failure", "failure", &app::SampleFilter::failure, failures);
}

// Uses a combo box if the column has few values, otherwise a line edit.
void FilterPanel::add_column(const index::ColumnFacts& column) {
    const QString name = app::qt(column.name);
    const auto set = [this, name](const QVariant& value) {
        filter_.columns.erase(name);
        if (value.isValid()) filter_.columns[name] = value.toString();
        emit edited(filter_);
    };
    const auto current = filter_.columns.find(name);
    QWidget* field = nullptr;
    if (column.values) {
        auto* choice = new ComboBox;
        choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        choice->addItem("Any value");
        for (const std::string& text : *column.values) {
            const QString value = app::qt(text);
            choice->addItem(
                value.trimmed().isEmpty() ? '"' + app::one_line(value) + '"' : app::one_line(value), value);
        }
        if (current != filter_.columns.end()) choice->setCurrentIndex(choice->findData(current->second));
        connect(choice, &QComboBox::activated, this, [set, choice] { set(choice->currentData()); });
        field = choice;
    } else {
        auto* line = new QLineEdit(current != filter_.columns.end() ? current->second : QString());
        line->setPlaceholderText("Any value; exact match");
        connect(line, &QLineEdit::textEdited, this,
                [set](const QString& text) { set(text.isEmpty() ? QVariant() : text); });
        field = line;
    }
    field->setObjectName("column " + name);
    field->setAccessibleName("Filter by " + name);
    form_->addRow(make_label(fontMetrics().elidedText(app::one_line(name), Qt::ElideMiddle, 150)), field);
}

}  // namespace reins::ui
