"""The processes behind `secateur serve` and `secateur worker`."""
