reins_library(data
    SOURCES json_lines.cpp prompt_column.cpp rows.cpp text_lines.cpp
    LINK reins_contract
    PRIVATE_LINK fmt::fmt PkgConfig::UTF8PROC)
