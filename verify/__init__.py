"""Check the margin asymptotics of gradient descent by simulation."""
