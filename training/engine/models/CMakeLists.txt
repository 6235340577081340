reins_layer(models USES backends assets)
