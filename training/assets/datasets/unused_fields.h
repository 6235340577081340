// Makes sure that no field that belongs to an example is dropped silently.
#pragma once

#include "assets/datasets/row_parts.h"

namespace reins {

// Whether all of the value's text is somewhere in the prompt or the responses.
bool is_in_example(const Json& value, const ExampleRow& example);

// The fields that some layout would use and this one does not.
class UnusedFields {
public:
    explicit UnusedFields(const RowLayout& layout);

    // Throws InputError if such a field has text that the example lacks; the message follows the row's
    // location. If the field belongs to another complete layout, which TRL ignores too, returns a warning
    // instead.
    std::string check(const ExampleRow& example) const;

private:
    FieldNames refused_;
    FieldNames warned_;
    FieldNames unsupported_;
    std::string layout_;  // the layout's fields, for messages
};

}  // namespace reins
