"""Where training is heading, with certificates."""
