"""Train with different ranges, and see which of them reach a target world."""
