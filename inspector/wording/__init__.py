"""Evidence and advice in words, for every output. Nothing here decides anything."""
