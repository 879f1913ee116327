"""Generated rooms, and simulated robots that tour them."""
