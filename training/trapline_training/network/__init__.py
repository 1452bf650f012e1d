"""From published weights to an int8 TFLite graph."""
