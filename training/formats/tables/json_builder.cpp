#include "formats/tables/json_builder.h"

#include <fmt/format.h>

#include "formats/tables/size_limits.h"

namespace reins {

bool JsonBuilder::add(Json value) {
    if (open_.size() > kDeepestNesting) {
        return refuse(fmt::format("it is nested more than {} deep.", kDeepestNesting),
                      "Flatten that field, or remove it.");
    }
    Json& place = open_.empty() ? value_ : open_.back()->is_array() ? open_.back()->emplace_back() : *field_;
    place = std::move(value);
    if (place.is_structured()) open_.push_back(&place);
    if (open_.empty() && take_item_) take_item_(value_);
    return true;
}

bool JsonBuilder::close() {
    if (open_.empty()) return true;  // the list of items
    open_.pop_back();
    if (open_.empty() && take_item_) take_item_(value_);
    return true;
}

bool JsonBuilder::start_object(size_t /*size*/) {
    Json object = Json::object();
    // An object that grows copies all that it holds.
    if (open_.empty()) object.get_ref<Json::object_t&>().reserve(8);
    return add(std::move(object));
}

bool JsonBuilder::start_array(size_t /*size*/) {
    if (take_item_ && !std::exchange(is_in_list_, true)) return true;
    return add(Json::array());
}

bool JsonBuilder::key(const std::string& name) {
    Json& object = *open_.back();
    const size_t before = object.size();
    field_ = &object[name];
    if (object.size() == before && open_.size() == 1)
        return refuse(fmt::format("the field {} is there twice.", Json(name).dump()), "Keep one of them.");
    return object.size() <= kMostFields ||
           refuse(fmt::format("an object in it has more than {} fields.", kMostFields),
                  "Store that object as a list, or as JSON text.");
}

bool JsonBuilder::parse_error(size_t /*position*/, const std::string& /*token*/,
                              const Json::exception& error) {
    // The parser quotes input of any length.
    const std::string cause = parse_failure(error);
    syntax_fault_ = cause.substr(0, std::min<size_t>(cause.find("; last read"), 300));
    return false;
}

bool JsonBuilder::refuse(std::string rule, std::string fix) {
    broken_rule_ = std::move(rule);
    fix_ = std::move(fix);
    return false;
}

std::optional<Json> parse_within_limits(const std::string& text) {
    JsonBuilder builder;
    if (!Json::sax_parse(text, &builder)) return std::nullopt;
    return std::move(builder.result());
}

}  // namespace reins
