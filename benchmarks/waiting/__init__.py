"""The jobs that users wait for, their inputs, and a terminal to watch them on. For Linux and macOS."""
