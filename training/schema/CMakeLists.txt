reins_layer(schema USES base PRIVATE_LINK fmt::fmt)
