"""The C that runs on the board, and the Python that builds and binds it."""
