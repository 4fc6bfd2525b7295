"""Models of a robot fitted to its recording, and rollouts in them."""
