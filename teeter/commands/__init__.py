"""One module per subcommand, each with a click command named `command`. Heavy imports stay inside it."""
