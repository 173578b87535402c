"""What a question is made of: a loss, a dataset and a way to train."""
