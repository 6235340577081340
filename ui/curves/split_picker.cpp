#include "ui/curves/split_picker.h"

#include <QAbstractItemView>
#include <QStandardItemModel>

#include "app/curves/sample_splits.h"
#include "app/widgets/formatting.h"

namespace reins::ui {

SplitPicker::SplitPicker(app::SampleSplits& splits) : splits_(splits) {
    setObjectName("split by");
    setAccessibleName("Split by");
    setToolTip(QString("Draw one line per value of a column with 2 to %1 values").arg(app::kMaxSplitValues));
    setFixedWidth(150);
    view()->setMinimumWidth(300);
    view()->setTextElideMode(Qt::ElideMiddle);
    connect(this, &QComboBox::activated, this, [this] { splits_.choose(currentData().toString()); });
    connect(&splits, &app::SampleSplits::changed, this, &SplitPicker::list_columns);
    list_columns();
}

void SplitPicker::list_columns() {
    const auto add_disabled = [this](const QString& text) {
        addItem(text);
        qobject_cast<QStandardItemModel*>(model())->item(count() - 1)->setEnabled(false);
    };
    clear();
    addItem("nothing", QString());
    for (const auto& [name, reason] : splits_.columns()) {
        if (reason.isEmpty()) {
            addItem(app::one_line(name), name);
        } else {
            add_disabled(app::one_line(name) + " (" + reason + ')');
        }
    }
    if (count() == 1) add_disabled("The samples have no columns.");
    setCurrentIndex(splits_.column().isEmpty() ? 0 : findData(splits_.column()));
}

}  // namespace reins::ui
