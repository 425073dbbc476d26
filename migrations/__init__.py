"""Alembic migrations, each named after its number. `Database` applies them to a store it opens."""
