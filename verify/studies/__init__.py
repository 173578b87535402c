"""The commands. Each makes run specifications and gathers their results."""
