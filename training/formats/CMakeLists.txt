reins_layer(formats
    USES schema
    PRIVATE_LINK fmt::fmt OpenSSL::Crypto PkgConfig::ISAL PkgConfig::LIBZIP PkgConfig::PCRE2 PkgConfig::UTF8PROC
        reins::csv reins::protozero ZLIB::ZLIB)

if(REINS_PARQUET)
    reins_program(reins-parquet SOURCES parquet/main.cpp LINK reins::arrow nlohmann_json::nlohmann_json)
    target_include_directories(reins-parquet PRIVATE ${PROJECT_SOURCE_DIR}/training)
    add_dependencies(reins_formats reins-parquet)
endif()
