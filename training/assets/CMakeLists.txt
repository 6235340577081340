reins_layer(assets
    USES formats
    PRIVATE_LINK fmt::fmt CURL::libcurl OpenSSL::Crypto PkgConfig::PCRE2 PkgConfig::UTF8PROC)
