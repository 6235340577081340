#include "control/download/offer.h"

#include <fmt/format.h>

#include <set>
#include <stdexcept>

#include "base/files/files.h"
#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(OfferedFile, field("path", it.path), field("size", it.size), field("stamp", it.stamp))

REINS_REPLY_FIELDS(Offer, field("run", it.run), field("version", it.version), field("is_model", it.is_model),
                   field("step", it.step), field("is_live", it.is_live), field("is_private", it.is_private),
                   field("files", it.files))

REINS_REPLY_FIELDS(FileRequest, field("file", it.file), field("from", it.from))

void require_safe_offer(const Offer& offer) {
    std::set<fs::path> paths;
    int64_t total = 0;
    for (const OfferedFile& file : offer.files) {
        if (is_contained_path(file.path) && paths.insert(file.path).second && file.size >= 0 &&
            !__builtin_add_overflow(total, file.size, &total))
            continue;
        throw std::runtime_error(
            fmt::format("The host listed the file {} twice, with an invalid size, or outside the download's "
                        "folder. Nothing was copied. Check the Reins that is installed there.",
                        Json(file.path).dump(-1, ' ', true, Json::error_handler_t::replace)));
    }
    if (paths.empty())
        throw std::runtime_error("The host listed no files. Check the Reins that is installed there.");
}

}  // namespace reins
