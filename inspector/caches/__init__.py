"""A model of each caching scheme behind one interface, and the one replay that drives them."""
