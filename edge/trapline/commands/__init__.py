"""One module for each command of the base install. They parse, call and print."""
