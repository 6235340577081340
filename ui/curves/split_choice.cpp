#include "ui/curves/split_choice.h"

#include <QAbstractItemView>
#include <QStandardItemModel>

#include "app/curves/sample_splits.h"
#include "app/widgets/formatting.h"

namespace reins::ui {

SplitChoice::SplitChoice(app::SampleSplits& splits) : splits_(splits) {
    setObjectName("split by");
    setAccessibleName("Split by");
    setToolTip(QString("One line for each value of a column that has 2 to %1").arg(app::kMostSplitValues));
    setFixedWidth(150);
    view()->setMinimumWidth(300);
    view()->setTextElideMode(Qt::ElideMiddle);
    connect(this, &QComboBox::activated, this, [this] { splits_.choose(currentData().toString()); });
    connect(&splits, &app::SampleSplits::changed, this, &SplitChoice::list_columns);
    list_columns();
}

void SplitChoice::list_columns() {
    const auto add_refused = [this](const QString& text) {
        addItem(text);
        qobject_cast<QStandardItemModel*>(model())->item(count() - 1)->setEnabled(false);
    };
    clear();
    addItem("nothing", QString());
    for (const auto& [name, refusal] : splits_.columns()) {
        if (refusal.isEmpty()) {
            addItem(app::one_line(name), name);
        } else {
            add_refused(app::one_line(name) + " (" + refusal + ')');
        }
    }
    if (count() == 1) add_refused("The samples have no columns.");
    setCurrentIndex(splits_.column().isEmpty() ? 0 : findData(splits_.column()));
}

}  // namespace reins::ui
