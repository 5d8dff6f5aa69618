"""Which text was sent before and where, and how two texts line up. It knows nothing of families or caches."""
