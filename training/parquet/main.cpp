// reins-parquet: prints the Parquet file on its standard input as JSON Lines, one object a row. The last
// line is a list: [] after the last row, [cause] for a faulty file, or [cause, fix] for a faulty next row.
#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/float16.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/properties.h>
#include <unistd.h>

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "data/size_limits.h"

namespace reins {
namespace {

using Json = nlohmann::ordered_json;

constexpr int64_t kBatchRows = 256;
constexpr int64_t kMostArrowMemory = int64_t{4} << 30;

struct RowFault {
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

// Turns one row's values into JSON, and stops where a short file would make a huge row.
class RowConverter {
public:
    Json value(const arrow::Array& array, int64_t at, size_t depth) {
        using Type = arrow::Type;
        spend(1);
        if (depth > kDeepestNesting) {
            throw RowFault{"is nested more than " + std::to_string(kDeepestNesting) + " deep.",
                           "Flatten that field, or remove it."};
        }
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
                const auto& coded = as<arrow::DictionaryArray>(array);
                return value(*coded.dictionary(), coded.GetValueIndex(at), depth);
            }
            case Type::EXTENSION:
                return value(*as<arrow::ExtensionArray>(array).storage(), at, depth);
            default: {  // dates, times and decimals
                PARQUET_ASSIGN_OR_THROW(const auto scalar, array.GetScalar(at));
                return text(scalar->ToString());
            }
        }
    }

    void spend(size_t bytes) {
        bytes_ += bytes;
        if (bytes_ <= kLongestRow) return;
        throw RowFault{"makes it longer than " + std::to_string(kLongestRow >> 20) + " MiB.",
                       "Shorten that field, or remove it."};
    }

private:
    Json text(std::string_view bytes) {
        spend(bytes.size());
        return std::string(bytes);
    }

    Json list(const arrow::Array& items, size_t depth) {
        Json values = Json::array();
        for (int64_t at = 0; at < items.length(); ++at) values.push_back(value(items, at, depth + 1));
        return values;
    }

    Json object(const arrow::StructArray& array, int64_t at, size_t depth) {
        Json fields = Json::object();
        for (int field = 0; field < array.num_fields(); ++field) {
            const std::string& name = array.type()->field(field)->name();
            spend(name.size());
            fields[name] = value(*array.field(field), at, depth + 1);
        }
        return fields;
    }

    Json map(const arrow::MapArray& array, int64_t at, size_t depth) {
        if (static_cast<size_t>(array.value_length(at)) > kMostFields) {
            throw RowFault{"has more than " + std::to_string(kMostFields) + " keys.",
                           "Store it as a list, or as JSON text."};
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
        try {
            line.append(column > 0 ? "," : "").append(Json(name).dump()).append(":");
            line.append(converter.value(*batch.column(column), row, 1).dump());
        } catch (const RowFault& fault) {
            throw RowFault{"the field \"" + name + "\" " + fault.cause, fault.fix};
        } catch (const Json::type_error&) {
            throw RowFault{"the field \"" + name + "\" holds bytes that are no UTF-8 text.",
                           "Write the file without that column, or mend the value."};
        }
    }
    return line + "}\n";
}

void print_rows() {
    arrow::CappedMemoryPool pool(arrow::system_memory_pool(), kMostArrowMemory);
    PARQUET_ASSIGN_OR_THROW(const auto file, arrow::io::ReadableFile::Open(STDIN_FILENO, &pool));
    PARQUET_ASSIGN_OR_THROW(const int64_t size, file->GetSize());
    // Page by page, since one row group may be the whole file.
    parquet::ReaderProperties pages(&pool);
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties batches(false);
    batches.set_pre_buffer(false);
    batches.set_batch_size(kBatchRows);
    parquet::arrow::FileReaderBuilder builder;
    PARQUET_THROW_NOT_OK(builder.Open(file, pages));
    PARQUET_ASSIGN_OR_THROW(const auto reader, builder.memory_pool(&pool)->properties(batches)->Build());
    PARQUET_ASSIGN_OR_THROW(const auto stream, reader->GetRecordBatchReader());

    int64_t printed = 0;
    for (std::shared_ptr<arrow::RecordBatch> batch; std::cout;) {
        PARQUET_THROW_NOT_OK(stream->ReadNext(&batch));
        if (!batch) return;
        PARQUET_THROW_NOT_OK(batch->ValidateFull());
        for (int64_t row = 0; row < batch->num_rows(); ++row) {
            const std::string line = row_line(*batch, row);
            printed += std::ssize(line);
            if (printed > std::max(kFreelyUnpacked, kLargestParquetRatio * size)) {
                throw RowFault{"with it the file unpacks to over " + std::to_string(kFreelyUnpacked >> 20) +
                                   " MiB, and over " + std::to_string(kLargestParquetRatio) +
                                   " times its size.",
                               "If it really is your data, save it as JSON Lines."};
            }
            std::cout << line;
        }
    }
}

}  // namespace
}  // namespace reins

int main() {
    using reins::Json;
    std::ios::sync_with_stdio(false);
    Json end = Json::array();
    try {
        reins::print_rows();
    } catch (const reins::RowFault& fault) {
        end = Json::array({fault.cause, fault.fix});
    } catch (const std::exception& error) {
        end.push_back(error.what());
    }
    std::cout << end.dump(-1, ' ', false, Json::error_handler_t::replace) << std::endl;
    return end.empty() ? 0 : 2;
}
