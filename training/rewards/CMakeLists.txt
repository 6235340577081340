reins_layer(rewards USES assets PRIVATE_LINK fmt::fmt CURL::libcurl)
