reins_layer(rollout USES models rewards)
