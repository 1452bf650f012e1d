"""The hub's database: its tables, their migrations, and transactions."""
