// reins-parquet: prints the Parquet or Arrow file on standard input as JSON Lines, one object per row. The
// last line is a list: [] on success, [cause] if the file is bad, or [cause, fix] if the next row is bad.
#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/base64.h>
#include <arrow/util/float16.h>
#include <arrow/util/utf8.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/properties.h>
#include <unistd.h>

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

#include "formats/tables/size_limits.h"

namespace reins {
namespace {

using Json = nlohmann::ordered_json;

constexpr int64_t kBatchRows = 256;
constexpr int64_t kMaxArrowMemory = int64_t{4} << 30;

struct RowError {
    std::string cause;
    std::string fix;
};

// pandas stores a missing number as NaN.
Json float_value(double number) {
    if (std::isinf(number)) return number > 0 ? "inf" : "-inf";
    return std::isnan(number) ? Json() : Json(number);
}

template <typename Array>
const Array& as(const arrow::Array& array) {
    return static_cast<const Array&>(array);
}

void check_depth(size_t depth) {
    if (depth <= kMaxRowDepth) return;
    throw RowError{"is nested more than " + std::to_string(kMaxRowDepth) + " deep.",
                   "Flatten that field, or remove it."};
}

std::string uuid_text(std::string_view bytes) {
    std::string text;
    for (const unsigned char byte : bytes) {
        if (text.size() == 8 || text.size() == 13 || text.size() == 18 || text.size() == 23) text += '-';
        text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    }
    return text;
}

// Converts one row's values to JSON, and bounds its size, since a small file can expand to a huge row.
class RowConverter {
public:
    // Arrow gives all structs of a column the same fields, and pads with nulls. In messages and tools, the
    // model would be trained on those nulls.
    bool drops_padding = false;

    Json value(const arrow::Array& array, int64_t at, size_t depth) {
        using Type = arrow::Type;
        charge(1);
        check_depth(depth);
        if (array.IsNull(at)) return {};
        switch (array.type_id()) {
            case Type::BOOL:
                return as<arrow::BooleanArray>(array).Value(at);
            case Type::INT8:
                return as<arrow::Int8Array>(array).Value(at);
            case Type::INT16:
                return as<arrow::Int16Array>(array).Value(at);
            case Type::INT32:
                return as<arrow::Int32Array>(array).Value(at);
            case Type::INT64:
                return as<arrow::Int64Array>(array).Value(at);
            case Type::UINT8:
                return as<arrow::UInt8Array>(array).Value(at);
            case Type::UINT16:
                return as<arrow::UInt16Array>(array).Value(at);
            case Type::UINT32:
                return as<arrow::UInt32Array>(array).Value(at);
            case Type::UINT64:
                return as<arrow::UInt64Array>(array).Value(at);
            case Type::HALF_FLOAT:
                return float_value(
                    arrow::util::Float16::FromBits(as<arrow::HalfFloatArray>(array).Value(at)).ToDouble());
            case Type::FLOAT:
                return float_value(as<arrow::FloatArray>(array).Value(at));
            case Type::DOUBLE:
                return float_value(as<arrow::DoubleArray>(array).Value(at));
            case Type::STRING:
            case Type::BINARY:
                return text(as<arrow::BinaryArray>(array).GetView(at));
            case Type::LARGE_STRING:
            case Type::LARGE_BINARY:
                return text(as<arrow::LargeBinaryArray>(array).GetView(at));
            case Type::FIXED_SIZE_BINARY:
                return text(as<arrow::FixedSizeBinaryArray>(array).GetView(at));
            case Type::STRING_VIEW:
            case Type::BINARY_VIEW:
                return text(as<arrow::BinaryViewArray>(array).GetView(at));
            case Type::LIST:
                return list(*as<arrow::ListArray>(array).value_slice(at), depth);
            case Type::LARGE_LIST:
                return list(*as<arrow::LargeListArray>(array).value_slice(at), depth);
            case Type::LIST_VIEW:
                return list(*as<arrow::ListViewArray>(array).value_slice(at), depth);
            case Type::LARGE_LIST_VIEW:
                return list(*as<arrow::LargeListViewArray>(array).value_slice(at), depth);
            case Type::FIXED_SIZE_LIST:
                return list(*as<arrow::FixedSizeListArray>(array).value_slice(at), depth);
            case Type::STRUCT:
                return object(as<arrow::StructArray>(array), at, depth);
            case Type::MAP:
                return map(as<arrow::MapArray>(array), at, depth);
            case Type::DICTIONARY: {
                const auto& encoded = as<arrow::DictionaryArray>(array);
                return value(*encoded.dictionary(), encoded.GetValueIndex(at), depth);
            }
            case Type::EXTENSION:
                return extension(as<arrow::ExtensionArray>(array), at, depth);
            default: {  // dates, times, durations and decimals
                PARQUET_ASSIGN_OR_THROW(const auto scalar, array.GetScalar(at));
                return text(scalar->ToString());
            }
        }
    }

    void charge(size_t bytes) {
        bytes_ += bytes;
        if (bytes_ <= kMaxRowBytes) return;
        throw RowError{"makes it longer than " + std::to_string(kMaxRowBytes >> 20) + " MiB.",
                       "Shorten that field, or remove it."};
    }

private:
    // Bytes that are not UTF-8, such as an image's, become Base64.
    Json text(std::string_view bytes) {
        charge(bytes.size());
        return arrow::util::ValidateUTF8(bytes) ? std::string(bytes) : arrow::util::base64_encode(bytes);
    }

    Json extension(const arrow::ExtensionArray& array, int64_t at, size_t depth) {
        const std::string name = array.extension_type()->extension_name();
        if (name == "arrow.uuid")
            return uuid_text(as<arrow::FixedSizeBinaryArray>(*array.storage()).GetView(at));
        Json stored = value(*array.storage(), at, depth);
        if (name != "arrow.json") return stored;
        const auto limit_depth = [&](int level, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
            check_depth(depth + level);
            return true;
        };
        Json decoded = Json::parse(stored.get_ref<const std::string&>(), limit_depth, false);
        return decoded.is_discarded() ? stored : decoded;
    }

    Json list(const arrow::Array& items, size_t depth) {
        Json values = Json::array();
        for (int64_t at = 0; at < items.length(); ++at) values.push_back(value(items, at, depth + 1));
        return values;
    }

    Json object(const arrow::StructArray& array, int64_t at, size_t depth) {
        const bool is_message = array.GetFieldByName("role") || array.GetFieldByName("from");
        const bool outer_drops = std::exchange(drops_padding, drops_padding || is_message);
        Json fields = Json::object();
        for (int field = 0; field < array.num_fields(); ++field) {
            if (drops_padding && array.field(field)->IsNull(at)) continue;
            const std::string& name = array.type()->field(field)->name();
            charge(name.size());
            fields[name] = value(*array.field(field), at, depth + 1);
        }
        drops_padding = outer_drops;
        return fields;
    }

    Json map(const arrow::MapArray& array, int64_t at, size_t depth) {
        if (static_cast<size_t>(array.value_length(at)) > kMaxFields) {
            throw RowError{"has more than " + std::to_string(kMaxFields) + " keys.",
                           "Store it as a list, or as a JSON string."};
        }
        Json fields = Json::object();
        for (int64_t entry = array.value_offset(at); entry < array.value_offset(at + 1); ++entry) {
            const Json key = value(*array.keys(), entry, depth + 1);
            fields[key.is_string() ? key.get<std::string>() : key.dump()] =
                value(*array.items(), entry, depth + 1);
        }
        return fields;
    }

    size_t bytes_ = 0;
};

std::string row_line(const arrow::RecordBatch& batch, int64_t row) {
    RowConverter converter;
    std::string line = "{";
    for (int column = 0; column < batch.num_columns(); ++column) {
        const std::string& name = batch.column_name(column);
        converter.drops_padding = name == "tools" || name == "functions" || name == "chat_template_kwargs";
        try {
            line.append(column > 0 ? "," : "").append(Json(name).dump()).append(":");
            line.append(converter.value(*batch.column(column), row, 1).dump());
        } catch (const RowError& error) {
            throw RowError{"the field \"" + name + "\" " + error.cause, error.fix};
        } catch (const Json::type_error&) {
            throw RowError{"the field \"" + name + "\" has a name that is not valid UTF-8.", "Rename it."};
        }
    }
    return line + "}\n";
}

using Input = std::shared_ptr<arrow::io::RandomAccessFile>;

std::unique_ptr<parquet::arrow::FileReader> open_parquet(const Input& file, arrow::MemoryPool* pool) {
    // Page by page, since one row group may be the whole file.
    parquet::ReaderProperties pages(pool);
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties batches(false);
    batches.set_pre_buffer(false);
    batches.set_batch_size(kBatchRows);
    batches.set_arrow_extensions_enabled(true);
    parquet::arrow::FileReaderBuilder builder;
    PARQUET_THROW_NOT_OK(builder.Open(file, pages));
    PARQUET_ASSIGN_OR_THROW(auto reader, builder.memory_pool(pool)->properties(batches)->Build());
    return reader;
}

// save_to_disk writes Arrow's stream format. Arrow's file format is the same stream after 8 magic bytes.
std::shared_ptr<arrow::RecordBatchReader> open_arrow(const Input& file, arrow::MemoryPool* pool) {
    PARQUET_ASSIGN_OR_THROW(const auto magic, file->Read(8));
    if (!magic->ToString().starts_with("ARROW1")) PARQUET_THROW_NOT_OK(file->Seek(0));
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = pool;
    PARQUET_ASSIGN_OR_THROW(auto reader, arrow::ipc::RecordBatchStreamReader::Open(file, options));
    return reader;
}

void print_rows(bool is_arrow) {
    arrow::util::InitializeUTF8();
    arrow::CappedMemoryPool pool(arrow::system_memory_pool(), kMaxArrowMemory);
    PARQUET_ASSIGN_OR_THROW(const Input file, arrow::io::ReadableFile::Open(STDIN_FILENO, &pool));
    PARQUET_ASSIGN_OR_THROW(const int64_t size, file->GetSize());
    const auto parquet_file = is_arrow ? nullptr : open_parquet(file, &pool);
    std::shared_ptr<arrow::RecordBatchReader> stream;
    if (is_arrow) {
        stream = open_arrow(file, &pool);
    } else {
        PARQUET_ASSIGN_OR_THROW(stream, parquet_file->GetRecordBatchReader());
    }

    int64_t printed = 0;
    for (std::shared_ptr<arrow::RecordBatch> batch; std::cout;) {
        PARQUET_THROW_NOT_OK(stream->ReadNext(&batch));
        if (!batch) return;
        PARQUET_THROW_NOT_OK(batch->ValidateFull());
        for (int64_t row = 0; row < batch->num_rows(); ++row) {
            const std::string line = row_line(*batch, row);
            printed += std::ssize(line);
            if (printed > std::max(kUnpackRatioThreshold, kMaxParquetRatio * size)) {
                throw RowError{"with this row the file unpacks to over " +
                                   std::to_string(kUnpackRatioThreshold >> 20) + " MiB, and over " +
                                   std::to_string(kMaxParquetRatio) + " times its size.",
                               "If it really is your data, save it as JSON Lines."};
            }
            std::cout << line;
        }
    }
}

}  // namespace
}  // namespace reins

int main(int argc, char** argv) {
    using reins::Json;
    std::ios::sync_with_stdio(false);
    Json end = Json::array();
    try {
        reins::print_rows(argc > 1 && std::string_view(argv[1]) == "arrow");
    } catch (const reins::RowError& error) {
        end = Json::array({error.cause, error.fix});
    } catch (const std::exception& error) {
        end.push_back(error.what());
    }
    std::cout << end.dump(-1, ' ', false, Json::error_handler_t::replace) << std::endl;
    return end.empty() ? 0 : 2;
}
