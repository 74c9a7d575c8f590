"""How a schema gives fields their roles, finds the time, and revises both."""
