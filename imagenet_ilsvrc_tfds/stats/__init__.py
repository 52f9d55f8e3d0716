"""Channel statistics: exact sums, made on the CPU or on a GPU."""
