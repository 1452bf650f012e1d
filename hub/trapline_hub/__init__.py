"""The administrators' service: ingest, store, console, notifications and exports."""
