"""Price lists, and the price that each pool gets from them."""
