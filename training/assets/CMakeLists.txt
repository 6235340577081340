reins_layer(assets
    USES formats
    PRIVATE_LINK fmt::fmt CURL::libcurl OpenSSL::Crypto PkgConfig::UTF8PROC)
