"""What `teeter hil` checks."""
