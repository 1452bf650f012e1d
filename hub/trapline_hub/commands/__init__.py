"""The commands of the [hub] extra."""
