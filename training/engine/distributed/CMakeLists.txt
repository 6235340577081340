reins_layer(distributed USES models)
