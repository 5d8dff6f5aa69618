"""A model of each caching scheme, and the replay that drives them."""
