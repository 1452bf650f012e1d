"""The hub's records in open formats."""
