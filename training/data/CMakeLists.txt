reins_library(data
    SOURCES answer_spans.cpp csv_records.cpp data_file.cpp dataset.cpp example_maker.cpp example_rows.cpp
            examples.cpp field_names.cpp field_survey.cpp holdout.cpp json_builder.cpp json_lines.cpp
            packed_rows.cpp parquet_rows.cpp plain_rows.cpp prompt_maker.cpp prompts.cpp row.cpp row_fields.cpp
            row_file.cpp row_layout.cpp row_parts.cpp shared_prompt.cpp table_cells.cpp table_layout.cpp
            table_rows.cpp text_lines.cpp typed_prompt.cpp unused_fields.cpp
    LINK reins_contract reins_hub reins_text
    PRIVATE_LINK reins_libraries reins_rewards fmt::fmt PkgConfig::UTF8PROC reins::csv ZLIB::ZLIB)
if(REINS_PARQUET)
    add_dependencies(reins_data reins-parquet)
endif()
