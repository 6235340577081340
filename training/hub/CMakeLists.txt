reins_library(hub
    SOURCES adapter_files.cpp digest.cpp http_request.cpp hub_cache.cpp hub_client.cpp model_files.cpp
            model_info.cpp nf4.cpp planned_model.cpp safetensors.cpp tiny_model.cpp
            adapter_plan.cpp families.cpp
    LINK reins_contract
    PRIVATE_LINK fmt::fmt CURL::libcurl OpenSSL::Crypto PkgConfig::PCRE2)
