"""The search for the classes of an image: feature spaces, the class tree and its score."""
