"""The experiments of the two papers that Trapline builds on, to rerun on any data set."""
