"""What a board is compared with. None of it shares code with the firmware."""
