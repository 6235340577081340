// The responses to one prompt, laid out side by side: a column for each response, best first.
#pragma once

#include <QStringList>
#include <vector>

#include "app/conversation/conversation.h"
#include "schema/replies/reweight_reply.h"
#include "schema/replies/sample_replies.h"

namespace reins::app {

struct GroupTable {
    struct Row {
        QString title;
        QStringList cells;
        bool is_total = false;
    };

    int step = 0;
    QString prompt;  // a chat's last user message
    QStringList headings;
    std::vector<Row> rows;
    QStringList responses;
    std::vector<SharedConversation> conversations;  // one for each response; null for a single turn
};

// The group of the reply's sample, as it was recorded.
GroupTable recorded_group(const index::SampleReply& reply);
// With "before → after" in each cell that the new weights change.
GroupTable reweighted_group(const index::ReweightedGroup& group);

}  // namespace reins::app
