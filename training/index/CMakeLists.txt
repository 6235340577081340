reins_library(index
    SOURCES answers.cpp catalog.cpp chunk.cpp filter.cpp folded_text.cpp index_file.cpp index_folder.cpp indexer.cpp
        record_reader.cpp relatives.cpp request_fields.cpp rising_phrases.cpp rows.cpp sample_csv.cpp sample_index.cpp
        selector.cpp service.cpp sqlite.cpp step_figures.cpp
    LINK reins_contract reins_text
    PRIVATE_LINK fmt::fmt PkgConfig::UTF8PROC simdjson::simdjson SQLite::SQLite3 Threads::Threads)
