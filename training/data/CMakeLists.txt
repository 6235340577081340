reins_library(data
    SOURCES json_lines.cpp prompt_column.cpp prompt_maker.cpp prompts.cpp rows.cpp text_lines.cpp
    LINK reins_contract reins_text
    PRIVATE_LINK fmt::fmt PkgConfig::UTF8PROC)
