reins_layer(app USES schema LINK Qt6::Core PRIVATE_LINK Qt6::DBus simdjson::simdjson)
set_target_properties(reins_app PROPERTIES AUTOMOC ON)
