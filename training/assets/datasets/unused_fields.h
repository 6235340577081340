// Makes sure that no field which belongs to an example is dropped in silence.
#pragma once

#include "assets/datasets/row_parts.h"

namespace reins {

// Whether all of the value's text is somewhere in the prompt or the responses.
bool is_in_example(const Json& value, const ExampleRow& example);

// The fields that some layout would use and this one does not.
class UnusedFields {
public:
    explicit UnusedFields(const RowLayout& layout);

    // Throws InputError, with a message that goes after the row's place, for such a field that holds text
    // which the example lacks. For a field of another whole layout, which TRL passes over too, it returns a
    // warning instead.
    std::string check(const ExampleRow& example) const;

private:
    FieldNames refused_;
    FieldNames passed_over_;
    FieldNames unsupported_;
    std::string layout_;  // its fields, for messages
};

}  // namespace reins
