"""The parts that several pages share, each from its own part of a result."""
