reins_library(hub
    SOURCES adapter_files.cpp adapter_plan.cpp cached_models.cpp certificates.cpp dataset_files.cpp dataset_splits.cpp
            digest.cpp families.cpp http_request.cpp hub_cache.cpp
            hub_client.cpp model_files.cpp model_info.cpp nf4.cpp pickle.cpp planned_model.cpp safetensors.cpp
            tensor_files.cpp tiny_model.cpp torch_weights.cpp zip_archive.cpp
    LINK reins_contract
    PRIVATE_LINK fmt::fmt CURL::libcurl OpenSSL::Crypto PkgConfig::PCRE2)
