"""Where answers meet the labels. No method can import this layer."""
