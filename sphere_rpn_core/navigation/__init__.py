"""What a navigation stack needs: obstacles, a keepout mask, and poses to approach objects from."""
