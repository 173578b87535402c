"""One run from its options to its record, and many runs on a pool of workers."""
