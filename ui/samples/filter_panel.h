// The pop-up for the filters that do not fit in the search bar: rewards, length, rank, finish reason, tools
// and data columns.
#pragma once

#include <QFrame>

#include "app/samples/sample_search.h"
#include "schema/replies/sample_replies.h"

class QFormLayout;

namespace reins::ui {

class BoundsField;

// Deletes itself when it closes.
class FilterPanel : public QFrame {
    Q_OBJECT

public:
    FilterPanel(app::SampleFilter filter, const index::SampleFacts& run, QWidget* parent);

    void popup_below(const QWidget* button);

signals:
    void edited(const reins::app::SampleFilter& filter);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    BoundsField* add_range(const QString& label, app::Bounds app::SampleFilter::*bounds, bool is_signed);
    void add_reward(const QString& name);
    // Each choice is a text and the filter's value. The first should be the empty value.
    using Choices = QList<std::pair<QString, QString>>;
    void add_choice(const QString& label, const QString& noun, QString app::SampleFilter::*value,
                    const Choices& choices);
    void add_finish(const std::vector<std::string>& finishes);
    void add_episode_filters(const index::SampleFacts& run);
    void add_column(const index::ColumnFacts& column);

    app::SampleFilter filter_;
    QFormLayout* form_;
};

}  // namespace reins::ui
