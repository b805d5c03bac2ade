"""Training: fits a decoder or a random forest to labelled images, and scores it."""
