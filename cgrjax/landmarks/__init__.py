"""Learn from a few thousand landmarks, and place every other sequence by its similarity to them."""
