reins_layer(analysis
    USES rewards
    PRIVATE_LINK fmt::fmt PkgConfig::UTF8PROC simdjson::simdjson SQLite::SQLite3)
