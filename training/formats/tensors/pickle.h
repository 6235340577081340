// Reads a Python pickle as plain data. Calls are recorded, never executed.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "formats/tensors/byte_reader.h"

namespace reins {

struct PickleValue {
    enum class Kind {
        None,
        Integer,     // `number`; also true and false
        Opaque,      // a float or a long integer, with its bytes in `text`
        Text,        // `text`
        Sequence,    // a tuple or list of `items`
        Dictionary,  // `entries`
        Global,      // "module.name" in `text`
        Call,        // of the global `text` with the arguments `items`; `entries` were set on its result
        Persistent,  // something kept outside the pickle, described by `items`
    };

    Kind kind = Kind::None;
    int64_t number = 0;
    std::string text;
    // These may form cycles.
    std::vector<const PickleValue*> items;
    std::vector<std::pair<const PickleValue*, const PickleValue*>> entries;
};

struct Pickle {
    Pickle() = default;
    Pickle(Pickle&&) = default;

    std::deque<PickleValue> values;
    const PickleValue* root = nullptr;
};

// Reads one pickle of protocol 2 to 5, and leaves `in` after it. Throws WeightsError on damage, and on a
// global that `is_allowed` does not accept.
Pickle read_pickle(ByteReader& in, const std::function<bool(const std::string&)>& is_allowed);

}  // namespace reins
