"""Dense layers in integers, for chips without a floating-point unit."""
