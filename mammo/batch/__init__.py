"""Plan chunks of images, run one, merge their shards."""
