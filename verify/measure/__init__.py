"""What is read from a trajectory: observables, fits, and the time to a target gap."""
