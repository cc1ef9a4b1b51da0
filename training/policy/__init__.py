"""What an actor sees and does, loading one, and running it as the board would."""
