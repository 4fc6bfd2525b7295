"""Features of observations, for policies that are linear in them."""
