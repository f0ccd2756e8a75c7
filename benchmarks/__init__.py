"""Speed and quality measurements on real images."""
