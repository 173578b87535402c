"""What training does. Never sees the max-margin solution or a predicted rate."""
