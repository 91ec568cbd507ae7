"""How a search chooses what to play next."""
