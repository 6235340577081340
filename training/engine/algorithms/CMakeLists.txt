reins_layer(algorithms USES backends)
