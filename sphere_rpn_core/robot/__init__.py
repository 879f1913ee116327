"""What a moving robot needs on top of single frames."""
