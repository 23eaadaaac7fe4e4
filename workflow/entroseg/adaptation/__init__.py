"""What a model remembers of its training images, and how it adapts to another image."""
