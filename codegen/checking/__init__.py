"""What parity and the self-test use: inputs to try, the C's answers, the model's own, and the judge."""
