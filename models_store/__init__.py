"""SQLAlchemy tables and their queries."""
