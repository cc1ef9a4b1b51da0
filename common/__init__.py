"""What every stage shares: errors, verdicts, files, progress and the host C compiler."""
