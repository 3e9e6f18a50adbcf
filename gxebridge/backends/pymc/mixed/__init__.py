"""Mixed models. `graph` states the posterior as a `pm.Model`, and `plan` picks NUTS or a faster sampler of it."""
