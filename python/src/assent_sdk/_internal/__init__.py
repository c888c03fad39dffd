"""What carries messages between the public classes and the engine's process."""
