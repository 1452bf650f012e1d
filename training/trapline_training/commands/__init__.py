"""The commands of the [train] extra. They parse, call and print."""
