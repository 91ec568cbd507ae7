"""What the owner of a game or UI writes and declares."""
