#include "formats/tables/json_builder.h"

#include <fmt/format.h>

#include "formats/tables/size_limits.h"

namespace reins {

bool JsonBuilder::add(Json value) {
    if (open_.size() > kMaxRowDepth) {
        return refuse(fmt::format("it is nested more than {} deep.", kMaxRowDepth),
                      "Flatten that field, or remove it.");
    }
    Json& slot = open_.empty() ? value_ : open_.back()->is_array() ? open_.back()->emplace_back() : *field_;
    slot = std::move(value);
    if (slot.is_structured()) open_.push_back(&slot);
    if (open_.empty() && on_item_) on_item_(value_);
    return true;
}

bool JsonBuilder::close() {
    if (open_.empty()) return true;  // the end of the outer array
    open_.pop_back();
    if (open_.empty() && on_item_) on_item_(value_);
    return true;
}

bool JsonBuilder::start_object(size_t /*size*/) {
    Json object = Json::object();
    // Reserve, since a growing object copies all its content.
    if (open_.empty()) object.get_ref<Json::object_t&>().reserve(8);
    return add(std::move(object));
}

bool JsonBuilder::start_array(size_t /*size*/) {
    if (on_item_ && !std::exchange(is_in_list_, true)) return true;
    return add(Json::array());
}

bool JsonBuilder::key(const std::string& name) {
    Json& object = *open_.back();
    const size_t before = object.size();
    field_ = &object[name];
    if (object.size() == before && open_.size() == 1)
        return refuse(fmt::format("the field {} appears twice.", Json(name).dump()), "Keep one of them.");
    return object.size() <= kMaxFields ||
           refuse(fmt::format("an object in it has more than {} fields.", kMaxFields),
                  "Store that object as a list, or as a JSON string.");
}

bool JsonBuilder::parse_error(size_t /*position*/, const std::string& /*token*/,
                              const Json::exception& error) {
    // Shorten the message, since the parser quotes input of any length.
    const std::string cause = parse_failure(error);
    syntax_error_ = cause.substr(0, std::min<size_t>(cause.find("; last read"), 300));
    return false;
}

bool JsonBuilder::refuse(std::string rule, std::string fix) {
    limit_error_ = std::move(rule);
    fix_ = std::move(fix);
    return false;
}

std::optional<Json> parse_within_limits(const std::string& text) {
    JsonBuilder builder;
    if (!Json::sax_parse(text, &builder)) return std::nullopt;
    return std::move(builder.result());
}

}  // namespace reins
