"""What the theory says will happen. Never imports the simulator."""
