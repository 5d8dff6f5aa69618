"""Tables, whose rows become the records that a JSON log would hold."""
