"""The parts of a derivation: from a tail to its class, its assumptions and its rates."""
