reins_library(data
    SOURCES answer_spans.cpp example_maker.cpp example_rows.cpp examples.cpp holdout.cpp json_lines.cpp
            prompt_column.cpp prompt_maker.cpp prompts.cpp row_fields.cpp rows.cpp shared_prompt.cpp
            text_lines.cpp
    LINK reins_contract reins_text
    PRIVATE_LINK reins_hub reins_rewards fmt::fmt PkgConfig::UTF8PROC)
